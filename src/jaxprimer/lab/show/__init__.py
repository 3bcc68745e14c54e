"""Records as tables, text and plots."""
