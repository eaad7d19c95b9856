"""Ten times the input, for every reader and analysis.

Each figure goes to stderr, and the worst into the table.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import explorer
from benchmarks import cases, other_formats
from benchmarks.measuring import Cost, Row, apart, cost
from explorer import Case
from explorer.integrity.checkpoint import take_checkpoint
from explorer.rules.audit import audit_case
from tests.builders.exports import as_jsonl, case_as_prov, decisions_as_csv

USUAL = 10_000
_MOST = 13
Writer = Callable[[Path, int], Path]


def _records(shape: Any) -> Writer:
    return lambda path, size: cases.write_records(path, shape, size)


def _exported(export: Callable[[Case], bytes]) -> Writer:
    def write(path: Path, size: int) -> Path:
        path.write_bytes(export(explorer.load(cases.write_records(path, cases.many_small, size))))
        return path

    return write


def _explain_last(case: Case) -> object:
    graph = list(case.graphs.values())[-1]
    return explorer.explain(case, graph.decisions[-1].id, graph.id)


_READERS: dict[str, Writer] = {
    **{f"records, {name}": _records(shape) for name, shape in cases.SHAPES.items()},
    **other_formats.WRITERS,
    "exported case": _exported(as_jsonl),
    "CSV": _exported(decisions_as_csv),
}
_SMALL, _WIDE, _DEEP = (f"records, {name}" for name in cases.SHAPES)
_ANALYSES: list[tuple[str, str, Callable[[Case], object]]] = [
    ("explain", _DEEP, _explain_last),
    ("exposure", _WIDE, explorer.assess_exposure),
    ("replay", _DEEP, lambda case: explorer.replay(case, seed_offset=1)),
    ("sweep", _SMALL, lambda case: explorer.sweep(case, seeds=1, outcome="verdict", workers=1, timeout=None)),
    ("compare", _SMALL, lambda case: explorer.compare(case, case)),
    ("shifts", _SMALL, lambda case: explorer.find_shifts(case, at="2026-07-01")),
    ("state at", _WIDE, lambda case: explorer.state_at(case, "2026-07-01")),
    ("changes between", _SMALL, lambda case: explorer.changes_between(case, "2026-03-01", "2026-07-01")),
    ("keyword search", _SMALL, lambda case: explorer.search_precedents(case, "crushed", keyword=True)),
    ("verify", _SMALL, explorer.verify_chain),
    ("checkpoint", _SMALL, take_checkpoint),
    ("audit", _DEEP, audit_case),
    ("audit", "event log", audit_case),
    ("PROV export", _SMALL, case_as_prov),
    ("patterns", "OTLP", explorer.synthesize_decisions),
    ("extraction", "chat", explorer.extract_decisions),
    ("precedent query", "event log", lambda case: explorer.find_precedents(case, policy_id="cap")),
]


def rows(quick: bool) -> Iterator[Row]:
    for slow_to_import in ("scipy.stats", "networkx", "clevercsv"):
        import_module(slow_to_import)
    usual = USUAL // 100 if quick else USUAL
    with TemporaryDirectory() as folder:
        files = {
            name: [
                apart(partial(write, Path(folder, f"{number}-{size}"), size)) for size in (usual, 10 * usual)
            ]
            for number, (name, write) in enumerate(_READERS.items())
        }
        reading = [(name, name, explorer.summarise) for name in _READERS]
        for kind, works, timed_load in (("readers", reading, True), ("analyses", _ANALYSES, False)):
            ratios = {
                f"{name} ({source})" if name != source else name: _ratios(files[source], work, timed_load)
                for name, source, work in works
            }
            for name, (time, memory) in ratios.items():
                print(f"  {name}: {time:.1f}× the time, {memory:.1f}× the memory", file=sys.stderr)
            slowest = max(ratios, key=lambda name: ratios[name][0])
            time, memory = ratios[slowest][0], max(memory for _, memory in ratios.values())
            within = sum(max(pair) <= _MOST for pair in ratios.values())
            yield (
                f"Ten times the input, {len(ratios)} {kind}",
                f"the same at {usual:,} items",
                f"{within} within the target; at worst {time:.1f}× the time, in {slowest}, "
                f"and {memory:.1f}× the memory",
                f"≤ {_MOST}×",
                within == len(ratios),
            )


def _ratios(paths: list[Path], work: Callable[[Case], object], timed_load: bool) -> tuple[float, float]:
    """From the fastest run at each size. Single runs are noisy, so a miss is run at both sizes twice more."""

    def measure(path: Path) -> Cost:
        if timed_load:
            return cost(lambda _: work(explorer.load(path)), runs=1)
        return cost(work, partial(explorer.load, path), runs=1)

    small, large = map(measure, paths)
    for _ in range(2):
        if large.seconds > _MOST * small.seconds:
            small, large = min(small, measure(paths[0])), min(large, measure(paths[1]))
    return large.seconds / small.seconds, large.growth / max(small.growth, 1)
