"""Links to decisions. `places.js` follows them without loading the app again."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from explorer.model import Finding, Ref
from explorer.phrases import clip, listing, place
from explorer.ui import secrecy, visit
from .markup import Html, tag

_OF_THE_SELECTION = dict.fromkeys(("argument", "source", "step", "reply", "pair", "said"))


def name_of(ref: Ref) -> str:
    return f"{clip(ref.node, 60)} in {clip(ref.graph, 60)}"


def to(ref: Ref, text: str | None = None, page: str = "explore") -> Html:
    """Shorter `text` is for a list whose graph is named above it."""
    address = visit.address(page, graph=ref.graph, node=ref.node, **_OF_THE_SELECTION)
    name, text = escape(secrecy.shown(name_of(ref))), secrecy.shown(text)
    return Html(
        f'<a class="dx-link" href="{escape(address)}" title="{name}">{escape(text or "") or name}</a>'
    )


def to_page(page: str, text: str, **values: str | None) -> Html:
    return Html(
        f'<a class="dx-link" href="{escape(visit.address(page, **values))}">{escape(secrecy.shown(text))}</a>'
    )


def to_evidence(finding: Finding, text: str | None = None) -> Html:
    """Its decision, its reply or its run, on Explore."""
    said = {"said": finding.step} if finding.step and not finding.node else {}
    there = _OF_THE_SELECTION | said | {"argument": finding.argument or None}
    return to_page(
        "explore", text or place(finding.file, finding.line), graph=finding.graph, node=finding.node, **there
    )


def listed(items: Sequence[Html], most: int) -> Html:
    return Html(listing(items, most))


def within(sentence: str, refs: Iterable[Ref], page: str = "explore") -> Html:
    """The sentence, with a link wherever it names one of these with its graph."""
    named = {name_of(ref): ref for ref in refs}
    names = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
    parts = re.split(rf"(?<![\w-])({names})(?![\w-])", sentence) if named else [sentence]
    return tag("span", *(to(named[part], page=page) if part in named else part for part in parts))
