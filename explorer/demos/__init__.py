"""The demo cases, and the replay study."""
