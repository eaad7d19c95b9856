"""Replay, sweep and ablate. The three take these arguments alike:

providers   by the name of a provider or a model, besides those that are built in
graph       only this graph
node        in a trace, only this decision's model call
only        only the graphs of records ("record"), or only the traces with model calls ("call")
stand_ins   for a name in the files, the provider that answers in its place
tools       for a trace that lost its tool definitions: a file of them, or "inferred"
fresh       start over, though a stopped run of the same job has left replies
home        the workspace that keeps those replies, if not the usual one; or `replies`, the store itself
timeout     seconds for one call of a function
stop        when it is set, or on Ctrl-C, the result is what is finished
announce    is told how many calls it takes, and what goes where, before the first call
stop_early  of a sweep or an ablation: end once the ranking is settled, with intervals that allow for it
"""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any

from explorer.drift.ablation import run_ablation
from explorer.drift.answerers import ProviderFor, Providers
from explorer.drift.calls.tool_lists import Tools
from explorer.drift.dispatch import WORKERS, Announce, Dispatch, Replies
from explorer.drift.early_stopping import Budget
from explorer.drift.plan import Plan
from explorer.drift.replay import run_replay
from explorer.drift.results import Ablation, Replay, RowKind, Sweep
from explorer.drift.sweep import run_sweep
from explorer.errors import ArgumentError
from explorer.limits import LIMITS
from explorer.migration import open_workspace
from explorer.model import Case, Progress, unwatched
from explorer.recorder.decision_graph import DecisionGraph
from explorer.workspace.results import KeptResults
from .review import open_review

Home = str | os.PathLike[str] | None


def replay(
    case: Case | DecisionGraph,
    provider_for: ProviderFor | None = None,
    seed_offset: int = 0,
    *,
    providers: Providers | None = None,
    force: Mapping[str, str] | None = None,
    graph: str | None = None,
    node: str | None = None,
    only: RowKind | None = None,
    stand_ins: Mapping[str, str] | None = None,
    tools: Tools = None,
    fresh: bool = False,
    home: Home = None,
    replies: Replies | None = None,
    timeout: float | None = None,
    stop: Event | None = None,
    progress: Progress = unwatched,
    announce: Announce | None = None,
) -> Replay:
    """Ask every question again, with `seed_offset` added to each sampled seed and the answers of `force` set.

    `provider_for(record)` gives a record's provider, or None, in place of the one that it names.
    """
    if isinstance(provider_for, Mapping):
        raise ArgumentError("The second argument is a function of a record. Give a dict as providers=.")
    if isinstance(case, DecisionGraph):
        case = case.as_case()
    plan = Plan(case, providers, graph, node, stand_ins, tools, only, force, provider_for)
    dispatch = Dispatch(timeout, stop, progress, announce, replies or _RepliesAt(home, case), fresh)
    result = run_replay(plan, seed_offset, dispatch)
    if result.remaining and stop is None:
        # Whoever only goes through the outcomes would take a part for the whole.
        raise KeyboardInterrupt
    return result


def sweep(
    case: Case,
    providers: Providers | None = None,
    seeds: int = 20,
    *,
    outcome: str | None = None,
    stop_early: bool = False,
    workers: int = WORKERS,
    scheduler: str | None = None,
    graph: str | None = None,
    node: str | None = None,
    only: RowKind | None = None,
    stand_ins: Mapping[str, str] | None = None,
    tools: Tools = None,
    fresh: bool = False,
    home: Home = None,
    replies: Replies | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    stop: Event | None = None,
    progress: Progress = unwatched,
    announce: Announce | None = None,
) -> Sweep:
    """Flip rates over the seed offsets 1 to `seeds`, and each sampled record's blame for `outcome`."""
    plan = Plan(case, providers, graph, node, stand_ins, tools, only)
    replies = replies or _RepliesAt(home, case)
    dispatch = Dispatch(timeout, stop, progress, announce, replies, fresh, workers, scheduler)
    return run_sweep(plan, Budget(seeds, stop_early), outcome, dispatch)


def ablate(
    case: Case,
    node: str,
    providers: Providers | None = None,
    seeds: int = 20,
    *,
    stop_early: bool = False,
    graph: str | None = None,
    stand_ins: Mapping[str, str] | None = None,
    tools: Tools = None,
    fresh: bool = False,
    home: Home = None,
    replies: Replies | None = None,
    timeout: float | None = LIMITS.provider_seconds,
    stop: Event | None = None,
    progress: Progress = unwatched,
    announce: Announce | None = None,
) -> Ablation:
    """Rank the parts of one model call's context by how often withholding each changes the decision."""
    plan = Plan(case, providers, graph, node, stand_ins, tools)
    dispatch = Dispatch(timeout, stop, progress, announce, replies or _RepliesAt(home, case), fresh)
    return run_ablation(plan, node, Budget(seeds, stop_early), dispatch)


class _RepliesAt:
    """It opens the workspace only once a model is to be asked."""

    def __init__(self, home: Home, case: Case) -> None:
        self._home = Path(home) if home else None
        self._case = case

    @cached_property
    def _kept(self) -> KeptResults:
        return KeptResults(open_review(open_workspace(self._home), self._case))

    def reply_to(self, request: str) -> Any:
        return self._kept.reply_to(request)

    def keep_reply(self, request: str, response: Any) -> None:
        self._kept.keep_reply(request, response)

    def forget_replies(self, job: str) -> None:
        self._kept.forget_replies(job)
