"""Findings keep their ids and statuses from one version of a log to the next."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer
from tests.builders import agent_logs
from tests.builders.records import jsonl, open_files, record, write_files

RULES = """[[rule]]
id = "cap"
require = "inputs.Amount < 500"
severity = "Critical"
"""
ROWS = [f"C{n},2026-03-02 09:{n:02}:17,{900 + n if n < 8 else n},approve" for n in range(40)]


def csv(rows):
    return "\n".join(["Ref,When,Amount,Verdict", *rows, ""])


class Desk:
    def __init__(self, run, folder, name, *words):
        self.run, self.file = run, folder / name
        self.given = self.file, *words

    def statuses(self):
        findings = self.run("audit", *self.given, "--review", "--json").json["findings"]
        return {finding["id"]: finding["status"] for finding in findings}

    def settle(self, finding, status, *more):
        said = self.run(
            "review", *self.given, "--finding", finding, "--status", status, "--reviewer", "Ana", *more
        )
        assert said.status == 0, said.err


@pytest.fixture(params=["with ids", "without"])
def desk(run, tmp_path, request):
    write_files(tmp_path, {"claims.csv": csv(ROWS), "rules.toml": RULES})
    ids = ("--columns", "id=Ref") * (request.param == "with ids")
    columns = "--columns", "choice=Verdict", "--columns", "time=When", *ids
    return Desk(run, tmp_path, "claims.csv", *columns, "--rules", tmp_path / "rules.toml")


def test_a_dismissed_finding_stays_so_until_its_record_changes(desk):
    first, second, *_ = desk.statuses()
    desk.settle(first, "dismissed")
    desk.settle(second, "dismissed")
    desk.file.write_text(csv(["N1,2026-03-01 08:00:09,777,approve", *ROWS]))
    assert [name for name, status in desk.statuses().items() if status == "dismissed"] == [first, second]
    desk.file.write_text(csv([ROWS[0], ROWS[1].replace("901", "9010"), *ROWS[2:]]))
    assert list(desk.statuses().values()) == ["dismissed", *["open"] * 7]


def test_a_fixed_finding_that_comes_back_is_open_again(desk):
    first = next(iter(desk.statuses()))
    desk.settle(first, "fixed")
    assert desk.statuses()[first] == "fixed"
    desk.file.write_text(csv([ROWS[0].replace("900", "90"), *ROWS[1:]]))
    assert first not in desk.statuses()
    for rows in ([*ROWS, "N1,2026-03-03 08:00:09,7,approve"], ROWS):
        desk.file.write_text(csv(rows))
        assert desk.statuses()[first] == "open"
    assert "It was fixed by Ana, and is open again" in desk.run("audit", *desk.given, "--review").out


def test_a_group_is_settled_at_once_and_then_passes(desk):
    first, second, *_ = desk.statuses()
    assert desk.run("audit", *desk.given).out.count("It breaks the rule") == 5
    assert desk.run("audit", *desk.given, "--all").out.count("It breaks the rule") == 8
    desk.settle(first, "confirmed", "--owner", "Bo")
    desk.settle(second, "dismissed", "--and-like", "--note", "Agreed by the board")
    assert list(desk.statuses().values()) == ["confirmed", *["dismissed"] * 7]
    assert desk.run("audit", *desk.given, "--review").status == 1
    desk.settle(first, "fixed")
    result = desk.run("audit", *desk.given, "--review", "--json")
    assert (result.status, result.json["findings"][0]["owner"]) == (0, "Bo")
    assert desk.run("audit", *desk.given).status == 1
    last = desk.run("review", *desk.given, "--json").json["entries"][-1]
    desk.run("review", *desk.given, "--retract", last["id"], "--reviewer", "Ana")
    assert desk.statuses()[first] == "confirmed"


def test_only_findings_of_the_given_severity_fail(run, tmp_path):
    log = write_files(tmp_path, {"log.jsonl": jsonl(record("a", deterministic=False))}) / "log.jsonl"
    assert run("audit", log, "--json").json["findings"][0]["severity"] == "low"
    assert [run("audit", log, "--fail-on", level).status for level in ("low", "Medium", "high")] == [1, 0, 0]


def test_an_unknown_finding_is_refused(desk):
    result = desk.run("review", *desk.given, "--finding", "abc", "--status", "fixed", "--reviewer", "Ana")
    assert (result.status, "no finding 'abc'" in result.err) == (2, True)


def _session(name, *commands):
    calls = (
        agent_logs.claude_call(f"{name}-{n}", "Bash", {"command": each}, "ok")
        for n, each in enumerate(commands)
    )
    turns = [("user", f"Tidy {name}."), *(turn for call in calls for turn in call)]
    return agent_logs.claude_lines(turns, session=name)


def test_a_status_follows_a_session_as_it_goes_on_and_when_it_is_opened_alone(run, tmp_path):
    whole = _session("s1", "git reset --hard", "git push --force")
    files = {"s1.jsonl": agent_logs.lines(whole[:2]), "s2.jsonl": agent_logs.lines(_session("s2", "ls"))}
    write_files(tmp_path / "logs", files)
    folder, alone = Desk(run, tmp_path, "logs"), Desk(run, tmp_path, "logs/s1.jsonl")
    (first,) = folder.statuses()
    folder.settle(first, "fixed", "--note", "Restored")
    alone.file.write_text(agent_logs.lines(whole))
    for desk in (folder, alone):
        statuses = desk.statuses()
        assert (statuses.pop(first), list(statuses.values())) == ("fixed", ["open"])
    assert "Restored" not in json.dumps(run("review", tmp_path / "logs/s2.jsonl", "--json").json)


@given(st.lists(st.sampled_from("az"), min_size=1, max_size=8), st.integers(1, 8))
def test_ids_differ_and_last_as_a_log_grows_and_is_renamed(answers, cut):
    rows = [record(f"n{n}", answer, deterministic=False) for n, answer in enumerate(answers)]
    early, late = (
        [finding.id for finding in explorer.audit(open_files({name: jsonl(*part)})).findings]
        for name, part in (("monday.jsonl", rows[:cut]), ("friday.jsonl", rows))
    )
    assert len(set(late)) == len(late) >= len(rows) and set(early) <= set(late)
