"""One module for each way of laying out a trace, and what they share."""
