"""The coverage statement says what can be found out, and never looks like the answer."""

import re

import pytest

from explorer import load
from explorer.integrity.checkpoint import take_checkpoint
from tests.builders.records import write_files
from tests.builders.reports import data_of
from tests.conftest import DEMOS
from tests.ui.driver import Visitor

TABLE = "id,question,decision\na,Pay?,approve\nb,Pay?,deny\n"
TOPIC = "Whether the record was altered"


@pytest.fixture
def table(tmp_path):
    return write_files(tmp_path, {"log.csv": TABLE}) / "log.csv"


def test_summary_puts_no_yes_or_no_beside_a_question(run, table):
    assert f"{TOPIC}: cannot be answered" in run("summary", table).out
    out = run("summary", DEMOS / "loan" / "monday.jsonl").out
    assert f"{TOPIC}: can be answered in part" in out and "Why a decision was made: can be answered\n" in out
    assert not re.search(r"(?im)^\s*(yes|no)  |\?", out)
    assert run("summary", table, "--json").json["coverage"]["integrity"]["available"] is False


@pytest.mark.parametrize(
    ("added", "extent"), [("", "Can be answered"), ("c,Pay?,deny\n", "Can be answered in part")]
)
def test_a_report_knows_of_its_checkpoint(run, table, tmp_path, added, extent):
    kept, report = tmp_path / "kept.json", tmp_path / "report.html"
    run("checkpoint", table, "-o", kept)
    table.write_text(TABLE + added)
    run("report", table, "-o", report, "--checkpoint", kept)
    page = report.read_text()
    assert "Matches the checkpoint" in page and "leaves no trace" not in page
    assert f'{TOPIC}</td><td class="short">{extent}</td><td>A checkpoint of' in page
    assert not re.search("[✓✕]", page)
    assert data_of(page)["results"]["coverage"]["integrity"]["available"]
    assert run("recheck", report, table).status == 0


def test_the_open_page_knows_of_the_kept_checkpoint(table):
    app = Visitor()
    app.visit()
    app.upload({"log.csv": TABLE})
    app.sees(f"{TOPIC}○ Cannot be answered")
    app.go("Audit")
    app.upload({"kept.json": take_checkpoint(load(table)).as_bytes()})
    app.go("Open")
    app.sees(f"{TOPIC}● Can be answeredA checkpoint of")
