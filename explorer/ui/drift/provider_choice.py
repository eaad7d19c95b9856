"""The providers and models that a case names, who answers for them, and with which tools."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import streamlit as st

from explorer.drift.calls.planned_calls import UNNAMED, model_names
from explorer.drift.calls.tool_lists import ToolList, drafted_tools, parse_tools
from explorer.drift.records.evaluator import provider_names
from explorer.model import Graph
from explorer.phrases import clip, count, listing, short_digest
from explorer.providers.chat import can_chat
from explorer.providers.demo_agent import DEMO_AGENT
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import markup, muted, tag, uploads
from . import endpoint_form

_OFFERED = 20
_TOOLS = {"none": "Leave those calls out", "draft": "Draft them from the calls seen", "file": "Upload them"}


def pick(opened: OpenCase, graphs: Sequence[Graph], title: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The providers and the stand-ins for these graphs. The choice holds for every view of the case."""
    models = {names[0]: names for names in model_names(opened.case.only(graphs)).values()}
    named = models or {name: [name] for name in provider_names(graphs)}
    providers, stand_ins = dict(visit.providers()), dict[str, str]()
    missing = [name for name, names in named.items() if providers.keys().isdisjoint(names)]
    with st.expander(title, expanded=bool(missing)):
        typed = None
        if endpoint_form.is_offered():
            typed = endpoint_form.show(opened, _first_name(missing), _first_name(named))
        providers |= {typed.model: typed} if typed else {}
        offered = [
            name for name, each in providers.items() if (can_chat(each) if models else name != DEMO_AGENT)
        ]
        for name in sorted(named, key=lambda name: name not in missing)[:_OFFERED]:
            about, choice = st.columns([3, 2], vertical_alignment="center")
            stand_in = choice.selectbox(
                "Stand-in",
                [other for other in offered if other not in named[name]],
                index=None,
                placeholder="Pick a stand-in (the result is then simulated)",
                label_visibility="collapsed",
                key=f"set-stand-in-{opened.id}-{short_digest(name)}",
                persist_state="session",
            )
            own = next((providers[each] for each in named[name] if each in providers), None)
            if stand_in := stand_in or (typed.model if typed and own is None else None):
                stand_ins[name] = stand_in
                state = f"has the stand-in {clip(stand_in, 80)}."
            elif own is not None:
                state = "is asked at the endpoint above." if own is typed else "is registered."
            else:
                state = _how_to_register(name)
            with about:
                markup.show(
                    tag("b", "A model that is not named" if name == UNNAMED else clip(name, 80)),
                    " ",
                    muted(state),
                )
        if len(named) > _OFFERED:
            markup.line(
                f"{len(named) - _OFFERED:,} more are not listed. Replay one graph at a time to reach them."
            )
    return providers, stand_ins


def _first_name(names: Iterable[str]) -> str | None:
    return next((name for name in names if name != UNNAMED), None)


def _how_to_register(name: str) -> str:
    if current_settings().demo:
        return "cannot be called: a demo runs only the built-in providers."
    if name == UNNAMED:
        return "needs a stand-in."
    if endpoint_form.is_offered():
        return "is not registered. Enter an endpoint above, or pick a stand-in."
    return "is not registered. Pick a stand-in, or ask whoever runs this server to register it."


def tools(opened: OpenCase, lacking: int) -> ToolList | None:
    """The definitions for the calls that lost theirs."""
    held = f"set-tool-list-{opened.id}"

    def take(name: str, data: bytes) -> None:
        st.session_state.pop(held, None)
        st.session_state[held] = msgspec.to_builtins(parse_tools(name, data))

    way = st.segmented_control(
        f"The trace lost the tool definitions of {count(lacking, 'call')}",
        list(_TOOLS),
        default="none",
        format_func=_TOOLS.__getitem__,
        required=True,
        key=f"set-tools-{opened.id}",
        persist_state="session",
    )
    if way == "draft":
        draft = drafted_tools(opened.case)
        with markup.row():
            markup.line(
                f"The draft has {count(len(draft.tools), 'tool')}, without descriptions. The result is "
                "simulated."
            )
            markup.download(
                "Download it, to correct and upload", draft.as_file, "tools.json", type="tertiary"
            )
        return draft
    if way == "file":
        uploads.one_file("tools-file", "A JSON list of tool definitions, as the model is sent them", take)
        if held in st.session_state:
            supplied = msgspec.convert(st.session_state[held], ToolList)
            markup.line(f"Supplied: {listing(tool.name for tool in supplied.tools)}.")
            return supplied
    return None
