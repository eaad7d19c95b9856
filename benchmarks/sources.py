"""Finding where values came from: beside `figured`, which does the same job, and on ever longer runs."""

import json
import os
import random
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.measuring import Row, cost
from explorer import find_sources, load

_AIRLINE_RUNS = "where/tau_airline_9runs.json"


def long_run(calls: int) -> dict[str, Any]:
    """Each call has the user's id, a respelled date, and an earlier result's order or else a made-up one."""
    dice = random.Random(1)
    messages: list[dict[str, Any]] = [{"role": "user", "content": "I am ana_ruiz_4471, and it is May 20th."}]
    orders = ["ORD-100000"]
    for number in range(calls):
        order = dice.choice(orders) if number % 10 else f"ORD-{dice.randrange(10**6)}X"
        given = {
            "user_id": "ana_ruiz_4471",
            "order_id": order,
            "day": "2024-05-20",
            "fee": dice.randrange(9999),
        }
        orders.append(f"ORD-{100_001 + number}")
        result = {"user_id": "ana_ruiz_4471", "next": orders[-1], "due": f"2025-{number % 12 + 1:02}-11"}
        call = {"id": f"c{number}", "function": {"name": "look", "arguments": json.dumps(given)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": json.dumps(result)})
    return {"traj": messages}


def coding_run(calls: int) -> dict[str, Any]:
    """Each result is 7 kB of Python's own source. Most numbers and ids are in none of them as they stand."""
    dice, library = random.Random(1), Path(json.__file__).parent.parent
    source = "".join(path.read_text(encoding="utf-8") for path in sorted(library.glob("*.py")))
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Find the fault."}]
    for number in range(calls):
        given = {
            "path": f"/srv/app/module_{dice.randrange(10**4)}.py",
            "limit": dice.randrange(2000),
            "job_id": f"job-{dice.randrange(10**6)}-{dice.randrange(99)}",
            "words": " ".join(dice.choices(["self", "value", "none", "error", "return", "name"], k=2)),
        }
        start = dice.randrange(len(source) - 7000)
        call = {"id": f"c{number}", "function": {"name": "look", "arguments": json.dumps(given)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append(
            {"role": "tool", "tool_call_id": f"c{number}", "content": source[start : start + 7000]}
        )
    return {"traj": messages}


def _ours(path: Path, runs: int = 5) -> float:
    return cost(lambda _: find_sources(load(path)), runs=runs).seconds


def rows(quick: bool) -> Iterator[Row]:
    figured: Any = import_module("figured.agents")
    size = 30 if quick else 1_000
    with TemporaryDirectory() as folder:
        short, long = Path(folder, "short.json"), Path(folder, "long.json")
        short.write_text(json.dumps([long_run(size)]))
        long.write_text(json.dumps([long_run(10 * size)]))
        corpus = os.environ.get("EXPLORER_CORPUS")
        path, what = (Path(corpus, _AIRLINE_RUNS), "9 airline runs") if corpus else (short, "a generated run")

        def theirs(_: object) -> object:
            return [figured.check_run(run["traj"]) for run in json.loads(path.read_bytes())]

        baseline, ours = cost(theirs, runs=5).seconds, _ours(path)
        figure = f"{ours * 1000:.0f} ms, {baseline / ours:.1f}× faster"
        yield (
            f"Open {what} and find their sources",
            f"{baseline * 1000:.0f} ms",
            figure,
            "≥ 3×",
            baseline >= 3 * ours,
        )

        before, after = _ours(short), _ours(long)
        figure = f"{after:.2f} s, {after / before:.1f}×"
        yield "Sources of a run ten times as long", f"{before:.2f} s", figure, "≤ 13×", after <= 13 * before

        short.write_text(json.dumps([coding_run(size // 2)]))
        long.write_text(json.dumps([coding_run(5 * size)]))
        before, after = _ours(short, 2), _ours(long, 2)
        work, figure = (
            f"Sources of {5 * size:,} calls with 7 kB of code each",
            f"{after:.2f} s, {after / before:.1f}×",
        )
        yield work, f"{before:.2f} s for {size // 2:,}", figure, "≤ 13×", after <= 13 * before
