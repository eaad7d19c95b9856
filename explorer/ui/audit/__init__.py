"""The Audit page."""

PLACE, TITLE, ICON = 70, "Audit", "fact_check"
