"""A checkpoint of a table covers every cell of every sheet."""

import pandas as pd
import pytest

from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from tests.builders.tables import sheet_of, table


def book(changes=None, added=(), merged=("A3:A4",), hidden=(4,), formats=None, **sheets):
    rows = [
        ["Claims of March"],
        ["Ward", "Amount", "Twice", "Verdict"],
        ["East", 0.1, "=B3*2", "Grant"],
        [None, 20, "#N/A", "Refuse"],
        ["West", 5, 10, "Grant"],
        *added,
        ["Total", 25.1, None, 3],
        ["* Appeals are left out"],
    ]
    for (row, column), value in (changes or {}).items():
        rows[row][column] = value
    data = sheet_of(rows, merged, hidden, formats, **(sheets or {"Notes": [["checked"]]}))
    return table(data, choice="Verdict")


def since(before, now):
    result = examine(now, take_checkpoint(before))[0]
    return result.verdict, [finding for finding in result.findings if finding.kind != "reading_problem"]


EDITS = {
    "title": {"changes": {(0, 0): "Claims of April"}},
    "heading": {"changes": {(1, 1): "Paid"}},
    "sixteenth digit": {"changes": {(2, 1): 0.1000000000000001}},
    "formula": {"changes": {(2, 2): "=B3*3"}},
    "hidden row": {"changes": {(3, 1): 21}},
    "error": {"changes": {(3, 2): "#REF!"}},
    "total": {"changes": {(5, 1): 99}},
    "footnote": {"changes": {(6, 0): "* Nothing is left out"}},
    "merging": {"merged": ()},
    "leading zeros": {"formats": {"B": "000"}},
    "other sheet": {"Notes": [["unchecked"]]},
    "name of a sheet": {"Remarks": [["checked"]]},
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_anywhere_in_a_workbook_is_a_break(edit):
    verdict, findings = since(book(), book(**EDITS[edit]))
    assert (verdict, findings[0].kind) == ("broken", "altered")


def test_a_table_grows_above_its_totals():
    verdict, findings = since(book(), book(added=[["West", 0, 0, "Grant"]]))
    assert (verdict, [(f.kind, f.subject) for f in findings]) == ("matches_checkpoint", [("growth", "row 4")])


def test_a_formula_is_the_same_where_its_row_has_moved():
    def with_rows(number):
        rows = [
            ["Amount", "Verdict"],
            *([n, "Grant"] for n in range(number)),
            ["Total", f"=$A$2+C{number + 2}"],
        ]
        return table(sheet_of(rows), choice="Verdict")

    assert since(with_rows(2), with_rows(3))[0] == "matches_checkpoint"


def test_what_is_not_compared_is_not_called_spacing():
    verdict, (finding,) = since(book(), book(hidden=()))
    assert (verdict, finding.message.code) == ("matches_checkpoint", "table_cells_same")


CSV = 'March\nWard,Amount,Verdict\nEast,1,Grant\nEast,2,Grant,too long\n"Open,3\nWest,4,\nTotal,10,2\n'


@pytest.mark.parametrize("word", ["March", "Amount", "too long", "Open", "4", "10"])
def test_an_edit_anywhere_in_a_csv_file_is_a_break(word):
    before, now = (table(text, choice="Verdict") for text in (CSV, CSV.replace(word, "77")))
    assert since(before, now)[0] == "broken"


def test_the_index_of_a_data_frame_is_covered():
    before, now = (
        table(pd.DataFrame({"x": 1, "Verdict": "Grant"}, [name]).to_parquet(), choice="Verdict")
        for name in "ab"
    )
    assert since(before, now)[0] == "broken"
