"""A reviewer's own work on a case. `explorer.workspace.ledger` stores it."""
