"""What leaves the tool: a case as JSON Lines, tables as CSV, the graph as PROV-JSON, and the report."""
