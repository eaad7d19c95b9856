"""A trace: the steps that an agent took, whichever tool recorded it.

None means "not recorded". Times are nanoseconds since 1970, UTC.
"""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal, TypedDict

from msgspec import Struct

from explorer.inputs.values import mapping, number, parsed, word
from explorer.locations import RECEIVED
from explorer.statements import Statement, stated
from explorer.times import EPOCH

StepKind = Literal["agent", "tool", "model", "handoff", "router", "step", "transport", "plumbing"]
"""A `step` is any other unit of the agent's work. `transport` and `plumbing` only carry or wrap work."""

BRANCHED, RETRIED = "branched", "retried"
SKIPPED_LINES = "skipped_lines"
"""In a preamble, how many lines among the messages could not be read."""
MISSING = "missing"
"""In a preamble, why no context of the transcript is whole."""
NOTES = "decision_explorer"
"""In a step's message, what its file says around it: the fields of `Notes`."""
ASIDE = "-n"
"""In the id of a message that takes no number of its own, such as `m7-n1`."""
BARRED = "refused by a rule"
CANCELLED = "cancelled"
RUNNING = "still running"
APPROVED, REFUSED = "approved by a person", "refused by a person"
WAITING, INTERRUPTED, RESUMED = "waiting for approval", "interrupted", "interrupted, then resumed"
_REMOTE = 0x200
_ASIDE = re.compile(rf"(?:^|/)m\d+{ASIDE}\d+$")
_BETWEEN_WORDS = re.compile(r"[\s_-]+")


class Notes(TypedDict, total=False):
    after: str
    """The step that it follows, where later turns were undone. Empty for the start."""
    by_code: bool
    """No model made its calls."""
    request: dict[str, Any]
    """As a preamble, from here on."""


class Step(Struct, kw_only=True, gc=False):
    """One span, run, node or call. Readers fill it in; once it is in a Trace, it does not change."""

    id: str
    name: str
    """For a tool, an agent or a hand-off, the name of what was called."""
    kind: StepKind = "plumbing"
    parent: str | None = None
    start: int | None = None
    end: int | None = None
    status: str | None = None
    failed: bool = False
    failed_by_result: bool = False
    """No status says that it failed, but its result reads as an error."""
    error: str | None = None
    agent: str | None = None
    """The agent that took the step. For a sub-agent, the one that delegated to it."""
    delegated: bool = False
    request: str | None = None
    """The request or task that it served."""
    turn: str | None = None
    """The model step that asked for it."""
    requested_only: bool = False
    """A model asked for this call, and no span shows it running."""
    offered: tuple[str, ...] | None = None
    """The tools, or for a hand-off the agents, that could have been chosen."""
    input: str | None = None
    output: str | None = None
    duration_ms: float | None = None
    model: str | None = None
    temperature: str | None = None
    seed: str | None = None
    file: str = ""
    line: int | None = None
    raw: str | None = None
    asked: str | None = None
    """A call's arguments as the model gave them. Its own span may have lost their names."""
    call_id: str | None = None
    logs: str | None = None
    """The JSON of the log records that hold a model call's messages."""
    message: dict[str, Any] | None = None
    """Where `raw` is in a dress of its own: the message, a model's request, or a sub-agent's preamble.
    For a call inside a script, the `name` and `arguments` of the script, and whether it `is_computed`."""
    approval: str | None = None
    """How a call that waited for a person went on."""
    mode: str | None = None
    """The permission mode in which a call was made, in its agent's own words."""

    @property
    def arguments(self) -> str | None:
        return self.input if self.asked is None else self.asked

    @property
    def notes(self) -> dict[str, Any]:
        return mapping(self.message.get(NOTES)) if self.message else {}

    @property
    def script(self) -> dict[str, Any] | None:
        return self.message if self.kind == "tool" else None

    def derived(self, **own: Any) -> "Step":
        """A further step that this one's text records. It serves the same request."""
        return Step(request=self.request, file=self.file, line=self.line, raw=self.raw, **own)

    def note_sampling(self, settings: Mapping[str, Any]) -> None:
        """Takes the temperature and the seed from a request's settings, unless it has them."""
        self.temperature = self.temperature or word(settings.get("temperature"))
        self.seed = self.seed or word(settings.get("seed"))

    def set_duration(self) -> None:
        if self.start is not None and self.end is not None and self.end >= self.start:
            self.duration_ms = (self.end - self.start) / 1e6


class StepLink(Struct, frozen=True, gc=False):
    """An edge between two steps, other than from parent to child."""

    source: str
    target: str
    type: str
    alternatives: tuple[str, ...] | None = None
    tries: int | None = None
    outcome: str | None = None


class Declaration(Struct, frozen=True, kw_only=True):
    """A decision that the agent stated itself."""

    step: str | None
    choice: str
    alternatives: tuple[str, ...] | None = None
    rationale: str | None = None
    confidence: float | str | None = None
    outcome: str | None = None
    time: int | None = None
    file: str = ""
    line: int | None = None
    raw: str | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Trace:
    id: str
    steps: Mapping[str, Step]
    """By id, in the order in which they began. A parent comes before its children."""
    files: tuple[str, ...]
    links: tuple[StepLink, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    agent: str | None = None
    request: str | None = None
    task: str | None = None
    """What its file calls the task that it attempts."""
    task_text: str | None = None
    trial: str | None = None
    expected: list[dict[str, Any]] | None = None
    """The calls that its task expects: each a `tool`, its `arguments`, and the keys `compared` if not all."""
    labels: dict[str, Any] | None = None
    """The other single values that its file gives it, of which a reviewer may name one as its success."""
    reward: float | None = None
    """The score that its file gives it: 1 for a pass and 0 for a fail."""
    ordered_by_links: bool = False
    """Its steps have neither times nor parents, so the links alone say what followed what."""
    records_retries: bool = False
    preamble: str | None = None
    """The JSON of what a transcript records beside its messages: a system prompt, tools and settings."""
    missing: Statement | None = None
    """What that preamble has under `MISSING`, whose JSON keeps only the words."""

    @property
    def digest(self) -> str:
        """Ends the id of a run that its file does not name. It is new with each message."""
        written = "".join(step.raw or "" for step in self.steps.values())
        return hashlib.sha256(written.encode()).hexdigest()[:10]

    @cached_property
    def links_into(self) -> Mapping[str, list[StepLink]]:
        links: dict[str, list[StepLink]] = {}
        for link in self.links:
            links.setdefault(link.target, []).append(link)
        return links

    @property
    def is_transcript(self) -> bool:
        """Whether its steps are the messages of a chat, and their calls."""
        opening = self.steps.get("m1")
        return opening is not None and opening.name.endswith(" message")

    @cached_property
    def is_under_way(self) -> bool:
        """A span is sent when it ends, so the outermost is last. Only a receiver's files still grow."""
        if not any(map(RECEIVED.search, self.files)):
            return False
        outermost = (step for step in self.steps.values() if step.parent not in self.steps)
        return not any(step.parent is None or _has_remote_parent(step) for step in outermost)

    @property
    def success(self) -> bool | None:
        """None where there is no reward, or one between a fail and a pass."""
        return self.reward == 1 if self.reward in (0, 1) else None

    @cached_property
    def lacks(self) -> Statement | None:
        """Why none of its contexts is whole, where its format says so at once."""
        preambles = (step.message for step in self.steps.values() if step.kind == "agent" and step.message)
        return self.missing if self.missing and all(MISSING in each for each in preambles) else None

    def retry_into(self, step: str) -> StepLink | None:
        return next((link for link in self.links_into.get(step, ()) if link.type == RETRIED), None)


def missing_in(preamble: Mapping[str, Any]) -> Statement | None:
    """An export holds only its words, which are quoted."""
    missing = preamble.get(MISSING)
    if isinstance(missing, Statement):
        return missing
    return stated("quoted", text=word(missing)) if word(missing) else None


def _has_remote_parent(step: Step) -> bool:
    """Its caller is another service, which may send its spans elsewhere."""
    return bool(int(number(mapping(parsed(step.raw)).get("flags")) or 0) & _REMOTE)


END = "end"
"""The id of the step that stands for an error of the run as a whole."""


def ended_in(trace: Trace, error: str | None) -> Trace:
    """With a last step that failed, if its file says that the run as a whole ended in an error."""
    if not error or not trace.steps:
        return trace
    last = [*trace.steps.values()][-1]
    step = Step(
        id=END,
        name="run",
        kind="step",
        status="ended in an error",
        failed=True,
        error=error,
        agent=trace.agent,
        request=trace.request,
        file=last.file,
        line=last.line,
    )
    return replace(trace, steps={**trace.steps, step.id: step})


def is_aside(step: str | None) -> bool:
    return bool(step and _ASIDE.search(step))


def moment(nanoseconds: int | None) -> datetime | None:
    return None if nanoseconds is None else EPOCH + timedelta(0, 0, nanoseconds // 1000)


def squeezed(arguments: str | None) -> str:
    """Frameworks respace the arguments that they pass on."""
    return "".join((arguments or "").split())


def agent_key(name: str) -> str:
    """Frameworks respell one agent's name: `helm-agent`, `helm_agent`, `Helm Agent`."""
    return _BETWEEN_WORDS.sub("_", name.strip()).casefold()
