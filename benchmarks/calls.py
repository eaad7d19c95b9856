"""Sending recorded model calls again: how near the ideal, and what a real small model does."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Row
from explorer import Endpoint, ablate, load, replay
from tests.builders.servers import model_server, reply
from tests.providers.llama_cpp import LLAMA_SERVER, SMALL_MODEL, TOOLS, llama_server, recorded_run


def rows(quick: bool) -> Iterator[Row]:
    calls = 16 if quick else 1_000
    said = {"role": "assistant", "content": "Hello."}
    runs = [
        {"model": "m", "tools": TOOLS, "messages": [{"role": "user", "content": f"I am {n}."}, said]}
        for n in range(calls)
    ]
    with TemporaryDirectory() as folder, model_server(reply("Hi.", delay=0.1)) as server:
        Path(folder, "runs.json").write_text(json.dumps(runs))
        case, start = load(Path(folder, "runs.json")), time.perf_counter()
        replay(case, providers={"m": Endpoint("m", server.url)}, home=folder, timeout=30)
        took, ideal = time.perf_counter() - start, calls * 0.1 / 8
        assert len(server.requests) == calls
    work, figure = (
        f"Replay {calls:,} model calls, at 100 ms each and 8 at once",
        f"{took:.1f} s, {took / ideal:.2f}×",
    )
    yield work, f"{ideal:.1f} s, the ideal", figure, "≤ 1.2×", took <= 1.2 * ideal


def real_model(runs: int = 10, seeds: int = 12) -> None:
    """The figures of docs/drift.md."""
    with TemporaryDirectory() as folder, llama_server(SMALL_MODEL, folder) as url:
        providers = {"small": Endpoint("small", url, concurrency=1)}
        Path(folder, "runs.json").write_text(
            json.dumps([recorded_run(providers["small"], seed) for seed in range(runs)])
        )
        case = load(Path(folder, "runs.json"))
        asked = [(graph.id, graph.decisions[1]) for graph in case.graphs.values()]
        print("Recorded:", [node.choice for _, node in asked])
        for offset in (0, 100):
            replays = (
                replay(
                    case,
                    None,
                    offset,
                    providers=providers,
                    graph=graph,
                    node=node.id,
                    fresh=True,
                    home=folder,
                )
                for graph, node in asked
            )
            print(f"Seeds + {offset}:", dict(Counter(each.nodes[0].category for each in replays)))
        for graph, node in asked[:2]:
            found = ablate(case, node.id, providers, seeds, graph=graph, home=folder)
            print(
                f"{found.recorded}: control {found.control.flip_rate:.0%} of {found.control.runs}",
                *found.not_run,
            )
            for part in found.parts:
                print(
                    f"  {part.role}: flips {part.flip_rate:.0%}, cause {part.cause}; arguments "
                    f"{part.arguments_rate:.0%} of {part.runs}, {part.changes_arguments}"
                )


if __name__ == "__main__":
    real_model() if LLAMA_SERVER else print("llama-server is not installed. Run: make llama")
