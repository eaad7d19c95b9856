"""The hashes that recorded decisions carry, and how each is checked."""
