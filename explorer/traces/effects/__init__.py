"""What a call did to the world, in one vocabulary for every agent. `docs/effects.md` gives the rules."""
