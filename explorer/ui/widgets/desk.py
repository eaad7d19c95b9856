"""The arrangement of a page with a graph: the search box, the picture and the selection, all in sight."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import streamlit as st

from explorer.model import Case, Ref
from explorer.ui import visit
from . import decision_table, markup


class Desk(NamedTuple):
    bar: Any
    """The row of the search box, for the view's own fields."""
    left: Any
    """For the picture, and then its tables."""
    panel: Any
    """For the selection. It stays in the window while the tables are scrolled."""
    query: str


def columns(shares: Sequence[float] = (5, 3)) -> tuple[Any, Any]:
    left, right = st.columns(shares)
    return left, right.container(border=True, key="inspector")


def lay_out(
    case: Case,
    shares: Sequence[float] = (5, 3),
    on_select: Callable[[Ref], None] = visit.select,
    wide: bool = False,
) -> Desk:
    """What a search finds stands above the picture. A `wide` bar runs above the panel too."""
    above = st.container() if wide else None
    left, panel = columns(shares)
    with above or left, (bar := markup.row()):
        query = decision_table.search_box()
    if query and case.decision_count:
        with left.container(gap="xsmall", key="found"):
            decision_table.show(case, query, on_select)
    else:
        # It holds the place, so that a search does not remount the picture.
        left.container(gap="xsmall", key="unseen-found")
    return Desk(bar, left, panel, query)
