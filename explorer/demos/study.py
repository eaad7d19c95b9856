"""The replay study: fifty chains of five decisions, replayed with the stored seeds and with each plus one."""

import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct

from explorer.drift.dispatch import Dispatch
from explorer.drift.plan import Plan
from explorer.drift.replay import run_replay
from explorer.errors import ProviderError
from explorer.formats.loader import load
from explorer.limits import LIMITS
from explorer.providers.functions import Provider
from explorer.recorder.recorder import Recorder
from .catalogue import STUDY

GRAPHS = 50
Named = tuple[str, Provider]

_CHAIN = STUDY["decisions"]


class StudyResult(Struct, frozen=True):
    provider: str
    decisions: int
    stored_seed_agreement: float | None
    sampled_flipped: float
    moved_seed_agreement: float | None
    hash_changed: float


def messages() -> Iterator[str]:
    """Fifty invented customer messages."""
    return (trouble.format(product) for product in STUDY["products"] for trouble in STUDY["troubles"])


def record_study(
    path: Path,
    steady: Named,
    sampled: Named,
    graphs: int = GRAPHS,
    on_graph: Callable[[], None] = lambda: None,
) -> None:
    recorder = Recorder(path)
    for number, message in zip(range(graphs), messages(), strict=False):
        for step, (node, question, answers) in enumerate(_CHAIN):
            name, provider = sampled if step % 2 else steady
            record = recorder.decide(
                graph_id=f"run-{number:02}",
                node_id=node,
                question=question,
                answer_set=answers.split(),
                provider=provider,
                provider_name=name,
                seed=number * 100 + step * 10 if step % 2 else None,
                deterministic=not step % 2,
                evidence=[_CHAIN[step - 1][0]] if step else [],
                consumed_fields=["message"],
                inputs={"message": message},
                timestamp=datetime(2026, 3, 2, 9, tzinfo=UTC) + timedelta(hours=number, seconds=step),
            )
            if record.error:
                raise ProviderError(f"The study cannot be recorded with {name}: {record.error}.")
        on_graph()


def run_study(
    title: str, steady: Named, sampled: Named, graphs: int, on_graph: Callable[[], None]
) -> StudyResult:
    with tempfile.TemporaryDirectory() as folder:
        record_study(Path(folder, "study.jsonl"), steady, sampled, graphs, on_graph)
        case = load(Path(folder, "study.jsonl"))

    def advance(done: int, total: int) -> None:
        if done % len(_CHAIN) == 0:
            on_graph()

    providers = dict([steady, sampled])
    for provider in providers.values():
        # A replay that only read back remembered scores would agree whatever the model did.
        getattr(provider, "forget", lambda: None)()
    plan = Plan(case, providers)
    stored = run_replay(plan, 0, Dispatch(LIMITS.provider_seconds, progress=advance))
    moved = run_replay(plan, 1, Dispatch(LIMITS.provider_seconds, progress=advance))
    if stored.remaining or moved.remaining:
        raise KeyboardInterrupt
    if failed := next((o for o in (*stored.nodes, *moved.nodes) if o.category == "error"), None):
        raise ProviderError(f"The study cannot be replayed with {title}. {failed.note}")
    flips = [not outcome.decision_agreed for outcome in moved.nodes if outcome.seed is not None]
    return StudyResult(
        title,
        case.decision_count,
        stored.decision_agreement,
        sum(flips) / len(flips),
        moved.decision_agreement,
        moved.hash_changed,
    )
