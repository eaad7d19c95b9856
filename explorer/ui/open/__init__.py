"""The Open page."""

PLACE, TITLE, ICON = 10, "Open", "folder_open"
