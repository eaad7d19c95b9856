"""The parts that several pages use."""

from .markup import Html, badge, muted, tag, value
