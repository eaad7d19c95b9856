"""One module for each format. Each gives traces, and `registry.py` lists them."""
