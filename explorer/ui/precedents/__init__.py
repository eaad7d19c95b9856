"""The Precedents page."""

PLACE, TITLE, ICON = 50, "Precedents", "search"
