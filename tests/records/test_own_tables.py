"""Tables in a team's own columns."""

import json
from collections import Counter
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer import ExplorerError
from explorer.export.exports import EXPORTS
from tests.builders.records import open_files
from tests.builders.tables import COLUMNS, FLAGS, FRAME, RULES, csv, table, workbook

GERMAN = FRAME.assign(
    Decided=[f"{day:%d.%m.%Y}" for day in FRAME.Decided], Amount=["1.200,50", "6.000", "6.000", "7.000", "80"]
)
SAVED = {
    "CSV": csv(),
    "TSV in UTF-16": csv(sep="\t").decode().encode("utf-16"),
    "German": csv(GERMAN, sep=";", lineterminator="\r\n"),
    "a title, empty rows and totals": b"Claims of 2026\n\n" + csv() + b",,,,,,\nTotal,,20280.5,,,,\n",
    "short rows": csv().replace(b",\n", b"\n"),
    "two files joined": csv(FRAME[:2]) + csv(FRAME[2:]),
    "money": csv(FRAME.assign(Amount=[f"${amount:,.2f}" for amount in FRAME.Amount])),
    "Excel": workbook(),
    "Excel, lower down, beside another sheet": workbook(
        startrow=3, Notes=pd.DataFrame({"a": [1], "b": [2]}), Claims=FRAME
    ),
    "ODS": workbook("odf"),
    "Parquet": FRAME.to_parquet(),
}


def nodes(case):
    return [node for _, node in case.decisions()]


def told(case):
    return " ".join(problem.message for problem in case.problems)


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_decisions(way):
    case = table(SAVED[way])
    first, *_, last = nodes(case)
    assert [(node.id, node.choice) for node in nodes(case)] == [
        ("007", "approve"),
        ("008", "approve"),
        ("009", "deny"),
        ("010", "approve"),
    ]
    assert (first.question, first.timestamp) == ("Verdict", datetime(2026, 2, 3, tzinfo=UTC))
    assert (
        json.dumps([first.inputs["Amount"], first.inputs["Urgent"], first.inputs["Level"]])
        == '[1200.5, true, "junior"]'
    )
    assert (last.inputs, explorer.explain(case, "010").where) == (
        {"Amount": 7000, "Urgent": False},
        ["Amount", "Urgent"],
    )
    assert "1 row: 'Verdict' is empty" in told(case)


@pytest.mark.parametrize("way", ["CSV", "Excel", "Parquet"])
def test_without_columns_it_is_refused_with_a_proposal(way, run, tmp_path):
    (tmp_path / "t").write_bytes(SAVED[way])
    result = run("summary", tmp_path / "t")
    assert result.status == 2
    assert (
        "Ref, Decided, Amount" in result.err
        and "--columns choice=Verdict --columns id=Ref --columns time=Decided" in result.err
    )
    assert "no column 'Nope'" in run("summary", tmp_path / "t", *FLAGS, "--columns", "agent=Nope").err


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (workbook(A=FRAME, B=FRAME), "several sheets.*'A', 'B'"),
        (FRAME.to_parquet()[:-9], "cannot be read"),
        (b"a,b\n1,2\n", "No table has the column 'Verdict'"),
    ],
    ids=["sheets", "cut off", "no such column"],
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(ExplorerError, match=cause):
        table(data)


def test_what_is_in_doubt_is_said():
    case = table(
        'id,x,x,day,n,c\n1,a,b,03/04/2026,"1,500",y\n1,"two\nlines",d,04/03/2026,n/a,y\n,e,f,,7,n\n',
        choice="c",
        id="id",
        time="day",
    )
    assert [(n.id, n.line, n.timestamp, n.inputs["n"]) for n in nodes(case)] == [
        ("1", 2, None, 1500),
        ("1 (row 2)", 3, None, "n/a"),
        ("row 3", 5, None, 7),
    ]
    for words in (
        "called 'x (2)'",
        "could be day/month or month/day",
        "'id' is empty or repeats",
        "'1,500' was read with a separator",
    ):
        assert words in told(case)


def test_a_workbook_in_our_own_headings_needs_no_columns():
    assert [
        n.choice for n in nodes(open_files({"t": workbook(A=pd.DataFrame({"id": [1], "decision": ["yes"]}))}))
    ] == ["yes"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.text('ab",;\n é', min_size=1).map(str.strip).filter(bool), st.integers(-99, 10**9)),
        min_size=1,
        max_size=6,
    ),
    st.sampled_from(",;\t"),
)
def test_any_cells_come_back(rows, delimiter):
    case = table(csv(pd.DataFrame(rows, columns=["Verdict", "Size"]), sep=delimiter), choice="verdict")
    assert [(node.choice, node.inputs["Size"]) for node in nodes(case)] == rows


@pytest.mark.parametrize("way", ["csv", "xlsx", "parquet"])
def test_the_samples_give_their_counts(corpus, way):
    for name, expected in json.loads((corpus / "tables/expected.json").read_text())["files"].items():
        data = (corpus / "tables" / name).read_bytes()
        if way != "csv":
            frame = pd.read_csv(
                corpus / "tables" / name, header=int("ofsted" in name), keep_default_na=False, na_values=[""]
            )
            data = workbook(A=frame.dropna(axis=1, how="all")) if way == "xlsx" else frame.to_parquet()
        case = table(data, **{key: expected[f"{key}_column"] for key in ("choice", "id", "time")})
        choices = {choice: number for choice, number in expected["choices"].items() if choice}
        assert Counter(node.choice for node in nodes(case)) == choices
        assert case.census.dated == (case.decision_count if expected["time_column"] else 0)
        for choice in choices:
            found = explorer.rates(case, expected["group_column"], choice).groups
            assert {g.value: g.chosen for g in found} == {
                key: own.get(choice, 0) for key, own in expected["groups"].items()
            }
        assert "court" not in name or len(explorer.alike(case).groups) == 56


def test_the_other_questions_work_on_a_table():
    case, later = (
        table(csv()),
        table(csv(FRAME.assign(Verdict=FRAME.Verdict.replace("deny", "approve"))), "later"),
    )
    assert len(explorer.state_at(case, "2026-03-25").decisions) == 2
    assert explorer.compare(case, later).first_divergence.node == "009"
    assert explorer.search_precedents(case, "7000", keyword=True)[0].id == "010"
    for export in (EXPORTS["jsonl"], EXPORTS["csv"]):
        assert [n.inputs for n in nodes(open_files({"e": b"".join(export.write(case))}))] == [
            n.inputs for n in nodes(case)
        ]


@pytest.mark.parametrize(
    "write", [csv, lambda frame: workbook(A=frame), pd.DataFrame.to_parquet], ids=["CSV", "Excel", "Parquet"]
)
def test_a_checkpoint_and_a_report_carry_the_columns(write, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules").write_text(RULES)
    (path := tmp_path / "t").write_bytes(write(FRAME[:3]))
    run("checkpoint", "t", *FLAGS, "-o", "kept")
    run("report", "t", *FLAGS, "--rules", "rules", "-o", "report")
    assert "It needs a senior. Here inputs.Level = &#39;junior&#39;" in (tmp_path / "report").read_text()
    assert run("recheck", "report", "t", "--json").json["differences"] == []
    path.write_bytes(write(FRAME))
    assert run("verify", "t", "--checkpoint", "kept", "--json").json["verdict"] == "matches_checkpoint"
    path.write_bytes(write(FRAME.assign(Level=FRAME.Level.where(FRAME.Ref != "008", "senior"))))
    assert run("verify", "t", "--checkpoint", "kept", "--json").json["broken_at"] == "008"
    assert any(
        "audit.rules" in each["subject"]
        for each in run("recheck", "report", "t", "--json").json["differences"]
    )
    assert explorer.load(path, columns=COLUMNS).columns.ignore == ("Repaid",)
