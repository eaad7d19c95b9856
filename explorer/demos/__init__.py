"""The demo cases, and the providers that decided them."""
