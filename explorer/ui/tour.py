"""A guided tour of the refund demo. The step stands in the URL, so a reload or a link keeps it."""

from typing import NamedTuple

import streamlit as st

from explorer.ui import visit
from explorer.ui.widgets import markup
from explorer.ui.widgets.markup import muted, tag


class Stop(NamedTuple):
    page: str
    title: str
    text: str
    link: dict[str, str]


_START = {"case": "demo-refunds", "graph": "order-1061", "node": "refund"}
STOPS = (
    Stop(
        "explore",
        "Why was this refund approved?",
        "A shop's AI refunded order 1061 on 3 March. The lit nodes are what the decision rested on, and the "
        "panel beside them has the values it read. Click another node to follow the chain.",
        {},
    ),
    Stop(
        "timeline",
        "What was known that day?",
        "The case is rewound to the end of 3 March. This snapshot holds the shop's rules as they stood "
        "then. Move the date to see them change.",
        {"at": "2026-03-03T23:59:59.999999Z", "view": "snapshot"},
    ),
    Stop(
        "precedents",
        "How were similar cases decided?",
        "These earlier requests are the closest to this one. Those that went the other way stand apart, "
        "on the right: a reviewer would ask what made the difference.",
        {"view": "node"},
    ),
    Stop(
        "drift",
        "Would it be decided the same again?",
        "Press “Replay with moved seeds” to ask every question again with other random draws. "
        "The graph then marks each answer that changed.",
        {"view": "replay"},
    ),
    Stop(
        "audit",
        "Can the record be trusted?",
        "The verdict says whether the log can show that it is unaltered. Flag the refund or add a note: "
        "your review is kept apart from the log, and goes into the report.",
        {"view": "review"},
    ),
)


def _current() -> int | None:
    numbers = {str(number): number for number in range(1, len(STOPS) + 1)}
    return numbers.get(visit.get("tour") or "") if visit.get("case") == _START["case"] else None


def _go(number: int) -> None:
    step = STOPS[number - 1]
    st.switch_page(visit.page_file(step.page), query_params=_START | step.link | {"tour": str(number)})


def offer() -> None:
    if _current() is None and st.button("Take the tour", icon=":material/tour:", type="primary"):
        _go(1)


def show(page: str) -> None:
    if (number := _current()) is None:
        return
    step, last = STOPS[number - 1], number == len(STOPS)
    with st.container(horizontal=True, vertical_alignment="center", key="tour"):
        markup.show(
            tag("p", muted(f"Stop {number} of {len(STOPS)} · "), tag("b", step.title)),
            step.text if page == step.page else "You have left the tour's page. Look around, then resume.",
        )
        if st.button("Back", disabled=number == 1, key="tour-back"):
            _go(number - 1)
        label = "Resume" if page != step.page else "Open your own file" if last else "Next"
        if st.button(label, type="primary", key="tour-next"):
            if page == step.page and last:
                visit.update(**dict.fromkeys(st.query_params))
                visit.go("open")
            _go(number + (page == step.page))
        st.button("End the tour", type="tertiary", on_click=lambda: visit.update(tour=None))
