"""One function from a request to a result for each use. The command, the pages and Python all call these."""
