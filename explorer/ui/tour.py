"""A guided tour of the refund demo. The step stands in the URL, so a reload or a link keeps it."""

import streamlit as st

from explorer.demos.catalogue import DEMOS, TOUR
from . import visit
from .widgets import markup, muted, tag

_START = {"case": DEMOS[0].case_id, **DEMOS[0].link}


def _current() -> int | None:
    numbers = {str(number): number for number in range(1, len(TOUR) + 1)}
    return numbers.get(visit.get("tour") or "") if visit.get("case") == _START["case"] else None


def _go(number: int) -> None:
    step = TOUR[number - 1]
    visit.jump(step.page, _START | step.link | {"tour": str(number)})


def offer() -> None:
    if _current() is None and st.button("Take the tour", icon=":material/tour:", type="primary"):
        _go(1)


def show(page: str) -> None:
    if (number := _current()) is None:
        return
    step, last = TOUR[number - 1], number == len(TOUR)
    with markup.row(key="tour"):
        markup.show(
            tag("p", muted(f"Step {number} of {len(TOUR)} · "), tag("b", step.title)),
            step.text if page == step.page else "You have left the tour's page. Look around, then resume.",
        )
        if st.button("Back", disabled=number == 1, key="tour-back"):
            _go(number - 1)
        label = "Resume" if page != step.page else "Open your own file" if last else "Next"
        if st.button(label, type="primary", key="tour-next"):
            if page == step.page and last:
                visit.switch_case(None)
                visit.go("open")
            _go(number + (page == step.page))
        st.button("End the tour", type="tertiary", on_click=lambda: visit.update(tour=None))
