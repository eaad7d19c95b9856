"""Tables in a team's own columns. A row becomes a node only when it is looked at."""
