"""What leaves the tool: tables as CSV, the graph as PROV-JSON, and the report."""
