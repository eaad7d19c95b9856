"""The command, the page and Python give the same."""

import itertools
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import explorer
from explorer.errors import ArgumentError
from explorer.ui.widgets import markup
from tests.builders.records import DIAMOND, edge_lists, jsonl, records_of, write_files
from tests.builders.reports import data_of
from tests.ui.driver import Visitor

RULES = '[[rule]]\nid = "no-a"\nrequire = \'choice != "a"\'\n'
EXPORTS = {"jsonl": "Case as JSON Lines", "csv": "Decisions as CSV", "prov-json": "Graph as PROV-JSON"}
_numbers = itertools.count()


def timeless(content):
    return {key: value for key, value in content.items() if key not in ("made_at", "taken_at", "fingerprint")}


@settings(max_examples=6, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(edge_lists(), st.integers(0, 3), st.booleans())
def test_the_command_the_page_and_python_give_the_same(run, tmp_path, monkeypatch, graph, offset, is_torn):
    folder = tmp_path / str(next(_numbers))
    monkeypatch.setenv("EXPLORER_HOME", str(folder / "home"))
    rows = [row | {"provider": "explorer.sampled", "deterministic": False} for row in records_of(*graph)]
    text = jsonl(*rows) + ('{"node_id": "torn' if is_torn else "")
    log = write_files(folder, {"log.jsonl": text, "rules.toml": RULES}) / "log.jsonl"
    rules, case = folder / "rules.toml", explorer.load(log)

    downloads = {}
    monkeypatch.setattr(markup, "download", lambda label, data, *_, **__: downloads.update({label: data}))
    page = Visitor()
    page.open({"log.jsonl": text}, "audit")
    explorer.uses.review.as_source(True, case).keep_setting("rules", RULES.encode())
    page.visit("audit", case=page.parameters["case"], view="report")
    page.widget("Seed offset", "number_input").set_value(offset)
    page.press("Make the report")

    def by_both(use, *words, **options):
        """What the two wrote, once their JSON is seen to be the same."""
        output = folder / "output"
        printed = run(*words, log, "-o", output, "--json").json
        by_command = output.read_bytes()
        assert timeless(explorer.as_json(use(case, output, **options))) == timeless(printed)
        return by_command, output.read_bytes()

    audit = run("audit", log, "--rules", rules, "--json").json
    assert explorer.as_json(explorer.audit(case, rules)) == audit
    shown = downloads["Findings as CSV"]().decode()
    assert all(finding["message"].replace('"', '""') in shown for finding in audit["findings"])

    checkpoints = *by_both(explorer.checkpoint, "checkpoint"), downloads["Take a checkpoint"]()
    assert len({json.dumps(timeless(json.loads(data))) for data in checkpoints}) == 1
    for to, title in EXPORTS.items():
        assert len({*by_both(explorer.export_case, "export", "--to", to, to=to), downloads[title]()}) == 1

    words = "report", "--rules", rules, "--seed-offset", offset
    reports = (
        *by_both(explorer.report, *words, rules=rules, seed_offset=offset),
        downloads["Download the report"],
    )
    assert len({json.dumps(timeless(data_of(data.decode()))) for data in reports}) == 1
    (report := folder / "report.html").write_bytes(reports[-1])
    rechecked = run("recheck", report, log, "--json")
    assert (rechecked.status, rechecked.json) == (0, explorer.as_json(explorer.recheck(case, report)))


@pytest.mark.parametrize("use", [explorer.report, explorer.checkpoint, explorer.export_case])
def test_python_never_writes_over_an_input(tmp_path, use):
    log = write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl"
    with pytest.raises(ArgumentError, match="is an input"):
        use(explorer.load(log), log)
    assert log.read_text() == jsonl(*DIAMOND)


def test_an_unknown_export_names_those_that_there_are(tmp_path):
    log = write_files(tmp_path, {"log.jsonl": jsonl(*DIAMOND)}) / "log.jsonl"
    with pytest.raises(ArgumentError, match="jsonl, csv, parquet"):
        explorer.export_case(explorer.load(log), tmp_path / "out", "xml")
