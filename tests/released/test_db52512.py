"""What commit db52512 wrote still opens whole, and its commands still give the same JSON.

That commit wrote everything in `db52512/`, from invented content. Nothing there may ever be made again.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from explorer import load, sampled_fake, summarise, verify_chain
from explorer.formats.exported_case import case_as_jsonl
from explorer.model import Ref, Rule, finding_about, tombstoned
from explorer.providers.registry import registered_providers
from explorer.review.entries import Note
from explorer.review.overlay import ref_of, with_review
from explorer.rules import audit
from explorer.times import parse_time
from explorer.workspace.ledger import Ledger
from explorer.workspace.library import Library
from explorer.workspace.store import Workspace
from tests.builders.records import hashed, record

RELEASED = Path(__file__).parent / "db52512"
COMMANDS = [json.loads(line) for line in (RELEASED / "commands.jsonl").read_bytes().splitlines()]
UPLOAD, DATED = "c4d49a17393336778c9c", "46dc019e075844fbb581"
ENCODINGS = {name: name for name in ("utf-16-be", "cp1252")} | {"utf-16": "utf-16-le", "utf-32": "utf-32-le"}
ENCODINGS |= dict.fromkeys(("utf-8-sig", "crlf", "mixed", "hole", "cut"), "utf-8")
"""By file, how its writer would append to it."""


@pytest.fixture(autouse=True)
def workspace(home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))
    monkeypatch.setenv("EXPLORER_HOME", "workspace")
    return Workspace(Path("workspace").absolute())


@pytest.mark.parametrize("released", COMMANDS, ids=lambda released: released["command"])
def test_a_command_gives_the_same_json(run, released):
    result = run(*released["command"].split(), "--json")
    # A new checkpoint's fingerprint covers the time at which it is taken.
    given = {key: value for key, value in result.json.items() if key != "fingerprint"}
    assert (result.status, json.dumps(given)) == (released["status"], json.dumps(released["json"]))


def test_every_command_is_among_them(run):
    commands = set(re.findall(r"^    ([a-z-]+)", run("--help").out, re.MULTILINE))
    assert commands - {released["command"].split()[0] for released in COMMANDS} == {"serve"}


@pytest.mark.parametrize(
    ("to", "name"), [("jsonl", "export.jsonl"), ("csv", "export.csv"), ("prov-json", "export.prov.json")]
)
def test_an_export_is_written_to_the_same_bytes(run, to, name):
    assert run("export", "case", "--to", to, "-o", "new").status == 0
    assert Path("new").read_bytes() == Path(name).read_bytes()


def test_an_export_opens_whole():
    def lines(data):
        """Without the header and the seal, and with each file under its first name."""
        return data.replace(b"export.jsonl/", b"").splitlines()[1:-1]

    case = load("export.jsonl")
    assert not case.problems[len(load("case").problems) :]
    assert lines(case_as_jsonl(case)) == lines(Path("export.jsonl").read_bytes())


def test_uploads_and_their_ledger_open_whole_and_the_ledger_goes_on(workspace):
    library = Library(workspace)
    assert library.open(DATED).case.snapshots[0].taken_at == parse_time("2026-03-01T08:00Z")
    case = library.open(UPLOAD).case
    assert summarise(case) == summarise(load("case"))
    ledger = Ledger(workspace, case)
    ledger.append("Bo", Note("monday", "risk", "Seen"))
    review = ledger.read()
    assert [entry.kind for entry in review.entries] == [
        "note",
        "flag",
        "link",
        "tombstone",
        "snapshot",
        "note",
    ]
    assert review.breaks == ()
    assert Ref("monday", "risk") in tombstoned(with_review(case, review.entries))


def test_ingested_traces_of_one_name_open_with_their_note(workspace):
    case = Library(workspace).open("workspace").case
    assert ([node.choice for _, node in case.decisions()], case.problems) == (["cancel", "escalate"], ())
    (entry,) = Ledger(workspace, case).read().entries
    assert case.node(ref_of(case, entry.act)).choice == "escalate"


def test_the_config_file_opens():
    providers = registered_providers(config="config.toml")
    assert providers["judge"] is sampled_fake
    assert (providers["served"].model, providers["local"].model) == ("small", "models/small")


def test_a_later_check_is_no_difference_in_a_report(run, monkeypatch):
    def everything(case, graph):
        return (finding_about(graph, node, "suspect", "It is suspect.") for node in graph.decisions)

    monkeypatch.setattr(audit, "RULES", (*audit.RULES, Rule({"suspect": "Suspect"}, everything)))
    assert "Suspect (case/log.jsonl, line 1)" in run("audit", "case").out
    old = run("recheck", "report.html", "case", "--json").json
    assert old["differences"] == [] and "newer than the report: Suspect" in old["not_rechecked"][0]
    run("report", "case", "-o", "new.html")
    assert "It is suspect." in Path("new.html").read_text(encoding="utf-8")
    assert run("recheck", "new.html", "case").out.startswith("0 differences.")


@pytest.mark.parametrize("name", ENCODINGS)
class TestACheckpointOfDecodedText:
    """A file whose bytes are the same is never decoded again, so each of these changes it."""

    def found(self, name, change):
        path = Path("encodings", name)
        path.write_bytes(change(path.read_bytes()))
        result = verify_chain(load(path), f"{path}.checkpoint.json")
        return result.verdict, [(f.kind, f.subject) for f in result.findings if f.kind != "reading_problem"]

    def test_a_log_that_grew_still_matches(self, name):
        line = json.dumps(hashed(*map(record, "abcd"))[-1]) + "\n"
        found = self.found(name, lambda data: data + line.encode(ENCODINGS[name]))
        # Its torn last line counted as unfinished, until a line came after it.
        assert found == ("matches_checkpoint", [("growth", "cut")] * (name == "cut") + [("growth", "d")])

    def test_an_edit_names_that_record_alone(self, name):
        was, now = (word.encode(ENCODINGS[name]) for word in ("Caf", "Kaf"))
        assert self.found(name, lambda data: data.replace(was, now)) == ("broken", [("altered", "a")])
