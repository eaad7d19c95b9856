"""No edit to a report passes, and no change of wording is taken for an edit."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import explorer
from explorer import statements
from explorer.export.report import Report
from explorer.export.report_page import ReportFile, render, sealed
from explorer.model import Rule, finding_about
from explorer.review.entries import Judgement, PinnedGroups, PinnedRates, SampleAct
from explorer.rules import audit
from explorer.uses.review import as_source
from tests.builders.reports import data_of, edit, places_in, with_data
from tests.conftest import DEMOS

CASE = "refunds.jsonl"
FIXTURES = [HealthCheck.function_scoped_fixture]
EDITS = st.sampled_from(["alter", "remove", "repeat"])


@pytest.fixture
def report(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = (DEMOS / "refunds" / CASE).read_text(encoding="utf-8").splitlines(keepends=True)
    (tmp_path / CASE).write_text("".join(lines[:16]) + "{torn", encoding="utf-8")
    case = explorer.load(CASE)
    review = as_source(True, case)
    graph = next(iter(case.graphs))
    review.append("Ana", Judgement(graph, "refund", "reject", "Over the limit"))
    review.append("Ana", SampleAct(explorer.sample(case, 3, 1)))
    review.append("Ana", PinnedRates("agent", case.find("refund", graph)[1].choice))
    review.append("Ana", PinnedGroups(()))
    explorer.checkpoint(case, tmp_path / "kept.json")
    rules = explorer.Rules('[[rule]]\nid = "named"\nwhen = \'id == "refund"\'\nrequire = \'agent == "x"\'\n')
    path = tmp_path / "report.html"
    explorer.report(case, path, review=True, checkpoint=tmp_path / "kept.json", rules=rules, seed_offset=1)
    assert run("recheck", path, CASE).status == 0
    return path


def status_of(run, report, page):
    edited = report.with_name("edited.html")
    edited.write_text(page, encoding="utf-8")
    return run("recheck", edited, CASE).status


@settings(max_examples=60, deadline=None, suppress_health_check=FIXTURES)
@given(st.data(), EDITS)
def test_no_edit_to_any_value_of_a_report_passes(run, report, drawn, how):
    page = report.read_text(encoding="utf-8")
    data = data_of(page)
    assert with_data(page, data) == page
    key = drawn.draw(st.sampled_from(list(data)))
    edit(data, drawn.draw(st.sampled_from([(key,), *places_in(data[key], (key,))])), how)
    assert status_of(run, report, with_data(page, data)) in (1, 2)


@settings(max_examples=80, deadline=None, suppress_health_check=FIXTURES)
@given(st.data(), EDITS)
def test_no_edit_to_a_fact_passes_under_a_new_seal(run, report, drawn, how):
    page = report.read_text(encoding="utf-8")
    data = data_of(page)
    parts = [("results", key) for key in data["results"]] + [("drift", key) for key in data["drift"]]
    parts.remove(("drift", "provider_calls"))  # How often a provider was tried is no fact about the files.
    outer, inner = part = drawn.draw(st.sampled_from(parts))
    edit(data, drawn.draw(st.sampled_from([part, *places_in(data[outer][inner], part)])), how)
    assert status_of(run, report, sealed(with_data(page, data))) != 0


@settings(max_examples=20, deadline=None, suppress_health_check=FIXTURES)
@given(st.data())
def test_no_edit_to_the_text_passes_with_or_without_a_new_seal(run, report, drawn):
    lines = report.read_text(encoding="utf-8").split("\n")
    shown = [number for number, line in enumerate(lines[:-4]) if line.strip() and "seal" not in line]
    lines[drawn.draw(st.sampled_from(shown))] += " All is well."
    page = "\n".join(lines)
    assert (status_of(run, report, page), status_of(run, report, sealed(page))) == (1, 3)


def repeat_agreeing_rows(data):
    data["drift"]["nodes"] += [row for row in data["drift"]["nodes"] if row["decision_agreed"]] * 20


def remove_a_finding(data):
    del data["results"]["audit"]["findings"][0]


@pytest.mark.parametrize("forge", [repeat_agreeing_rows, remove_a_finding])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_forgery_that_is_worded_and_sealed_anew_is_a_difference_in_any_version(run, report, forge, version):
    page = report.read_text(encoding="utf-8")
    forge(data := data_of(page))
    file = ReportFile("forged", with_data(page, data))
    forged = render(file.read(file.data, Report))
    forged = sealed(with_data(forged, data | {"schema_version": version}))
    report.write_text(forged, encoding="utf-8")
    result = run("recheck", report, CASE, "--json")
    subjects = {difference["subject"] for difference in result.json["differences"]}
    assert result.status == 1 and subjects & {"drift.nodes", "audit.findings"}


def test_a_report_stores_no_sentence_of_ours(report):
    stored = str(data_of(report.read_text(encoding="utf-8")))
    openings = {wording.split("{")[0] for wording in statements.catalogue().values()}
    assert [words for words in openings if len(words) > 25 and words in stored] == []


def test_other_wording_is_no_edit(run, report, monkeypatch):
    reworded = statements.catalogue() | {"rule_broken": "The rule {rule!r} is broken: {demand}"}
    monkeypatch.setattr(statements, "catalogue", lambda: reworded)
    monkeypatch.setattr(statements, "_pieces", statements._pieces.__wrapped__)
    result = run("recheck", report, CASE, "--json")
    assert (result.status, result.json["differences"]) == (3, [])
    assert "words its data otherwise" in result.json["not_rechecked"][0]


def test_a_check_that_the_report_did_not_run_is_listed_apart(run, report, monkeypatch):
    def everything(case, graph):
        message = statements.stated("quoted", text="It is suspect.")
        return (finding_about(graph, node, "suspect", message) for node in graph.decisions)

    monkeypatch.setattr(audit, "RULES", (*audit.RULES, Rule({"suspect": "Suspect"}, everything)))
    result = run("recheck", report, CASE, "--json")
    assert (result.status, result.json["differences"]) == (3, [])
    assert result.json["not_rechecked"] == ["Checks that the report did not run: Suspect. See `audit`."]


def test_a_report_holds_none_of_the_values_that_its_replay_read(report):
    rows = data_of(report.read_text(encoding="utf-8"))["drift"]["nodes"]
    assert rows and not any(row["state"] for row in rows)
