"""Agent traces. `docs/traces.md` describes them."""
