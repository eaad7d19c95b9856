"""One table gives the same decisions under our own headings as in columns that a reviewer names."""

from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from explorer.rules.audit import audit_case
from explorer.rules.rule_file import as_toml
from tests.builders.records import open_files
from tests.builders.tables import csv, table, workbook

OURS = {"Ref": "node_id", "Asked": "question", "Verdict": "decision", "When": "timestamp", "Who": "agent"}
COLUMNS = {"id": "Ref", "question": "Asked", "choice": "Verdict", "time": "When", "agent": "Who"}
WAYS = {
    "CSV": csv,
    "CSV with a title": lambda frame: b"Claims of March\r\n\r\n" + csv(frame, sep=";", decimal=","),
    "workbook": lambda frame: workbook(startrow=2, Notes=pd.DataFrame({"a": [1], "b": [2]}), Claims=frame),
}
TEXTS = st.text('ab",;\n é7', min_size=1).map(str.strip).filter(bool)
ROWS = st.fixed_dictionaries(
    {
        "Ref": st.sampled_from(["007", "7", "a b", None]),
        "Asked": TEXTS,
        "Verdict": st.sampled_from(["yes", "Yes", "010", "true", None]) | TEXTS,
        "When": st.sampled_from(
            [date(2026, 3, 4), "2026-03-04T09:30:00+01:00", "25/03/2026", "03/04/2026", "NULL"]
        ),
        "Who": st.none() | TEXTS,
        "Amount": st.sampled_from([900, -3, 1200.5, "n/a", None]),
        "Urgent": st.booleans(),
        "Code": st.sampled_from(["050", "12", None]),
        "Seen": st.sampled_from(['{"pages": [1]}', None]),
    }
)
LARGE = explorer.Rules(as_toml([{"id": "large", "require": "inputs.amount <= 500"}]))


def facts(case):
    """As text, so that 1 is neither 1.0 nor true."""
    return [repr(row) for graph in case.graphs.values() for row in graph.facts({})]


def under_ours(data, **options):
    return open_files({"claims": data}, **options)


@pytest.mark.parametrize("way", WAYS)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    rows=st.lists(ROWS, min_size=1, max_size=6).filter(lambda rows: rows[0]["Verdict"]),
    has_evidence=st.booleans(),
)
def test_the_kind_of_heading_does_not_matter(way, rows, has_evidence):
    frame = pd.DataFrame(rows, dtype=object)
    ours = frame.rename(columns=OURS)
    # Even an empty column of evidence has the rows read as records.
    if has_evidence:
        ours = ours.assign(evidence=None)
    named = table(WAYS[way](frame), **COLUMNS)
    preset = under_ours(WAYS[way](ours))
    assert facts(preset) == facts(named)
    assert len(facts(preset)) == sum(row["Verdict"] is not None for row in rows)
    if not has_evidence:
        assert [(p.line, p.message.code) for p in preset.problems] == [
            (p.line, p.message.code) for p in named.problems
        ]


@pytest.mark.parametrize(
    ("heading", "further"),
    [
        ("amount", {}),
        ("inputs.amount", {}),
        ("amount", {"evidence": "root"}),
        ("inputs.amount", {"evidence": "root"}),
        ("amount", {"consumed_fields": "amount"}),
    ],
)
@pytest.mark.parametrize("way", WAYS)
def test_a_rule_on_an_amount_is_checked(way, heading, further):
    frame = pd.DataFrame({"id": ["007", "008"], "decision": "1", heading: [900, 80], **further})
    checked = LARGE.run(under_ours(WAYS[way](frame)))
    assert [(count.broken, count.unchecked) for count in checked.counts] == [(1, 0)]
    assert [finding.decision for finding in checked.findings] == ["007"]


@pytest.mark.parametrize("further", [{}, {"evidence": ["root", None, "a"]}], ids=["plain", "records"])
def test_a_workbooks_rows_keep_their_numbers(further):
    frame = pd.DataFrame({"id": ["a", None, "b"], "decision": ["yes", None, "no"], **further})
    case = under_ours(workbook(startrow=2, Claims=frame))
    assert [(node.id, node.line) for _, node in case.decisions()] == [("a", 4), ("b", 6)]


def test_plain_columns_stay_in_the_grid():
    case = under_ours(
        "ID,Type,Question,Choice,Date,Time,inputs.n\n1,check,Why?,a,2026-03-04,09:30,5\n", strict=True
    )
    graph, node = case.find("1")
    assert graph.columnar.columns.id == "ID"
    assert (node.type, node.timestamp, node.inputs) == (
        "check",
        datetime.fromisoformat("2026-03-04T09:30Z"),
        {"n": 5},
    )


def test_an_input_may_have_the_name_of_another_column():
    _, node = under_ours("id,question,decision,inputs.id\n1,Why?,a,5\n").find("1")
    assert node.inputs == {"id": 5}


def test_a_repeated_id_loses_no_row_and_is_a_finding():
    case = under_ours("id,question,decision\n1,Why?,a\n1,Why?,b\n")
    assert [(node.id, node.choice) for _, node in case.decisions()] == [("1", "a"), ("1 (row 2)", "b")]
    assert [(finding.kind, finding.line) for finding in audit_case(case).findings] == [("repeated_id", 3)]


def test_a_row_that_may_be_cut_off_is_no_decision():
    data = "id,decision,amount\n1,approve,900\n2,appr"
    for case in (under_ours(data), table(data, choice="decision", id="id")):
        assert [node.id for _, node in case.decisions()] == ["1"]
        assert (case.problems[-1].line, case.problems[-1].message.code) == (3, "table_cut_off")


def test_a_question_about_a_total_is_no_row_of_totals():
    assert under_ours("question,decision\nTotal over the limit?,1\n").decision_count == 1


def test_a_checkpoint_covers_every_sheet():
    def book(note, rows):
        claims = pd.DataFrame({"id": range(rows), "decision": "yes"})
        return under_ours(workbook(Notes=pd.DataFrame({"a": [note], "b": [2]}), Claims=claims))

    kept = take_checkpoint(book("fine", 3))
    assert examine(book("fine", 4), kept)[0].verdict == "matches_checkpoint"
    assert examine(book("edited", 3), kept)[0].verdict == "broken"
