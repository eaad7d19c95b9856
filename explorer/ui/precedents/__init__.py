"""The parts of the Precedents page."""
