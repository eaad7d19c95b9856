"""How each tool lays out a trace. A container has `fits`, to recognise an item, and `spans` or `traces`."""
