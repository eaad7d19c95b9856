"""What the views that run something share: which decisions, who answers, what it takes, and the job."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import streamlit as st

from explorer.drift.dispatch import Estimate
from explorer.drift.display import caveats
from explorer.drift.plan import Plan, describe_obstacles, graphs_of
from explorer.drift.results import Result, describe_offset
from explorer.limits import LIMITS
from explorer.phrases import clip, count, listing
from explorer.providers.endpoint import TypedEndpoint
from explorer.server.settings import current_settings
from explorer.ui import visit
from explorer.ui.widgets import jobs, markup, tag
from explorer.workspace.results import ResultKind
from . import kept_results, provider_choice
from .bench import Bench

Scope = Literal["decision", "run", "all"]
_SENTENCES_SHOWN = 5


def scope_field(bench: Bench, view: ResultKind, usual: Scope = "run") -> Scope:
    """Calls to a model cost money, so a trace starts at one run whatever is `usual`."""
    noun = "run" if bench.trace else "graph"
    scopes: dict[Scope, str] = {"decision": "This decision"} if bench.trace else {}
    scopes["run"] = f"This {noun}"
    if (graphs := len(graphs_of(bench.case, bench.kind))) > 1:
        scopes["all"] = f"All {graphs:,} {noun}s"
    if len(scopes) == 1:
        return "run"
    return st.segmented_control(
        "Ask again",
        list(scopes),
        default="run" if bench.trace else usual,
        format_func=scopes.__getitem__,
        required=True,
        key=f"set-scope-{bench.opened.id}" if bench.trace else f"set-{view}-scope-{bench.opened.id}",
        persist_state="session",
    )


def seeds_field(default: int, key: str) -> int:
    most = (current_settings().demo or LIMITS).seeds
    return st.number_input(
        "Seeds", 1, most, min(default, most), 10, width=190, key=key, persist_state="session"
    )


def stop_early_field() -> bool:
    return st.toggle(
        "Stop once settled",
        value=True,
        key="set-stop-early",
        persist_state="session",
        help="Spends fewer calls, by ending once the top of the ranking is clear.",
    )


class Setup:
    """Shows the fields for who answers, and makes a plan of them."""

    def __init__(self, bench: Bench, scope: Scope, title: str = "Who answers") -> None:
        self._bench = bench
        self._scope = scope
        subject = bench.subject if scope == "decision" else None
        self._lacks_subject = scope == "decision" and subject is None
        self.options: dict[str, Any] = {"graph": bench.graph.id, "node": subject and subject.node}
        graphs = [bench.graph]
        if scope == "all":
            self.options = {"only": bench.kind}
            graphs = graphs_of(bench.case, bench.kind)
        self._fresh = False
        with bench.setup:
            providers, stand_ins = provider_choice.pick(bench.opened, graphs, title)
            if bench.trace:
                meaning = "Otherwise a run that was stopped goes on from the replies that it had got."
                self._fresh = st.toggle("Ask anew", help=meaning)
                lacking = sum(call.lacks_tools for call in Plan(bench.case, **self.options).calls.planned)
                self.options["tools"] = provider_choice.tools(bench.opened, lacking) if lacking else None
        self.options |= {"providers": providers, "stand_ins": stand_ins}
        self.plan = Plan(bench.case, **self.options)

    @property
    def is_ready(self) -> bool:
        return not self._lacks_subject and bool(self.plan.records.rows or self.plan.calls.sent)

    def result(
        self, kind: ResultKind, use: Callable[..., Result], estimate: Estimate, pressed: bool, **more: Any
    ) -> Any:
        """Say what a run with `more` settings takes, start it if `pressed`, and wait for it. None if none."""
        opened = self._bench.opened
        if self._lacks_subject:
            visit.update(result=None)
            markup.line("Click a tool call on the graph, or a row of the table.")
            return None
        with self._bench.said:
            takes = "" if self._bench.trace else f" {estimate.calls.capitalize()}."
            markup.line(f"{estimate.prompts}{takes}" if estimate.prompts else "No provider to call.")
        settings = jobs.JobSettings(opened.version, self.options | more)
        if pressed:
            kept = kept_results.kept_for(opened)
            work = partial(
                use, opened.case, fresh=self._fresh, timeout=current_settings().timeout, replies=kept
            )
            about = kept_results.about_new(opened, kind, self._in_words(more), self._link())
            jobs.start(kind, settings, f"Asking again, with {estimate.calls}", work, about, kept)
        with st.container():
            job = jobs.current(kind, settings)
            if job is None or job.about is None:
                visit.update(result=None)
                self._say_left_out()
                return None
            visit.update(result=job.about.id)
            result = job.awaited()
            markup.line(f"{job.about}.")
        return result

    def _say_left_out(self) -> None:
        if obstacles := [row.obstacle for row in self.plan.rows if row.obstacle]:
            reasons = describe_obstacles(obstacles)[:_SENTENCES_SHOWN]
            markup.line(f"{count(len(obstacles), 'decision')} would be left out. {' '.join(reasons)}")

    def _link(self) -> dict[str, str | None]:
        link: dict[str, str | None] = {} if self._scope == "all" else {"graph": self._bench.graph.id}
        if self._scope == "decision":
            subject = self._bench.subject
            is_node = subject is not None and self._bench.case.has(subject)
            link |= dict.fromkeys(("node", "reply")) | {
                "node" if is_node else "reply": subject and subject.node
            }
        return link

    def _in_words(self, more: Mapping[str, Any]) -> str:
        words = ["all graphs" if self._scope == "all" else f"in {self._bench.name_of(self._bench.graph.id)}"]
        if node := self.options.get("node"):
            words[0] = f"{self._bench.label(node)} {words[0]}"
        words.append(
            count(more["seeds"], "seed") if "seeds" in more else describe_offset(more["seed_offset"])
        )
        if more.get("stop_early"):
            words[-1] = f"up to {words[-1]}"
        if outcome := more.get("outcome"):
            words.append(f"outcome {clip(outcome, 60)}")
        if forced := more.get("force"):
            words.append(f"forced {listing(f'{node} = {answer}' for node, answer in forced.items())}")
        for name, other in self.options["stand_ins"].items():
            words.append(f"{clip(other, 60)} standing in for {clip(name, 60)}")
        providers = self.options["providers"].values()
        words += [provider.destination for provider in providers if isinstance(provider, TypedEndpoint)]
        if tools := self.options.get("tools"):
            words.append("drafted tool definitions" if tools.inferred else "supplied tool definitions")
        return ", ".join(words)


@contextmanager
def with_caveats(result: Result) -> Iterator[None]:
    """What was not run comes before the figures, and any other warning after them."""
    if result.not_run:
        markup.warning(tag("b", result.not_run[0]), " ", " ".join(result.not_run[1:_SENTENCES_SHOWN]))
        _fold(result.not_run[_SENTENCES_SHOWN:], "more reason")
    yield
    if sentences := caveats(result):
        markup.warning("\n".join(sentences[:_SENTENCES_SHOWN]))
        _fold(sentences[_SENTENCES_SHOWN:], "more warning")


def _fold(sentences: Sequence[str], noun: str) -> None:
    if sentences:
        with st.expander(count(len(sentences), noun)):
            markup.warning("\n".join(sentences))
