"""What looks wrong in a case that was read correctly."""
