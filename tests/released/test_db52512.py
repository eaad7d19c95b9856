"""What commit db52512 wrote still opens whole, and its commands still give the same JSON.

That commit wrote everything in `db52512/`, from invented content. Nothing there may ever be made again.
"""

import json
import re
import shutil
from pathlib import Path

import pytest

from explorer import load, sampled_fake, summarise, verify_chain
from explorer.migration import open_workspace
from explorer.model import Ref, tombstoned
from explorer.providers.registry import registered_providers
from explorer.review.entries import Note
from explorer.review.overlay import with_review
from explorer.server.library import Library
from explorer.times import parse_time
from explorer.uses.review import open_review
from explorer.workspace.reviews import SourceReview
from tests.builders.exports import as_jsonl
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
    return open_workspace(Path("workspace").absolute())


LATER_COMMANDS = (
    "sources",
    "ablate",
    "runs",
    "rates",
    "alike",
    "sample",
    "review",
    "uploads",
    "effects",
    "changes",
    "gate",
)
CORRECTED = {
    "explain case --node trace:t": ("impact",),
    "explain case/otlp.json --node 00000000000000a5": ("where",),
    "state-at case --at 2026-03-03 --since 2026-03-01 --review": ("snapshot", "changes"),
    "audit case": ("findings", "not_checked"),
    "summary case": ("coverage",),
    "summary export.jsonl": ("coverage",),
    "audit export.jsonl": ("findings", "not_checked"),
    "report case -o new.html": ("audit_findings",),
    "verify export.jsonl": ("checked", "not_covered"),
}
"""Keys whose values were wrong: a reviewer's snapshot as the file's, a finding that seeds explain, an
export without its own hash, and a decision without the action that it committed. Statements of coverage have
grown, and a trace now has a `where`."""


def with_typed_rows(released):
    """A row of `table.csv` had no type. It is now a decision, as under a reviewer's columns."""
    for before, after in (
        (rb'("graph": "table", "type": )null', rb'\1"decision"'),
        (rb"(?m)^(1,table,\d,)", rb"\1decision"),
        (rb'( +)("dx:origin": "recorded",\s+"dx:question": "Refund\?")', rb'\1"dx:type": "decision",\n\1\2'),
    ):
        released = re.sub(before, after, released)
    return released


def as_far_as(released, now):
    """Today's output without the keys that were added since."""
    if isinstance(released, dict) and isinstance(now, dict):
        return {key: as_far_as(released[key], value) for key, value in now.items() if key in released}
    if isinstance(released, list) and isinstance(now, list) and len(released) == len(now):
        return list(map(as_far_as, released, now))
    return now


@pytest.mark.parametrize(
    "released",
    [each for each in COMMANDS if "recheck" not in each["command"]],
    ids=lambda released: released["command"],
)
def test_a_command_gives_the_same_json(run, released):
    result = run(*released["command"].split(), "--json")
    given = as_far_as(released["json"], result.json)
    for key in CORRECTED.get(released["command"], ()):
        assert given[key] != released["json"][key]
        assert released["json"][key] is None or type(given[key]) is type(released["json"][key])
        given[key] = released["json"][key]
    expected = json.dumps(released["json"])
    if released["command"] == "decisions case":
        expected = with_typed_rows(expected.encode()).decode()
    assert (result.status, json.dumps(given)) == (released["status"], expected)


def test_every_command_is_among_them(run):
    commands = set(re.findall(r"^    ([a-z-]+)", run("--help").out, re.MULTILINE))
    assert commands - {released["command"].split()[0] for released in COMMANDS} == {"serve", *LATER_COMMANDS}


@pytest.mark.parametrize(("to", "name"), [("csv", "export.csv"), ("prov-json", "export.prov.json")])
def test_an_export_is_written_to_the_same_bytes(run, to, name):
    assert run("export", "case", "--to", to, "-o", "new").status == 0
    assert Path("new").read_bytes() == with_typed_rows(Path(name).read_bytes())


def test_an_export_opens_whole_and_a_new_one_has_all_its_keys():
    def lines(data):
        """Without the header and the seal, and with each file under its first name."""
        return list(map(json.loads, data.replace(b"export.jsonl/", b"").splitlines()[1:-1]))

    case, released = load("export.jsonl"), lines(Path("export.jsonl").read_bytes())
    assert not case.problems[len(load("case").problems) :]
    assert as_far_as(released, lines(as_jsonl(case))) == released
    for line in released:
        if line.get("file") == "case/table.csv":
            # A row of a plain table is no longer a record.
            row = line.pop("record")
            cells = {"id": row["node_id"], "question": row["question"], "decision": row["decision"]}
            line |= {"type": "decision", "raw": json.dumps(cells, separators=(",", ":"))}
    assert as_far_as(released, lines(as_jsonl(load("case")))) == released


def test_uploads_and_their_ledger_open_whole_and_the_ledger_goes_on(workspace):
    library = Library(workspace)
    assert library.open(DATED).case.snapshots[0].taken_at == parse_time("2026-03-01T08:00Z")
    case = library.open(UPLOAD).case
    assert summarise(case) == summarise(load("case"))
    ledger = SourceReview(workspace, case)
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
    (entry,) = open_review(workspace, case, "workspace").read().entries
    assert case.node(entry.ref).choice == "escalate"


def test_the_config_file_opens():
    providers = registered_providers(config="config.toml")
    assert providers["judge"] is sampled_fake
    assert (providers["served"].model, providers["local"].model) == ("small", "models/small")


def test_its_report_is_rechecked_without_the_later_checks(run):
    result = run("recheck", "report.html", "case", "--json")
    assert "Checks that the report did not run" in result.json["not_rechecked"][0]
    # That release found two answers inconsistent which their seeds explain.
    assert {difference["subject"] for difference in result.json["differences"]} == {"audit.findings"}
    assert "inconsistent_decisions" in result.out


@pytest.mark.parametrize(
    ("report", "path", "subject"),
    [
        ("rehashed.html", "case", "verification.findings"),
        ("export.csv.html", "export.csv", "verification.verdict"),
    ],
)
def test_what_is_now_worked_out_otherwise_is_a_difference_with_both_values(run, report, path, subject):
    result = run(
        "recheck", f"corrected/{report}", f"corrected/{path}", "--provider=model=builtins:abs", "--json"
    )
    messages = {difference["subject"]: difference["message"] for difference in result.json["differences"]}
    assert result.status == 1
    assert re.match(r"The report, of version 0\.1\.0, has .+\. Version .+ gives .+", messages[subject])


def test_its_checkpoint_names_the_first_of_the_rehashed_records():
    result = verify_chain(load("corrected/case"), "corrected/checkpoint.json")
    assert [(each.node, each.altered) for each in result.affected] == [("risk", True), ("refund", False)]


def test_its_export_of_a_chained_log_vouches_for_no_chain_and_its_tables_keep_their_apostrophes():
    assert verify_chain(load("corrected/export.jsonl")).wording[0] == "Not verified"
    assert load("corrected/apostrophe.csv").find("a")[1].question == "Say;'=1"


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
