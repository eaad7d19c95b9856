"""The arrangement of a view that runs something: its fields, then what came of it, then the graph."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import streamlit as st

from explorer.model import Case
from explorer.ui import visit
from explorer.ui.widgets import desk, inspector, markup


class Bench(NamedTuple):
    row: Any
    """For the fields and buttons."""
    said: Any
    """For what a run will take, its progress and its verdict."""
    bar: Any
    left: Any
    answer: Any
    """The top of the panel, for the selection."""
    setup: Any
    """The foot of the panel, for who answers."""


def lay_out(case: Case, shares: Sequence[float] = (5, 3)) -> Bench:
    row, said = markup.row(key="settings"), st.container(gap="xsmall", key="said")
    places = desk.lay_out(case, shares)
    return Bench(row, said, places.bar, places.left, places.panel.container(), places.panel.container())


def headline(case: Case) -> None:
    if selected := visit.selected(case):
        markup.show(inspector.headline(case.graphs[selected.graph], case.node(selected)))
