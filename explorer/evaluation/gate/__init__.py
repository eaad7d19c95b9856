"""Whether a new set of runs is worse than a base."""
