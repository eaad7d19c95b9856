"""Logs that are a list of messages in some dress. Each format undresses them, and one walk does the rest."""
