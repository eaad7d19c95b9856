"""HTML for the pages. Text from a file is escaped here, and is never given to Markdown."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from html import escape
from typing import Any, Literal, NoReturn

import streamlit as st

from explorer.limits import LIMITS
from explorer.model import Basis
from explorer.phrases import clip, text_or_none
from explorer.ui.secrecy import shown
from .advice import for_a_page

BASES: dict[Basis, str] = {
    "recorded": "Read from the file.",
    "re-executed": "Given just now by the provider that the file names.",
    "simulated": "Rests on a stand-in provider or a forced answer. It is no evidence about the real system.",
    "inferred": "Worked out from the records, without calling a provider.",
    "judged": "A model's judgement of a rule in plain words. It is as good as that judge was measured to be.",
    "supplied": "Supplied by a reviewer. It is not in the files.",
}
_SIGNS = {"info": "i", "success": "✓", "warning": "!", "error": "✕"}


class Html(str):
    """Markup that is already safe. Any other value given to `tag` is escaped."""


def tag(name: str, *children: object, style: str = "", title: str = "") -> Html:
    inner = "".join(
        child if isinstance(child, Html) else escape(shown(str(child)))
        for child in children
        if child is not None
    )
    attributes = (f' class="{style}"' if style else "") + (
        f' title="{escape(shown(title))}"' if title else ""
    )
    return Html(f"<{name}{attributes}>{inner}</{name}>")


def show(*children: object, style: str = "") -> None:
    st.html(tag("div", *children, style=f"dx {style}"))


def badge(basis: Basis) -> Html:
    return tag(
        "span",
        {"supplied": "supplied by a reviewer", "judged": "a model's judgement"}.get(basis, basis),
        style=f"dx-badge dx-{basis}",
        title=BASES[basis],
    )


def muted(*children: object) -> Html:
    return tag("span", *children, style="dx-muted")


def value(text: object, absent: str = "not recorded") -> Html:
    """A value from a file. A long one is folded, and opens on request."""
    if text is None:
        return muted(absent)
    whole, fold = shown(str(text)), LIMITS.characters_shown
    if len(whole) <= fold:
        return tag("span", whole, style="dx-text")
    rest = whole[fold : LIMITS.characters_unfolded]
    beyond = len(whole) - fold - len(rest)
    more = tag(
        "details",
        tag("summary", f"{len(whole) - fold:,} more characters"),
        rest,
        muted(f" … and {beyond:,} more in the raw record") if beyond else None,
    )
    return tag("span", whole[:fold], more, style="dx-text")


def diff(lines: Sequence[str]) -> Html:
    """Each line keeps its sign, so that colour is not all that tells it."""
    styles = {"+": "dx-added", "-": "dx-removed"}
    most = LIMITS.rows_shown
    rows = (
        tag("div", shown(line)[: LIMITS.characters_shown], style=styles.get(line[:1], ""))
        for line in lines[:most]
    )
    is_cut = len(lines) > most or any(len(line) > LIMITS.characters_shown for line in lines)
    more = tag("div", muted("It is cut here. The raw record has all of it.")) if is_cut else None
    return Html(f'<div class="dx-diff" tabindex="0">{"".join([*rows, more or ""])}</div>')


def plain(name: str) -> str:
    """For the label of a button or a pill, which is Markdown."""
    return re.sub(r"[^A-Za-z0-9 \x80-\U0010ffff]", r"\\\g<0>", clip(shown(name), 60))


def facts(rows: Iterable[tuple[object, object]]) -> Html:
    return tag(
        "dl", *(part for name, fact in rows for part in (tag("dt", name), tag("dd", fact))), style="dx-facts"
    )


def grid(headers: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("tr", *(tag("th", header) for header in headers))
    return tag(
        "table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows), style="dx-grid"
    )


def beside(left: object, right: object, rows: Iterable[tuple[str, object, object]]) -> Html:
    """Two versions of the same facts. Where they differ, the row is marked and the second is bold."""

    def cells(name: str, a: object, b: object) -> tuple[object, ...]:
        first, second = (value(text_or_none(fact), "none") for fact in (a, b))
        return (
            (muted(name), first, second)
            if first == second
            else (tag("b", "≠ ", name), first, tag("b", second))
        )

    return grid(("", left, right), (cells(*facts) for facts in rows))


def heading(title: str, aside: str | None = None) -> None:
    show(tag("h1", title), aside and muted(aside), style="dx-heading")


def title(text: object, basis: Basis | Sequence[Basis] = ()) -> Html:
    return tag("h3", text, " ", *map(badge, [basis] if isinstance(basis, str) else basis))


def _advised(children: Iterable[object]) -> Iterable[object]:
    """What a file says comes as `value`, and is left as it is."""
    return (
        for_a_page(child) if isinstance(child, str) and not isinstance(child, Html) else child
        for child in children
    )


def line(*children: object) -> None:
    show(muted(*_advised(children)))


def section(text: object, *children: object, basis: Basis | Sequence[Basis] = ()) -> None:
    show(title(text, basis), *children)


def row(align: Literal["center", "bottom"] = "center", **options: Any) -> Any:
    return st.container(horizontal=True, vertical_alignment=align, **options)


def buttons() -> Any:
    return st.container(horizontal=True, gap="xsmall")


def notice(kind: str, *children: object) -> None:
    show(tag("b", _SIGNS[kind], title=kind), tag("div", *_advised(children)), style=f"dx-notice dx-{kind}")


info, success, warning, error = (partial(notice, kind) for kind in _SIGNS)


def outcome(key: str) -> bool:
    """Show, once, the kind and text that a callback left under `{key}-result`. True if it was a success."""
    if result := st.session_state.pop(f"{key}-result", None):
        notice(*result)
    return bool(result and result[0] == "success")


def figures(*items: tuple[object, str]) -> None:
    """A row of large figures, each with its name below."""
    show(*(tag("div", tag("b", figure), muted(name)) for figure, name in items), style="dx-figures")


def stop(message: str) -> NoReturn:
    """Say why the page has nothing more to show."""
    info(message)
    st.stop()


def download(label: str, data: Any, name: str, **options: Any) -> None:
    """A button that does not run the page again. `data` may be a function, which is called on a click."""
    st.download_button(label, data, name, icon=":material/download:", on_click="ignore", **options)
