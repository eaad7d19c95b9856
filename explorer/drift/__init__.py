"""Would it be decided the same again? Providers, exposure and replay."""
