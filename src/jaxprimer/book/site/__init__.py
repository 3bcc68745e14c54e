"""The pages: boxes, reports, the scoreboard, search and the theme."""
