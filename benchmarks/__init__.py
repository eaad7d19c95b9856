"""Each speed target beside its baseline, measured in the same run: `make benchmark`."""
