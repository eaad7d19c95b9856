"""DecisionGraph event logs. `docs/event-logs.md` describes them."""
