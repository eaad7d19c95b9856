"""Paths, archives and bytes to JSON values or table rows. It knows no format."""
