"""Links to decisions. `places.js` follows them without loading the app again."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from explorer.model import Ref
from explorer.phrases import clip, listing
from explorer.ui import visit
from .markup import Html, tag

_OF_THE_SELECTION = dict.fromkeys(("argument", "source", "step", "reply", "pair", "said"))


def name_of(ref: Ref) -> str:
    return f"{clip(ref.node, 60)} in {clip(ref.graph, 60)}"


def to(ref: Ref, text: str | None = None, page: str = "explore") -> Html:
    """Shorter `text` is for a list whose graph is named above it."""
    address = visit.address(page, graph=ref.graph, node=ref.node, **_OF_THE_SELECTION)
    name = escape(name_of(ref))
    return Html(
        f'<a class="dx-link" href="{escape(address)}" title="{name}">{escape(text or "") or name}</a>'
    )


def listed(items: Sequence[Html], most: int) -> Html:
    return Html(listing(items, most))


def within(sentence: str, refs: Iterable[Ref], page: str = "explore") -> Html:
    """The sentence, with a link wherever it names one of these with its graph."""
    named = {name_of(ref): ref for ref in refs}
    names = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
    parts = re.split(rf"(?<![\w-])({names})(?![\w-])", sentence) if named else [sentence]
    return tag("span", *(to(named[part], page=page) if part in named else part for part in parts))
