"""How agent traces are shown: on the Explore page, in the inspector and on the Patterns page."""
