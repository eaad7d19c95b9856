"""Writing decision records from a running program."""
