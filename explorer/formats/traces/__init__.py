"""Reads agent traces. `docs/traces.md` describes them.

containers/     how each tool lays out its spans, runs, nodes or messages
vocabularies/   what the attributes of a span mean, in whichever container
assembly.py     from the spans of one trace to its execution graph
"""
