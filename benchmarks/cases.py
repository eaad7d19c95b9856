"""Generated cases of realistic shape. The same size always gives the same file."""

import json
import random
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from explorer.records.record import ESSENTIAL_KEYS, StateHash

START = datetime(2026, 1, 1, tzinfo=UTC)
_CLAIM = (
    ("intake", "What kind of claim is this?", "damage billing delivery", "", "text"),
    ("risk", "How high is the fraud risk?", "low medium high", "intake", "intake"),
    ("cover", "Does the policy cover it?", "covered excluded", "intake", "intake"),
    ("tone", "Which tone should the reply take?", "warm formal", "", "text"),
    ("language", "Which language is the customer using?", "en fr", "", ""),
    ("verdict", "What do we do?", "refund deny escalate", "risk cover", "risk"),
    ("reply", "Which template is sent?", "short long", "verdict tone language", "tone verdict"),
)
Step = tuple[str, str, int, list[str], list[str]]
"""A graph, a node, which of the claim's questions it asks, its evidence and the fields it reads."""


def many_small(size: int) -> Iterator[Step]:
    for n in range(size):
        node, _, _, evidence, reads = _CLAIM[n % 7]
        yield f"claim-{n // 7}", node, n % 7, evidence.split(), reads.split()


def one_wide(size: int) -> Iterator[Step]:
    """Twenty layers, each node resting on one or two of the layer before."""
    width = max(size // 20, 2)
    for n in range(size):
        causes = [f"n{m}" for m in (n - width, n - width - 1)[: 1 + n % 2] if m >= 0 and n >= width]
        yield "wide", f"n{n}", n % 7, causes, causes


def one_deep(size: int) -> Iterator[Step]:
    for n in range(size):
        causes = [f"n{n - 1}"] if n else []
        yield "deep", f"n{n}", n % 7, causes, causes


def unrelated(size: int) -> Iterator[Step]:
    return ((f"claim-{n}", "intake", 0, [], ["text"]) for n in range(size))


def write_records(path: Path, shape: Callable[[int], Iterator[Step]], size: int, seed: int = 1) -> Path:
    """A year of decisions by the built-in fakes' names, about 400 bytes each."""
    dice, current, running = random.Random(seed), None, StateHash()
    with path.open("w") as log:
        for n, (graph, node, asked, evidence, reads) in enumerate(shape(size)):
            if graph != current:
                current, running = graph, StateHash()
            _, question, answers, _, _ = _CLAIM[asked]
            decision, sampled = dice.choice(answers.split()), asked in (0, 1, 3)
            record: dict[str, Any] = {
                "graph_id": graph,
                "node_id": node,
                "kind": "decision",
                "question": question,
                "answer_set": answers.split(),
                "decision": decision,
                "provider": "explorer.sampled" if sampled else "explorer.deterministic",
                "provider_seed": n if sampled else None,
                "calibration": None,
                "evidence": evidence or ["root"],
                "consumed_fields": reads,
                "state_hash": running.add(decision),
                "timestamp": (START + timedelta(days=365) * n / size).strftime("%Y-%m-%dT%H:%M:%SZ"),
                "deterministic": not sampled,
            }
            if "text" in reads:
                record["inputs"] = {"text": f"Parcel {dice.randrange(10**6)} arrived crushed"}
            log.write(json.dumps(record) + "\n")
    return path


def as_array(lines: Path, path: Path) -> None:
    path.write_bytes(b"[" + b", ".join(lines.read_bytes().splitlines()) + b"]")


def as_essentials(lines: Path, path: Path) -> None:
    """Without a `graph_id` the file is one graph, so each id takes that of its graph in front."""
    with lines.open() as records, path.open("w") as log:
        for record in map(json.loads, records):
            record["node_id"] = f"{record['graph_id']}/{record['node_id']}"
            log.write(json.dumps({key: record[key] for key in ESSENTIAL_KEYS}) + "\n")


SHAPES = {"many small graphs": many_small, "one wide graph": one_wide, "one deep chain": one_deep}
