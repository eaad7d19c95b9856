"""Would it be decided the same again? Exposure, replay and sweeps."""
