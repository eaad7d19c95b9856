"""The Explore page."""

PLACE, TITLE, ICON = 20, "Explore", "account_tree"
