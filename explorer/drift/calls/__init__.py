"""Sending the model calls of traces again, each on its recorded context. No tool is ever executed."""
