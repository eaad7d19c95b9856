"""Picking the moment that the page shows."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import Any

import streamlit as st

from explorer.analysis.time_travel import moment_typed, moments, snapshot_at
from explorer.model import Case, Ref
from explorer.phrases import clip
from explorer.times import describe_span, describe_time, end_of_day, format_time
from explorer.ui import visit
from explorer.ui.widgets import fields, markup, tag

_DAY = timedelta(days=1)
_STEPS = (
    (4 * _DAY, _DAY),
    (timedelta(hours=3), timedelta(hours=1)),
    (timedelta(minutes=5), timedelta(minutes=1)),
)
"""The step for a case that spans more than this. A shorter one steps through its events."""
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_HELP = "Such as 3 March 2026 or 2026-03-03 14:30. A day without a time means the end of that day."


def _step(case: Case) -> timedelta | None:
    span = moments(case)[-1] - moments(case)[0]
    return next((step for least, step in _STEPS if span > least), None)


def _typed(case: Case, label: str, name: str, default: datetime) -> datetime:
    def read(text: str) -> datetime:
        return moment_typed(case, text, _time_of_selection(case))

    return fields.moment(label, name, default, read, help=_HELP) or default


def choose_moment(case: Case) -> datetime:
    """The moment in the URL, else the selected node's, else the latest, and the controls that change it."""
    first, last, step = moments(case)[0], moments(case)[-1], _step(case)
    with markup.row(gap="large", wrap=False):
        with st.container(width=230, gap="xsmall"):
            moment = _typed(case, "Date and time (UTC)", "at", _time_of_selection(case) or last)
        if step == _DAY:
            _day_slider(first.date(), last.date(), moment.date())
        elif step:
            _clock_slider(first, last, step, moment)
        else:
            _step_slider(moments(case), moment)
    with st.container():
        _warn_if_apart(case, moment)
    return moment


def earlier_moment(case: Case, moment: datetime) -> datetime:
    """By default a week before, or in a short case one step."""
    step = _step(case) or timedelta(minutes=1)
    back = min(7 * step if step == _DAY else step, moment - _EARLIEST)
    return _typed(case, "Compared with (UTC)", "since", moment - back)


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
        side = "after" if moment > made else "before"
        markup.warning(
            tag("b", f"This page shows {span} {side} the selected decision. "),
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


def _slider(key: str, value: Any, to_moment: Callable[[Any], datetime]) -> dict[str, Any]:
    return fields.showing(key, value, lambda new: visit.update(at=format_time(to_moment(new))))


def _day_slider(first: date, last: date, day: date) -> None:
    start = first - timedelta(days=first > date.min)
    shown = _slider("day", min(max(day, start), last), end_of_day)
    st.slider("Up to the end of", start, last, format="D MMM YYYY", **shown)


def _clock_slider(first: datetime, last: datetime, step: timedelta, moment: datetime) -> None:
    def floor(time: datetime) -> datetime:
        return time - (time - _EARLIEST) % step

    start = floor(max(first, _EARLIEST + step) - timedelta(microseconds=1))
    end = floor(min(last, _LATEST - step) + step - timedelta(microseconds=1))
    shown = _slider("step", min(max(floor(moment), start), end), lambda time: time)
    st.slider("Up to", start, end, step=step, format="D MMM, HH:mm", **shown)


def _step_slider(steps: Sequence[datetime], moment: datetime) -> None:
    """Over a short span a slider of days would have nowhere to go, so this one steps through the events."""
    stride = -(-len(steps) // 500)
    stops = [steps[0] - timedelta(seconds=1), *steps[:-1:stride], steps[-1]]
    names = {format_time(stop).replace("T", " ").rstrip("Z"): stop for stop in stops}
    latest = max((name for name in names if names[name] <= moment), default=next(iter(names)))
    st.select_slider("Up to", list(names), **_slider("event", latest, names.__getitem__))
