"""Where each value in a tool call came from. `docs/sources.md` gives the rules."""
