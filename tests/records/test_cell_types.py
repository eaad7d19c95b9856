"""A column is typed by all its cells, and a cell that does not fit stays text and is named."""

import io
import uuid
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import explorer
from explorer.export.exports import EXPORTS
from explorer.inputs.cell_types import number_in
from tests.builders.records import open_files
from tests.builders.tables import sheet_of, table

WIDE = ["0.12345678901234567890123", "0.12345678901234567890124"]


def column_of(cells, delimiter=","):
    lines = [f"x{delimiter}c", *(f'"{cell}"{delimiter}yes' for cell in cells)]
    return table("\n".join(lines) + "\n", choice="c")


def values(case, name="x"):
    codes, distinct = next(iter(case.graphs.values())).columnar.named(name)
    return [distinct[code] for code in codes]


def parquet(**columns):
    pq.write_table(pa.table(columns), written := io.BytesIO())
    return written.getvalue()


@pytest.mark.parametrize(
    ("cells", "meant", "line"),
    [
        (["true", "n/a", "FALSE"], [True, "n/a", False], 3),
        (["900", "100", "050"], [900, 100, "050"], 4),
        (["9,500", "7,5", "1,200"], [9500, "7,5", 1200], 3),
        (["n/a", "n/a", "-", "4"], ["n/a", "n/a", "-", 4], 2),
        (["12", "12e3", "7"], [12, "12e3", 7], 3),
        (["[1]", "none", "[]"], [[1], "none", []], 3),
        (["2026-03-04", "2026-13-45"], [datetime(2026, 3, 4, tzinfo=UTC), "2026-13-45"], 3),
        (["soon", "2026-03-04"], ["soon", datetime(2026, 3, 4, tzinfo=UTC)], 2),
    ],
)
def test_an_odd_cell_stays_text_and_is_named(cells, meant, line):
    case = column_of(cells)
    assert values(case) == meant
    (named,) = (problem for problem in case.problems if problem.message.code.startswith("table_no_"))
    assert f"{cells[line - 2]!r} on line {line}" in named.message
    assert (named.line, named.harmless) == (line, True)


@pytest.mark.parametrize(
    "cells",
    [["02134", "90210", "10001"], ["01", "02", "11", "12", "10"], ["007", "08", "9"], ["a", "b", "3"]],
)
def test_codes_are_text(cells):
    case = column_of(cells)
    assert (values(case), case.problems) == (cells, ())


@pytest.mark.parametrize(
    ("delimiter", "others", "cell", "meant", "code"),
    [
        (";", ["900"], "2,500", "2,500", "table_no_number"),
        (";", ["900"], "2.500", 2500, "table_read_as_thousands"),
        (";", ["900", "7,5"], "2,500", 2.5, None),
        (";", ["900", "7.5"], "2,500", 2500, None),
        (",", ["900"], "2,500", 2500, "table_read_as_thousands"),
        (",", ["900"], "2.500", 2.5, None),
        (",", ["1.200,50"], "2.500", 2500, None),
    ],
)
def test_a_late_cell_is_read_as_an_early_one_is(delimiter, others, cell, meant, code):
    for cells, place in (([*others * 400, cell], -1), ([cell, *others * 400], 0)):
        case = column_of(cells, delimiter)
        assert values(case)[place] == meant
        assert [problem.message.code for problem in case.problems] == ([code] if code else [])


def test_one_slip_does_not_change_another_column():
    case = table('x,y,c\n"9,500","7,5",a\n"1,200",3,b\n', choice="c")
    assert (values(case), values(case, "y")) == ([9500, 1200], [7.5, 3])


def test_text_in_a_sheet_does_not_change_its_numbers():
    case = table(sheet_of([["x", "c"], [1.234, "a"], ["7,5", "a"], ["8,5", "a"], [2, "a"]]), choice="c")
    assert values(case) == [1.234, "7,5", "8,5", 2]


def test_one_date_in_the_other_order_leaves_the_rest_dates():
    read = values(column_of([*(f"{day}/03/2026" for day in range(20, 29)), "03/04/2026", "03/25/2026"]))
    assert read[-2] == datetime(2026, 4, 3, tzinfo=UTC)


def test_dates_that_nothing_settles_are_named():
    case = column_of(["03/04/2026"])
    assert (values(case), case.problems[0].message.code) == (["03/04/2026"], "table_dates_open")


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.text("0123.,- $e\u00a0", min_size=1, max_size=7).map(str.strip), min_size=1, max_size=6))
def test_among_numbers_every_cell_that_stays_text_is_counted(cells):
    case = column_of([*cells, *["12"] * 6, "7", "1000"])
    read = values(case)
    counted = sum(p.message.values["number"] for p in case.problems if p.message.code == "table_no_number")
    assert read[-1] == 1000
    assert counted == sum(type(value) is str for value in read)
    for cell, value in zip(cells, read, strict=False):
        assert value in (cell or None, number_in(cell, "."), number_in(cell, ","))


def test_long_numbers_keep_their_digits():
    long = [12345678901234567890, 12345678901234567891]
    assert values(column_of([*long, "1.5"])) == [*long, 1.5]
    read = values(column_of([*WIDE, "0.30000000000000004"]))
    assert read == [*map(Decimal, WIDE), 0.30000000000000004]
    assert type(read[-1]) is float


ID = uuid.UUID(int=7)


@pytest.mark.parametrize(
    ("cells", "meant"),
    [
        (pa.array([ID.bytes, None], pa.uuid()), [str(ID), None]),
        (pa.array([b"yes", None]), ["yes", None]),
        (pa.array([b"yes", b"\xff\x00"]), ["yes", "ff00"]),
        (pa.array([b"yes", b"no"]).dictionary_encode(), ["yes", "no"]),
        (pa.array(["yes", None], pa.string_view()), ["yes", None]),
        (pa.array(['{"a": 1}', None], pa.json_()), [{"a": 1}, None]),
        (pa.array([0.7, None], pa.float32()), [0.7, None]),
        (pa.array([0.7, None], pa.float32()).cast(pa.float16()), [0.7, None]),
        (pa.array(map(Decimal, WIDE), pa.decimal128(38, 30)), list(map(Decimal, WIDE))),
        (pa.array([Decimal("0.10"), Decimal(2)], pa.decimal256(50, 2)), [0.1, 2]),
        (pa.array([2**64 - 1, 2**64 - 2], pa.uint64()), [2**64 - 1, 2**64 - 2]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_the_types_of_parquet(cells, meant, run, tmp_path):
    (path := tmp_path / "t").write_bytes(parquet(x=cells, c=["a", "b"]))
    assert values(explorer.load(path, columns={"choice": "c"})) == meant
    assert run("summary", path).status == 2
    assert run("checkpoint", path, "--columns", "choice=c", "-o", tmp_path / "kept").status == 0
    for role in ("id", "agent"):
        assert len(list(explorer.load(path, columns={"choice": "c", role: "x"}).decisions())) == 2


def test_a_choice_in_bytes_is_text():
    case = table(parquet(id=pa.array([ID.bytes], pa.uuid()), c=[b"yes"]), choice="c", id="id")
    assert [(node.id, node.choice) for _, node in case.decisions()] == [(str(ID), "yes")]


def test_long_numbers_reach_every_output(run, tmp_path):
    long = 10**30 + 1
    rows = [f"{long},{WIDE[0]},a", f"{long},{WIDE[0]},b", f"{long},{WIDE[1]},c", f"{long + 1},{WIDE[0]},d"]
    (path := tmp_path / "t.csv").write_text("\n".join(["n,share,c", *rows, ""]))
    opened = (path, "--columns", "choice=c")
    (group,) = run("alike", *opened, "--json").json["groups"]
    assert (group["values"], group["decisions"]) == ({"n": long, "share": WIDE[0]}, ["row 1", "row 2"])
    banded = run("rates", *opened, "--by", "share", "--band", "1", "--choice", "a", "--json").json
    assert [group["value"] for group in banded["groups"]] == ["0 to under 1"]
    assert run("report", *opened, "-o", tmp_path / "report.html").status == 0
    case = explorer.load(path, columns={"choice": "c"})
    assert run("export", *opened, "--to", "prov-json", "-o", tmp_path / "prov.json").status == 0
    for to in ("jsonl", "csv", "parquet"):
        _, first = next(iter(open_files({"e": b"".join(EXPORTS[to].write(case))}).decisions()))
        assert first.inputs == {"n": long, "share": WIDE[0]}
