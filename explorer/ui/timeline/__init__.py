"""The Timeline page."""

PLACE, TITLE, ICON = 40, "Timeline", "history"
