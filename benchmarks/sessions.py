"""Opening a folder of Claude Code sessions, as far as the list of runs."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import Row, cost
from explorer import load
from explorer.model import title_of_run
from tests.builders.agent_logs import claude_call, claude_lines, lines

_AGENT_ID = re.compile(r"\ba[0-9a-f]{16}\b")
_SAMPLES = "agent-logs/claude-code"


def _generated(number: int) -> dict[str, str]:
    calls = (claude_call(f"c{n}", "Read", {"file_path": f"/srv/{n}.py"}, "x = 1\n" * 500) for n in range(20))
    turns = [("user", f"Read the files of project {number}."), *(turn for call in calls for turn in call)]
    return {f"s{number}.jsonl": lines(claude_lines(turns, f"s{number}"))}


def _copied(number: int, originals: dict[str, str]) -> dict[str, str]:
    """With ids of their own: UUIDs, whose third group starts with a 4, and those of the sub-agents."""
    return {
        f"{number}/{name}": _AGENT_ID.sub(rf"\g<0>x{number}", text.replace("-4", f"-{number}x4"))
        for name, text in originals.items()
    }


def rows(quick: bool) -> Iterator[Row]:
    sessions, corpus = 20 if quick else 2_000, os.environ.get("EXPLORER_CORPUS")
    real = Path(corpus or ".", _SAMPLES)
    originals = {str(path.relative_to(real)): path.read_text() for path in real.rglob("*.jsonl")}
    sets: dict[str, Iterator[dict[str, str]]] = {
        "generated sessions of 20 calls": map(_generated, range(sessions))
    }
    if originals:
        sets["copies of two real, short sessions"] = (_copied(n, originals) for n in range(sessions // 2))
    for what, files in sets.items():
        with TemporaryDirectory() as folder:
            for name, text in (each for some in files for each in some.items()):
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            yield _row(f"{sessions:,} {what}", Path(folder))


def _row(what: str, folder: Path) -> Row:
    def parse(_: object) -> None:
        for path in folder.rglob("*.jsonl"):
            with path.open() as stream:
                for line in stream:
                    json.loads(line)

    size = sum(path.stat().st_size for path in folder.rglob("*.jsonl")) / 1e6
    baseline = cost(parse).seconds
    ours = cost(lambda _: [title_of_run(graph) for graph in load(folder).graphs.values()]).seconds
    figure = f"{ours:.2f} s, {ours / baseline:.1f}×"
    return (
        f"Open and name {what} ({size:.0f} MB)",
        f"{baseline:.2f} s, `json.loads`",
        figure,
        "≤ 3×",
        ours <= 3 * baseline,
    )
