"""Precedent search. torch and LanceDB are imported on first use."""
