"""From the files of a log to its events, each with its fate."""
