"""The Patterns page."""

PLACE, TITLE, ICON = 60, "Patterns", "insights"
