"""Decision tables as spreadsheets save them, and as we export them."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import explain, summarise, verify_chain
from explorer.errors import InputError
from explorer.export.exports import EXPORTS
from explorer.times import parse_time
from tests.builders.chains import as_lines, recorded_lines
from tests.builders.exports import decisions_as_csv
from tests.builders.records import DIAMOND, case_of, open_files, record
from tests.builders.samples import TEXTS, zipped
from tests.conftest import ROOT

HEADER = ["id", "graph", "question", "choice", "evidence", "timestamp"]
ROWS = [
    ["007", "run", 'Crushed, or "dented"; who pays?', "carrier", "root", "2026-03-02 09:00"],
    ["008", "run", "Café parcel:\nrefund?", "yes", "007", "2026-03-02 09:05"],
]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def opened(text, **options):
    return open_files({"table.csv": text}, **options)


def one(**cells):
    case = opened(
        saved([["id", "question", "decision", *cells], ["a", "Why?", "yes", *cells.values()]], delimiter=";")
    )
    return case.find("a")[1], [problem.message for problem in case.problems]


def decisions(case):
    keys = (
        "id type basis question choice alternatives agent timestamp rationale outcome error confidence tags"
    )
    return {(g.id, n.id): [getattr(n, key) for key in keys.split()] for g, n in case.decisions()}


TABLE = [HEADER, *ROWS]
SAME_TABLE = {
    "comma": saved(TABLE),
    "semicolon": saved(TABLE, delimiter=";"),
    "tab in UTF-16": saved(TABLE, delimiter="\t").encode("utf-16"),
    "all quoted": saved(TABLE, quoting=csv.QUOTE_ALL),
    "sep line": "sep=^\r\n" + saved(TABLE, delimiter="^"),
    "title": saved([["Decisions, March; draft", "", ""], [], *TABLE], delimiter=";"),
    "empty rows": saved([HEADER, [""] * 6, ROWS[0], [], ROWS[1], [""] * 6]),
    "empty columns": saved([["", *row, "", ""] for row in TABLE]),
    "padded": saved([[f" {cell} " for cell in row] for row in TABLE]),
    "columns reversed": saved([row[::-1] for row in TABLE]),
    "other headings": saved([["Node ID", "graphId", "QUESTION", "Answer", "Evidence", "Decided at"], *ROWS]),
    "two joined": saved([HEADER, ROWS[0], HEADER, ROWS[1]]),
    "date and time apart": saved([[*HEADER[:5], "Date", "Time"], *([*r[:5], *r[5].split()] for r in ROWS)]),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_the_way_a_table_is_saved_does_not_matter(content):
    case = opened(content, strict=True)
    assert [(n.id, g.id, n.question, n.choice, n.timestamp) for g, n in case.decisions()] == [
        (*row[:4], parse_time(row[5])) for row in ROWS
    ]
    assert explain(case, "008").why == ["007"]


def test_rows_keep_their_lines_and_a_title_is_mentioned():
    case = opened(saved([["March"], HEADER, *ROWS[::-1]]))
    assert {node.id: node.line for _, node in case.decisions()} == {"008": 3, "007": 5}
    assert "'March'" in case.problems[0].message


@pytest.mark.parametrize("cell", ['["a", "b"]', "['a', 'b']", "a, b", "a;b", "a | b", "a\nb"])
def test_lists(cell):
    assert one(answer_set=cell)[0].record.answer_set == ["a", "b"]


@pytest.mark.parametrize(
    ("key", "cell", "meant"),
    [
        ("deterministic", "TRUE", True),
        ("deterministic", "FALSCH", False),
        ("deterministic", "no", False),
        ("provider_seed", "7,00", 7),
        ("provider_seed", "1\u00a0207", 1207),
        ("provider_seed", "1,207E+03", 1207),
        ("provider_seed", "NULL", None),
        ("inputs", "{'late': True}", {"late": True}),
        ("provider_seed", "18446744073709551615", 2**64 - 1),
    ],
)
def test_cells(key, cell, meant):
    node, problems = one(**{key: cell})
    assert (getattr(node.record, key), problems) == (meant, [])


@pytest.mark.parametrize("further", [{}, {"evidence": "root"}], ids=["plain", "records"])
@pytest.mark.parametrize(("cell", "meant"), [("'Tis so", "'Tis so"), ("'=1+1", "=1+1")])
def test_only_the_apostrophe_before_a_formula_is_removed(cell, meant, further):
    node, problems = one(rationale=cell, **further)
    assert (node.rationale, problems) == (meant, [])


@pytest.mark.parametrize(
    ("cell", "meant"), [("0,85", 0.85), ("85 %", 0.85), ("0,125", 0.125), ("1,250", "1,250")]
)
def test_decimals(cell, meant):
    assert one(confidence=cell)[0].confidence == meant


@pytest.mark.parametrize(
    ("key", "cell"), [("provider_seed", "1.000"), ("provider_seed", "1.2E+15"), ("deterministic", "maybe")]
)
def test_a_doubtful_cell_is_reported_and_not_guessed(key, cell):
    node, (problem,) = one(**{key: cell})
    assert getattr(node.record, key) is None
    assert key in problem and cell in problem


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('x,"Open,a', "not closed"),
        ("x,Late, again?,a", "4 cells"),
        ("Total: 2", "totals"),
        ("x,Late?", "2 cells"),
    ],
)
def test_a_bad_row_loses_no_good_one(bad, cause):
    case = opened(f'id,question,decision\n1,Why?,a\n{bad}\n2,Why?,a\n3,"Why, then?",b\n')
    assert [(node.id, node.line) for _, node in case.decisions()] == [("1", 2), ("2", 4), ("3", 5)]
    assert [(problem.line, cause in problem.message) for problem in case.problems] == [(3, True)]


def test_two_stray_quotes_do_not_swallow_the_rows_between_them():
    case = opened('id,question,decision\n1,"Open,a\n2,Why?,a\n3,"Late,b\n')
    assert [node.id for _, node in case.decisions()] == ["1", "2", "3"]
    assert [(problem.line, problem.harmless) for problem in case.problems] == [(2, False), (4, False)]


def test_rows_without_ids_are_numbered():
    case = opened("Question,Decision,Desk\nWhy?,a,north\n")
    assert case.find("row 1")[1].inputs == {"Desk": "north"}
    assert "`row 1` and on" in case.problems[0].message


def test_values_that_differ_by_a_slip_are_pointed_out():
    case = opened("question,id,graph,decision\n?,1,run,yes\n?,2,run,no\n?,3,Run,yes.\n")
    assert [(p.line, p.message.split(", which")[0]) for p in case.problems] == [
        (4, "'decision' has 'yes', 'yes.'"),
        (4, "'graph' has 'run', 'Run'"),
    ]


def test_dates_that_contradict_each_other_settle_nothing():
    case = opened("id,decision,date\n1,a,25/03/2026\n2,a,03/25/2026\n3,a,03/04/2026\n")
    assert case.find("3")[1].timestamp is None
    assert [(p.line, p.message.code) for p in case.problems] == [
        (1, "table_without_questions"),
        (4, "table_times_unknown"),
    ]


def test_only_the_times_of_the_same_file_settle_a_date():
    case = open_files(
        {
            "a.csv": "id,decision,date,rationale\n1,a,03/04/2026,25/03/2026\n",
            "b.csv": "id,decision,date\n2,a,25/03/2026\n",
        }
    )
    assert case.find("1")[1].timestamp is None


@pytest.mark.parametrize("reader", [name for name in TEXTS if name != "snapshot"])
def test_the_export_of_any_format_opens_with_the_same_decisions(reader):
    case = open_files({"log": TEXTS[reader]})
    assert decisions(opened(decisions_as_csv(case), strict=True)) == decisions(case)


@given(*[st.text(st.characters(codec="utf-8"), min_size=1) | st.text("=+-@' \t\r\n\",a", min_size=1)] * 3)
def test_any_text_comes_back_from_the_export(name, question, answer):
    case = case_of(record(name, answer, question=question, answer_set=[answer], inputs={name: question}))
    again = opened(decisions_as_csv(case))
    assert [n.record.as_json() for _, n in again.decisions()] == [
        n.record.as_json() | {"graph_id": "log"} for _, n in case.decisions()
    ]
    assert summarise(again).warnings == []


def test_further_keys_come_back_from_the_export_with_their_types():
    further = {"amount": 900, "share": 0.5, "late": True, "code": "007", "price": "$1.50", "seen": {"a": [1]}}
    further |= {"day": "25/03/2026", "time": "12:00", "width": "1.50"}
    assert opened(decisions_as_csv(case_of(record("a", **further)))).find("a")[1].record.extra == further


@pytest.mark.parametrize("to", ["csv", "parquet"])
def test_a_failed_call_is_still_in_an_export(to):
    case = case_of(record("a", None, inputs={"n": 1}, consumed_fields=["n"]), record("007", "b"))
    again = opened(b"".join(EXPORTS[to].write(case)), strict=True)
    assert [(n.id, n.choice, n.inputs) for _, n in again.decisions()] == [
        ("a", None, {"n": 1}),
        ("007", "b", None),
    ]


def test_state_hashes_hold_in_the_export_and_show_an_edit():
    data = decisions_as_csv(case_of(*DIAMOND))
    assert verify_chain(opened(data)).verdict == "self_consistent"
    assert verify_chain(opened(data.replace(b'",c,judge', b'",a,judge'))).broken_at == "tone"


@pytest.mark.parametrize(
    ("answer", "was", "now"),
    [
        (1, b"", b""),
        ("true", b",true,judge", b",TRUE,judge"),
        ("007", b",007,", b",7,"),
        ("true", b",true,judge", b",WAHR,judge"),
        ("é", "é".encode(), "é".encode("mac-roman")),
    ],
)
def test_a_retyped_cell_is_not_called_tampering(answer, was, now):
    case = opened(decisions_as_csv(case_of(record("a", answer, answer_set=None))).replace(was, now))
    assert verify_chain(case).verdict == "no_chain"
    assert "proves nothing" in case.problems[0].message


def test_the_recorders_chain_is_not_vouched_for(tmp_path):
    case = opened(decisions_as_csv(open_files({"log": as_lines(recorded_lines(tmp_path / "log"))})))
    assert (case.census.chained, verify_chain(case).findings) == (0, [])
    assert "chain cannot be checked" in case.problems[0].message


WORKBOOK = zipped({"[Content_Types].xml": "<Types/>", "xl/workbook.xml": "<workbook/>"})


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (WORKBOOK, "cannot be read"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "If it has a password"),
        ("text;category\nLost card;cards\n", "table with the columns: text, category"),
        ("id,question,decision\n", "no row with a decision"),
    ],
    ids=["xlsx", "xls", "other table", "header alone"],
)
def test_what_is_not_a_decision_table_is_named(content, said):
    with pytest.raises(InputError, match=f"(?s)table.csv.*{said}"):
        opened(content)


def test_a_workbook_in_a_zip_is_one_stray_file():
    case = open_files({"a.zip": zipped({"book.xlsx": WORKBOOK, "table.csv": saved(TABLE)})}, strict=True)
    assert [problem.file for problem in case.problems] == ["a.zip/book.xlsx"]


def test_the_table_in_the_manual_opens():
    text = (ROOT / "docs/formats.md").read_text().split("```csv\n")[1].split("```")[0]
    assert explain(opened(text, strict=True), "refund").why == ["risk"]
