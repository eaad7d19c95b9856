"""Rules in plain words, which a model judges."""
