"""The providers that a case names, and the stand-ins that the reviewer picks for them."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from explorer.drift.case_replay import StandIn
from explorer.drift.stand_ins import provider_names
from explorer.model import Case, Graph
from explorer.phrases import clip, count
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import jobs, markup, muted, tag
from explorer.workspace.library import OpenCase

_OFFERED = 20
_WARNINGS_SHOWN = 4


def require_replayable(case: Case) -> None:
    if not case.census.providers:
        markup.stop(
            "This case cannot be replayed: no decision records its provider, its answer set and the fields "
            "it read. You can still compare it with a second recording."
        )


def pick_stand_ins(
    opened: OpenCase, graphs: Sequence[Graph], title: str = "Providers and stand-ins"
) -> dict[str, str]:
    """The stand-ins for the providers of these graphs. The choice holds for every view of the case."""
    registered, names = visit.providers(), list(provider_names(graphs))
    stand_ins = {}
    with st.expander(title, expanded=any(name not in registered for name in names)):
        for name in sorted(names, key=lambda name: name in registered)[:_OFFERED]:
            about, choice = st.columns([3, 2], vertical_alignment="center")
            with about:
                hint = (
                    "cannot be called: a demo runs only the built-in providers."
                    if current_settings().demo
                    else "is not registered. To call it, serve with: "
                    f"--provider {clip(name, 80)}=module:function"
                )
                markup.show(
                    tag("b", clip(name, 80)), " ", muted("is registered." if name in registered else hint)
                )
            stand_in = choice.selectbox(
                "Stand-in",
                [other for other in registered if other != name],
                index=None,
                placeholder="Pick a stand-in (the result is then simulated)",
                label_visibility="collapsed",
                key=f"stand-in-{opened.id}-{list(opened.case.census.providers).index(name)}",
                persist_state="session",
            )
            if stand_in:
                stand_ins[name] = stand_in
        if len(names) > _OFFERED:
            markup.line(
                f"{len(names) - _OFFERED:,} more providers can be bound on the command line, with --stand-in."
            )
    return stand_ins


def given(opened: OpenCase, graphs: Sequence[Graph], **options: object) -> jobs.Given:
    """The settings of a replay or a sweep of these graphs, which are one or all."""
    return jobs.Given(opened.version, {"graph": graphs[0].id if len(graphs) == 1 else None, **options})


def start(key: str, opened: OpenCase, doing: str, run: Callable[..., object], settings: jobs.Given) -> None:
    """Start a replay or a sweep of the open case, with this server's providers."""
    work = partial(run, opened.case, visit.providers(), timeout=current_settings().timeout)
    jobs.start(key, settings, doing, work)


def caveats(stand_ins: Sequence[StandIn], warnings: Sequence[str]) -> None:
    for stand_in in stand_ins:
        markup.warning(str(stand_in))
    if warnings:
        markup.warning("\n".join(warnings[:_WARNINGS_SHOWN]))
    if rest := warnings[_WARNINGS_SHOWN:]:
        with st.expander(count(len(rest), "more warning")):
            markup.warning("\n".join(rest))
