"""From the spans of one trace, whichever reader found them, to its steps."""
