"""The parts that several pages use."""

from .markup import Html, muted, tag, value
