"""The Drift page."""

PLACE, TITLE, ICON = 30, "Drift", "replay"
