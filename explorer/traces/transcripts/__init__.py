"""From a list of messages, whichever reader found it, to the steps of a trace."""
