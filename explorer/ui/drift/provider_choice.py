"""The providers and models that a case names, and who the reviewer has answer for them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import streamlit as st

from explorer.drift.calls.plan import UNNAMED, model_names
from explorer.drift.case_replay import StandIn
from explorer.drift.stand_ins import provider_names
from explorer.model import Case, Graph, title_of_run
from explorer.phrases import clip, count, listing, short_digest
from explorer.providers.chat import can_chat
from explorer.providers.demo_agent import DEMO_AGENT
from explorer.providers.endpoint import TypedEndpoint
from explorer.server.open_case import OpenCase
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import jobs, markup, muted, tag
from explorer.workspace.results import Result, ResultKind
from . import endpoint_form, runs

_OFFERED = 20
_WARNINGS_SHOWN = 4


class Answering(NamedTuple):
    providers: Mapping[str, Any]
    stand_ins: dict[str, str]


def require_replayable(case: Case) -> None:
    if not case.census.providers:
        markup.stop(
            "This graph cannot be replayed: no decision records its provider, its answer set and the fields "
            "it read, or the prompt of its model call. You can still compare it with a second recording."
        )


def pick(opened: OpenCase, graphs: Sequence[Graph], title: str = "Providers and stand-ins") -> Answering:
    """Who answers in these graphs. The choice holds for every view of the case."""
    models = {names[0]: names for names in model_names(graphs).values()}
    named = models or {name: [name] for name in provider_names(graphs)}
    providers, stand_ins = dict(visit.providers()), dict[str, str]()
    missing = [name for name, names in named.items() if providers.keys().isdisjoint(names)]
    with st.expander(title, expanded=bool(missing)):
        likely = next((name for name in (*missing, *named) if name != UNNAMED), "")
        typed = endpoint_form.show(likely) if endpoint_form.is_offered() else None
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
                state = _how_to_register(name, bool(models))
            with about:
                markup.show(
                    tag("b", "A model that is not named" if name == UNNAMED else clip(name, 80)),
                    " ",
                    muted(state),
                )
        if len(named) > _OFFERED:
            markup.line(
                f"{len(named) - _OFFERED:,} more providers can be bound on the command line, with --stand-in."
            )
    return Answering(providers, stand_ins)


def _how_to_register(name: str, is_model: bool) -> str:
    if current_settings().demo:
        return "cannot be called: a demo runs only the built-in providers."
    how = (
        "Enter an endpoint above, or serve with"
        if endpoint_form.is_offered()
        else "The operator can serve with"
    )
    if name == UNNAMED:
        return "needs a stand-in."
    target = "endpoint:MODEL@URL" if is_model else "module:function"
    return f"is not registered. {how}: --provider {clip(name, 80)}={target}"


def given(opened: OpenCase, graphs: Sequence[Graph], answering: Answering, **options: object) -> jobs.Given:
    """The settings of a run over these graphs, which are one or all."""
    graph = graphs[0].id if len(graphs) == 1 else None
    return jobs.Given(opened.version, {"graph": graph, **answering._asdict(), **options})


def start(
    kind: ResultKind, opened: OpenCase, doing: str, run: Callable[..., Result], settings: jobs.Given
) -> None:
    work = partial(run, timeout=current_settings().timeout, replies=runs.kept_for(opened))
    runs.start(kind, opened, settings, _in_words(opened.case, settings.options), doing, work)


def _in_words(case: Case, options: Mapping[str, Any]) -> str:
    graph = case.graphs.get(options["graph"])
    words = [f"in {clip(title_of_run(graph) or graph.id, 60)}" if graph else "all graphs"]
    if node := options.get("node"):
        tool = graph.nodes[node].choice if graph and node in graph.nodes else None
        words[0] = f"{clip(tool or 'a reply', 60)} {words[0]}"
    if "seeds" in options:
        words.append(count(options["seeds"], "seed"))
    else:
        words.append(
            f"seed offset {options['seed_offset']:+}" if options.get("seed_offset") else "the stored seeds"
        )
    if options.get("outcome"):
        words.append(f"outcome {clip(options['outcome'], 60)}")
    if forced := options.get("force"):
        words.append(f"forced {listing(f'{node} = {answer}' for node, answer in forced.items())}")
    words += [
        f"{clip(other, 60)} standing in for {clip(name, 60)}" for name, other in options["stand_ins"].items()
    ]
    words += [each.destination for each in options["providers"].values() if isinstance(each, TypedEndpoint)]
    if tools := options.get("tools"):
        words.append("drafted tool definitions" if tools.inferred else "supplied tool definitions")
    return ", ".join(words)


def caveats(stand_ins: Sequence[StandIn], warnings: Sequence[str]) -> None:
    for stand_in in stand_ins:
        markup.warning(str(stand_in))
    if warnings:
        markup.warning("\n".join(warnings[:_WARNINGS_SHOWN]))
    if rest := warnings[_WARNINGS_SHOWN:]:
        with st.expander(count(len(rest), "more warning")):
            markup.warning("\n".join(rest))
