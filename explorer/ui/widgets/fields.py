"""Fields whose value stands in the URL, under their name.

A value that a field cannot take is said beside it. Changing a field removes the parameters in `clears`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

import streamlit as st

from explorer.errors import ArgumentError
from explorer.phrases import clip, listing
from explorer.times import format_time, parse_time, time_of_day
from explorer.ui import secrecy, visit
from . import markup

Default = TypeVar("Default", bound=str | None)


def showing(key: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """The arguments of a widget that shows `value`, and hands over what it is changed to."""
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: on_change(st.session_state[key])}


def _bound(name: str, value: object, clears: Iterable[str], write: Callable[[Any], str] = str) -> Any:
    """The arguments of a widget that writes a change to the URL."""

    def changed(new: object) -> None:
        visit.update(**dict.fromkeys(clears), **{name: None if new is None else write(new) or None})

    return showing(f"field-{name}", value, changed)


def fault(message: str) -> None:
    markup.show(message, style="dx-fault")


def _refuse(name: str, given: str, remedy: str, kept: str | None = None) -> None:
    fault(f"“{clip(given, 60)}” in the link is not used: {remedy}")
    visit.update(**{name: kept})


def text(label: str, name: str, clears: Sequence[str] = (), **options: Any) -> str:
    given = visit.get(name) or ""
    st.text_input(label, **options, **_bound(name, given, clears))
    return given.strip()


def search(label: str, name: str, placeholder: str, clears: Sequence[str] = ()) -> str:
    look = {"placeholder": placeholder, "icon": ":material/search:", "label_visibility": "collapsed"}
    return text(label, name, clears, **look)


def _labels(options: Iterable[str]) -> Mapping[str, str]:
    labels = options if isinstance(options, Mapping) else {each: clip(each, 100) for each in options}
    return dict(zip(labels, secrecy.shown(list(labels.values())), strict=True))


def choice(
    label: str,
    name: str,
    options: Iterable[str],
    default: Default,
    clears: Sequence[str] = (),
    *,
    in_a_row: bool = False,
    **more: Any,
) -> str | Default:
    """`options` may map each to its label. Without a default, the field can be emptied."""
    labels, given = dict(_labels(options)), visit.get(name) or None
    if given and more.get("accept_new_options"):
        labels.setdefault(given, clip(given, 100))
    chosen = given if given is not None and given in labels else default
    more |= {"format_func": lambda each: labels.get(each, each), **_bound(name, chosen, clears)}
    if in_a_row:
        is_required = default is not None
        st.segmented_control(label, list(labels), required=is_required, label_visibility="collapsed", **more)
    else:
        st.selectbox(label, list(labels), None if default is None else 0, **more)
    if given and given not in labels:
        _refuse(name, given, f"pick one that “{label}” offers.")
    return chosen


def several(
    label: str,
    name: str,
    options: Iterable[str],
    clears: Sequence[str] = (),
    pills: bool = False,
    **more: Any,
) -> list[str]:
    labels, given = _labels(options), visit.several(name)
    chosen = [each for each in dict.fromkeys(given) if each in labels]
    more |= {"format_func": labels.__getitem__, **_bound(name, chosen, clears, "\n".join)}
    if pills:
        st.pills(label, list(labels), selection_mode="multi", **more)
    else:
        st.multiselect(label, list(labels), **more)
    if unknown := [each for each in given if each not in labels]:
        _refuse(name, listing(unknown), f"pick from what “{label}” offers.", "\n".join(chosen) or None)
    return chosen


def number(label: str, name: str, default: int, least: int, most: int, width: int = 130, **more: Any) -> int:
    given, fitting = visit.get(name), visit.place(name, most + 1)
    chosen = fitting if fitting is not None and fitting >= least else default
    st.number_input(label, least, most, width=width, **more, **_bound(name, chosen, ()))
    if given and chosen != fitting:
        _refuse(name, given, f"give a whole number from {least:,} to {most:,}.")
    return chosen


def switch(label: str, name: str, default: bool = False, **more: Any) -> bool:
    given = visit.get(name) or ""
    chosen = {"1": True, "0": False}.get(given, default)
    st.toggle(label, **more, **_bound(name, chosen, (), lambda new: "" if new == default else str(int(new))))
    if given not in ("", "0", "1"):
        _refuse(name, given, f"set “{label}” here.")
    return chosen


def moment(
    label: str,
    name: str,
    default: datetime | None,
    read: Callable[[str], datetime],
    width: int = 230,
    **more: Any,
) -> datetime | None:
    """A typed date, which `read` makes a moment of. One that cannot be read stays, to be corrected."""

    def write(typed: str) -> str:
        try:
            return format_time(read(typed)) if typed.strip() else ""
        except ArgumentError:
            return typed

    given, chosen, why = visit.get(name), default, None
    try:
        if given:
            # A whole time is the very moment that the link was made at. A day means what it does when typed.
            chosen = parse_time(given) if "T" in given.upper() and ":" in given else read(given)
    except ArgumentError as error:
        why = f"This date is not used: {error}"
    shown = given if why else f"{chosen.date().isoformat()} {time_of_day(chosen)}" if chosen else ""
    st.text_input(label, width=width, **more, **_bound(name, shown, (), write))
    if why:
        fault(why)
    return chosen


def row_picked(name: str, among: int) -> int | None:
    """The row of a table that the URL names. Call it beside the table."""
    found = visit.place(name, among)
    if found is None and (given := visit.get(name)):
        _refuse(name, given, f"there is no such {name}. Pick a row of the table.")
    return found
