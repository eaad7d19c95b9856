"""Picking the moment that the page shows."""

from collections.abc import Callable
from datetime import date, datetime, timedelta

import streamlit as st

from explorer.analysis.time_travel import moment_typed, moments, snapshot_at
from explorer.errors import ArgumentError
from explorer.model import Case, Ref
from explorer.phrases import clip
from explorer.times import describe_span, describe_time, end_of_day, format_time, time_of_day
from explorer.ui import visit
from explorer.ui.widgets import markup, tag


def typed_date(case: Case, name: str, label: str, moment: datetime) -> None:
    """A text box for the URL parameter `name`. A day without a time means the end of that day."""

    def typed() -> None:
        text = st.session_state[name]
        try:
            visit.update(**{name: format_time(moment_typed(case, text, _time_of_selection(case)))})
        except ArgumentError as error:
            st.session_state["date-error"] = str(error)

    st.session_state[name] = f"{moment.date().isoformat()} {time_of_day(moment)}"
    st.text_input(
        label,
        key=name,
        on_change=typed,
        width=260,
        help="Such as 3 March 2026 or 2026-03-03 14:30. A day without a time means the end of that day.",
    )


def _date_error() -> None:
    with st.container():
        if error := st.session_state.pop("date-error", None):
            markup.error(error)


def choose_moment(case: Case) -> datetime:
    """The moment in the URL, else the selected node's, else the latest, and the controls that change it."""
    first, last = moments(case)[0], moments(case)[-1]
    start = _time_of_selection(case) or last
    try:
        moment = visit.moment() or start
    except ArgumentError as error:
        st.session_state["date-error"], moment = f"The link's date is not used: {error}", start
    with markup.row(gap="large"):
        typed_date(case, "at", "Date and time (UTC)", moment)
        if last - first > timedelta(days=3):
            _day_slider(first.date(), last.date(), moment.date())
        else:
            _step_slider(moments(case), moment)
    _date_error()
    with st.container():
        _warn_if_apart(case, moment)
    return moment


def _time_of_selection(case: Case) -> datetime | None:
    return case.node(selected).known_from if (selected := visit.selected(case)) else None


def _warn_if_apart(case: Case, moment: datetime) -> None:
    """What stands beside a decision is taken for what it was decided on."""
    selected, made = visit.selected(case), _time_of_selection(case)
    if not selected or not made or made == moment or not (node := case.node(selected)).is_decision:
        return
    span = describe_span(abs(moment - made)) if abs(moment - made) >= timedelta(seconds=1) else "a moment"
    other = snapshot_at(case, made) is not snapshot_at(case, moment)
    with markup.row(wrap=False):
        markup.warning(
            tag(
                "b",
                f"This page shows {span} {'after' if moment > made else 'before'} the selected decision. ",
            ),
            f"{clip(node.label or node.id, 80)} was decided on {describe_time(made)}",
            ", under another snapshot than the one below." if other else ".",
        )
        st.button("Go to its time", on_click=visit.update, kwargs={"at": format_time(made)})


def selecting(moment: datetime) -> Callable[[Ref | None], None]:
    """For a click on this page, which must not move the date."""

    def select(ref: Ref | None) -> None:
        visit.update(at=format_time(moment))
        visit.select(ref)

    return select


def _slid(to_moment: Callable[..., datetime], key: str) -> Callable[[], None]:
    return lambda: visit.update(at=format_time(to_moment(st.session_state[key])))


def _day_slider(first: date, last: date, day: date) -> None:
    start = first - timedelta(days=first > date.min)
    st.session_state["day"] = min(max(day, start), last)
    st.slider(
        "Up to the end of", start, last, key="day", format="D MMM YYYY", on_change=_slid(end_of_day, "day")
    )


def _step_slider(steps: list[datetime], moment: datetime) -> None:
    """Over a short span a slider of days would have nowhere to go, so this one steps through the events."""
    stride = -(-len(steps) // 500)
    stops = [steps[0] - timedelta(seconds=1), *steps[:-1:stride], steps[-1]]
    names = {format_time(stop).replace("T", " ").rstrip("Z"): stop for stop in stops}
    st.session_state["step"] = max(
        (name for name in names if names[name] <= moment), default=next(iter(names))
    )
    st.select_slider("Up to", list(names), key="step", on_change=_slid(names.__getitem__, "step"))
