"""Tables of decisions, in a team's own columns or under our headings."""
