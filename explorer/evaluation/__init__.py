"""Many runs of an agent: which succeeded, what they missed, and what goes with failure."""
