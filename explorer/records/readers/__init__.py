"""One module for each format of recorded decisions, and what they share."""
