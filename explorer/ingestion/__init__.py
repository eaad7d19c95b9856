"""Gathering the decisions of traces in the workspace, each once."""
