"""Has the record been altered? Hash chains, checkpoints, and what they say about each node."""
