"""The parts of the Audit page, and what the other pages show of integrity and review."""
