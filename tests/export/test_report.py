import re

import jsonschema
import pytest

from explorer import load
from explorer.review.entries import Judgement, Note
from explorer.workspace.database import Workspace
from explorer.workspace.reviews import SourceReview
from schemas.generate import generate
from tests.builders.records import DIAMOND, jsonl, record, write_files
from tests.builders.reports import data_of
from tests.conftest import DEMOS

HOSTILE = "</script><img src=x onerror=alert(1)>{{ 7*7 }}\r\n<!--"
JUDGE = ("--provider", "judge=tests.export.test_report:judge")


def judge(question, answers, state, seed):
    return "c" if seed == 3 else next(row["decision"] for row in DIAMOND if row["question"] == question)


@pytest.fixture
def log(tmp_path):
    return write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl"


@pytest.fixture
def report(run, home, log, tmp_path):
    ledger = SourceReview(Workspace(home), load(log))
    ledger.append("Ana", Judgement("log", "verdict", "flag", "Ask the desk"))
    ledger.append("Ana", Note("log", "risk", HOSTILE))
    run("checkpoint", log, "-o", tmp_path / "kept.json")
    words = ("--seed-offset", 1, "--review", "--checkpoint", tmp_path / "kept.json", *JUDGE)
    assert run("report", log, "-o", tmp_path / "report.html", *words).status == 0
    return tmp_path / "report.html"


def test_a_report_has_its_inputs_settings_findings_pictures_and_notes(report, log):
    page = report.read_text()
    shown = page.split("<script")[0]
    for text in (
        load(log).files[0].sha256,
        "Matches the checkpoint",
        "seed offset +1",
        "seed flip",
        "Ask the desk",
    ):
        assert text in shown
    assert re.findall(r"<g class[^>]*><title>(\w+)", shown) == ["intake", "risk", "cover", "verdict"]
    jsonschema.validate(data_of(page), generate()["report.schema.json"])


def test_text_from_files_and_notes_stays_text_and_nothing_is_fetched(run, report, tmp_path):
    rows = jsonl(record(HOSTILE, HOSTILE, question=HOSTILE, graph_id=HOSTILE, provider=HOSTILE))
    hostile = write_files(tmp_path, {"<b>.jsonl": rows}) / "<b>.jsonl"
    run("report", hostile, "-o", tmp_path / "hostile.html")
    for page in (report.read_text(), (tmp_path / "hostile.html").read_text()):
        assert (page.count("<script"), page.count("</script"), "&lt;img" in page) == (1, 1, True)
        assert not re.search(r"<img|<!--|<link|https?:|@import", page)
    assert run("recheck", tmp_path / "hostile.html", hostile).status == 0


def test_recheck_passes_on_the_originals_under_any_name_and_needs_no_workspace(run, report, log, monkeypatch):
    monkeypatch.setenv("EXPLORER_HOME", str(log.parent / "elsewhere"))
    report.write_bytes(report.read_bytes().replace(b"\n", b"\r\n"))
    result = run("recheck", report, log.rename(log.with_name("sent.txt")), *JUDGE, "--json")
    assert (result.status, result.json["differences"], result.json["not_rechecked"]) == (0, [], [])


def test_recheck_names_an_edited_input_and_what_follows_from_it(run, report, log):
    log.write_text(log.read_text().replace("crushed", "intact"))
    result = run("recheck", report, log, *JUDGE, "--json")
    subjects = {difference["subject"] for difference in result.json["differences"]}
    assert (result.status, {"log.jsonl", "verification.verdict"} <= subjects) == (1, True)


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("Integrity: Matches the checkpoint", "Integrity: Perfect", "page"),
        ("Ask the desk", "All is well", "review"),
        ('"number":3,"state":"protected"', '"number":0,"state":"protected"', "result"),
        (
            '"decision_agreed":true,"hash_changed":false',
            '"decision_agreed":true,"hash_changed":true',
            "replay",
        ),
        ('"record","tone"', '"record","tune"', "checkpoint"),
    ],
)
def test_recheck_catches_an_edited_report(run, report, log, old, new, kind):
    assert old in report.read_text()
    report.write_text(report.read_text().replace(old, new))
    result = run("recheck", report, log, *JUDGE, "--json")
    assert (result.status, kind in {difference["kind"] for difference in result.json["differences"]}) == (
        1,
        True,
    )


def test_a_missing_provider_is_named_and_a_changed_one_is_a_difference(run, report, log):
    without = run("recheck", report, log, "--json")
    assert (without.status, "judge" in without.json["not_rechecked"][0]) == (3, True)
    assert run("recheck", report, log, "--provider", "judge=explorer:sampled_fake").status == 1


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda page: page[:-200], "cut off"),
        (lambda page: page.replace('"schema_version":3', '"schema_version":4', 1), "Upgrade"),
        (lambda page: page.replace('"seed_offset":1', '"seed_offset":"os:system"'), "$.seed_offset"),
    ],
)
def test_a_bad_report_is_refused_clearly(run, report, log, damage, said):
    report.write_text(damage(report.read_text()))
    result = run("recheck", report, log)
    assert (result.status, "report.html" in result.err, said in result.err) == (2, True, True)


def test_a_report_of_a_folder_rechecks_and_keeps_no_state(run, home, tmp_path):
    assert run("report", DEMOS / "refunds", "-o", tmp_path / "r.html", "--seed-offset", 1).status == 0
    assert run("recheck", tmp_path / "r.html", DEMOS / "refunds").status == 0
    assert run("recheck", tmp_path / "r.html", DEMOS / "refunds" / "refunds.jsonl").status == 1
    assert list(home.iterdir()) == []
