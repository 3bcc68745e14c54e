"""What the figures allow us to say: agreement, ratios, verdicts and cautions."""
