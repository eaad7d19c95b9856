"""The reports, checkpoints and exports that commit d2a7bd8 wrote. `tests/migration/` opens its workspace.

That commit wrote everything in `d2a7bd8/`, from invented content. Nothing there may ever be made again.
"""

import re
from pathlib import Path

import pytest

from explorer import load, verify_chain
from tests.builders.reports import data_of, edit, with_data

RELEASED = Path(__file__).parent / "d2a7bd8"
FRIDAY = RELEASED / "files" / "friday.jsonl"


@pytest.mark.parametrize(
    ("report", "path"), [("report.html", FRIDAY), ("replay.html", RELEASED / "files" / "study.jsonl")]
)
def test_a_report_rechecks_but_for_its_words(run, report, path):
    result = run("recheck", RELEASED / report, path, "--json")
    assert (result.status, result.json["differences"]) == (3, [])
    assert "Version 0.1.0 stored them as sentences" in result.json["not_rechecked"][-1]


def test_a_report_whose_coverage_overlooked_its_checkpoint_differs_in_that(run):
    result = run("recheck", RELEASED / "checkpointed.html", RELEASED / "tables" / "with_ids.csv", "--json")
    messages = {difference["subject"]: difference["message"] for difference in result.json["differences"]}
    # That release also took a plain table's further columns for no inputs.
    assert (result.status, set(messages)) == (1, {"coverage.integrity.available", "coverage.where.available"})
    assert re.search("has false.*gives true", messages["coverage.integrity.available"])


@pytest.mark.parametrize(
    ("report", "path", "how", "said"),
    [
        ("report.html", ("results", "counts", "decision"), "alter", "of version 0.1.0, has"),
        ("report.html", ("results", "verification", "findings", 0), "remove", "none like it"),
        ("report.html", ("review", 0, "reviewer"), "alter", "was changed after it was written"),
        ("replay.html", ("drift", "nodes", 0), "repeat", "it less often"),
        ("replay.html", ("drift", "nodes", 0, "decision_agreed"), "alter", "none like it"),
    ],
)
def test_an_edit_to_its_facts_is_a_difference(run, tmp_path, report, path, how, said):
    page = (RELEASED / report).read_text(encoding="utf-8")
    edit(data := data_of(page), path, how)
    (tmp_path / report).write_text(with_data(page, data), encoding="utf-8")
    result = run("recheck", tmp_path / report, RELEASED / "files" / data["files"][0]["name"])
    assert result.status == 1 and said in result.out


@pytest.mark.parametrize(
    ("checkpoint", "name", "broken_at"),
    [
        ("checkpoint.json", "monday.jsonl", None),
        ("checkpoint.json", "friday.jsonl", "verdict"),
        ("book.checkpoint.json", "book.xlsx", None),
    ],
)
def test_a_checkpoint_still_verifies(run, checkpoint, name, broken_at):
    result = run("verify", RELEASED / "files" / name, "--checkpoint", RELEASED / checkpoint, "--json")
    assert (result.json["verdict"], result.json["broken_at"]) == (
        "broken" if broken_at else "matches_checkpoint",
        broken_at,
    )


@pytest.mark.parametrize("name", ["export.jsonl", "export.csv"])
def test_an_export_opens_whole(name):
    def decisions(case):
        return [(graph.id, node.id, node.choice, node.timestamp) for graph, node in case.decisions()]

    case = load(RELEASED / name)
    assert decisions(case) == decisions(load(FRIDAY))
    assert verify_chain(case).verdict != "broken" and all(problem.harmless for problem in case.problems)
