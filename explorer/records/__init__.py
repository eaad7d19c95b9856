"""Recorded decisions: our own records, tables, snapshots, agenthood folders and Semantica graphs."""
