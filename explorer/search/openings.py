"""Long openings that texts share, such as a prompt's template.

A model reads only the start of a text. Were that all template, every decision would get the same vector.
"""

from collections.abc import Iterable

_CHARACTERS = 500
"""About half of what a small model reads."""


class Openings:
    def __init__(self, texts: Iterable[str]) -> None:
        alike: dict[str, set[str]] = {}
        for text in texts:
            if len(text) > _CHARACTERS:
                alike.setdefault(text[:_CHARACTERS], set()).add(text)
        self._shared = {
            start: _whole_words(_common_start(group)) for start, group in alike.items() if len(group) > 1
        }

    def own_words_first(self, text: str) -> str:
        """The start of what follows a shared opening, then the opening, then the rest."""
        opening = self._shared.get(text[:_CHARACTERS])
        if not opening or not text.startswith(opening):
            return text
        own = text.removeprefix(opening)
        lead = own if len(own) <= _CHARACTERS else _whole_words(own[:_CHARACTERS])
        return "\n".join(filter(None, (lead, opening, own.removeprefix(lead))))


def _common_start(texts: set[str]) -> str:
    first, last = min(texts), max(texts)
    differing = (place for place, (a, b) in enumerate(zip(first, last, strict=False)) if a != b)
    return first[: next(differing, len(first))]


def _whole_words(text: str) -> str:
    """Up to its last space or line break. A script without spaces is cut anywhere."""
    end = max(text.rfind(" "), text.rfind("\n")) + 1
    return text[:end] if end > len(text) - 40 else text
