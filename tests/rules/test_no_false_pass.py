"""A rule that passes was checked."""

import json

import pytest

from explorer import audit
from tests.builders.conversations import calls, says, user
from tests.builders.exports import as_jsonl
from tests.builders.records import jsonl, open_files, record
from tests.builders.tables import table
from .test_own_rules import chat, rules, tally

CLAIMS = b"""Verdict,Paid,Claimed,Code,Ref,a-b,Inspection type
approve,900,1000,900,x1027077,1,full
deny,400,1000,17,x2,,
"""
HELD, BROKEN, UNCHECKED = (1, 0, 0), (1, 1, 0), (1, 0, 1)


def of_inputs(require, **inputs):
    written = record("a", inputs=inputs, consumed_fields=list(inputs))
    return tally(open_files({"log.jsonl": jsonl(written)}), require=require)


@pytest.mark.parametrize(
    ("require", "expected"),
    [
        ("inputs.Paid / inputs.Claimed <= 0.5", (2, 1, 0)),
        ("inputs.Paid * 1.5 < inputs.Claimed", (2, 1, 0)),
        ("inputs.Ref != 1027077", (2, 0, 2)),
        ('!(inputs.Code in ["900"])', (2, 0, 2)),
        ("!(inputs.Code in [900.0])", (2, 1, 0)),
        ('agent != "bot"', (2, 0, 2)),
        ('agent == null || agent != "bot"', (2, 0, 0)),
        ("!has(inputs.`a-b`)", (2, 1, 0)),
        ('inputs[?"a-b"].orValue(0) == 0', (2, 1, 0)),
        ('"Inspection type" in inputs', (2, 1, 0)),
        ("has(inputs.`Inspection type`)", (2, 1, 0)),
        ('inputs["Inspection type"] != null', (2, 1, 0)),
        ("!has(inputs.Overridden)", (2, 0, 2)),
        ("inputs.Paid / (inputs.Claimed - 1000) < 1", (2, 0, 2)),
    ],
)
def test_a_table(require, expected):
    assert tally(table(CLAIMS, choice="Verdict"), require=require) == expected


@pytest.mark.parametrize(
    ("require", "inputs", "expected"),
    [
        ('!inputs.text.contains("secret")', {"text": "a\0secret"}, BROKEN),
        ('!inputs.text.matches("sec.et$")', {"text": "a\0secret"}, BROKEN),
        ('inputs.text.upperAscii() != "A\\x00B"', {"text": "a\0b"}, BROKEN),
        ('inputs.text.split(",")[1] != "c\\x00d"', {"text": "a\0b,c\0d"}, BROKEN),
        ('inputs.text == "a"', {"text": "a\0b"}, BROKEN),
        ('!inputs.texts.join("").contains("b")', {"texts": ["a\0b"]}, UNCHECKED),
        ("inputs.a == inputs.b", {"a": 12345678901234567890, "b": 12345678901234567891}, BROKEN),
        ('string(inputs.a) != "12345678901234567890"', {"a": 12345678901234567890}, BROKEN),
        ("inputs.a != 1", {"a": True}, UNCHECKED),
        ("has(inputs.a)", {"a": None}, BROKEN),
        ("size(inputs) == 1 && has(inputs.a)", {"a": None, "b": 1}, BROKEN),
        ('has(inputs.a.b) || "b" in inputs.a || inputs.a.?b.hasValue()', {"a": {"b": None}}, BROKEN),
        ("inputs.a > 1 || true", {"a": "x"}, HELD),
        ("inputs.a.all(n, n > 0)", {"a": [1, "x", 0]}, BROKEN),
        ("inputs.a.all(n, n > 0)", {"a": [1, "x"]}, UNCHECKED),
        ("inputs.a.all(n, n > 0)", {"a": [1] * 10_001}, UNCHECKED),
        ("!(5 in inputs.a)", {"a": {"5": 1}}, UNCHECKED),
        ("!has(inputs.force)", {"path": "x"}, HELD),
        ("!has(inputs.overide)", {"override": True}, UNCHECKED),
    ],
)
def test_a_record(require, inputs, expected):
    assert of_inputs(require, **inputs) == expected


@pytest.mark.parametrize("require", ["!(inputs.a > 1)", "inputs.a != 1", "!(inputs.a in [1])"])
def test_nan_compares_with_nothing(require):
    (finding,) = rules({"require": require}).check({"decision": "x", "inputs": {"a": float("nan")}})
    assert finding.kind == "rule_unchecked" and "NaN" in finding.message


def test_an_optional_field_of_an_earlier_decision_is_seen():
    case = chat(*calls("get", id=1), *calls("put", id=1))
    assert tally(case, require='!before.exists(d, d[?"choice"].orValue("") == "get")') == (2, 1, 0)


def test_a_mistyped_column_is_said_first_and_fails_the_gate(run, tmp_path):
    (tmp_path / "t.csv").write_bytes(CLAIMS)
    (tmp_path / "rules").write_text('[[rule]]\nid = "cap"\nrequire = "inputs.Piad < 500"')
    result = run("audit", tmp_path / "t.csv", "--columns", "choice=Verdict", "--rules", tmp_path / "rules")
    assert result.status == 1
    assert "In the rule 'cap', no decision has inputs.Piad (the nearest name is inputs.Paid)." in result.out


def test_a_message_has_only_its_own_fields():
    found = rules({"scope": "run", "require": "!messages.exists(m, has(m.tool_calls))"}).run(
        chat(*user("Hi"), *calls("look"), *says("Bye"))
    )
    (finding,) = found.findings
    assert finding.kind == "rule_unchecked"
    assert finding.message.startswith("In the rule 'r0', a message has no field 'tool_calls'")


def test_a_name_that_no_decision_has_is_said_where_the_rule_holds_too():
    found = rules({"require": "!has(arguments.force)"}).run(chat(*calls("get", id=1)))
    assert found.findings == [] and "no decision has arguments.force" in found.not_checked[0]


def test_a_skipped_row_fails_the_gate_and_every_warning_is_given(run, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("id,decision\n1,approve\n2,Approve\n3,deny\n4,deny,one,too,many\n5,deny\n")
    result = run("audit", path, "--json")
    assert result.status == 1
    assert [(finding["kind"], finding["line"]) for finding in result.json["findings"]] == [
        ("not_read_whole", 5)
    ]
    summary = run("summary", path, "--json").json
    assert [warning["message"] for warning in result.json["warnings"]] == [
        warning["message"] for warning in summary["warnings"]
    ]
    assert "'Approve'" in run("audit", path).out


def test_a_harmless_warning_is_no_finding():
    result = audit(open_files({"t.csv": "id,decision\n1,approve\n2,Approve\n"}))
    assert result.findings == [] and "Approve" in json.dumps([str(warning) for warning in result.warnings])


def test_records_with_only_the_essential_keys_are_read_whole_and_so_is_their_export():
    case = open_files({"log.jsonl": jsonl({"node_id": "a", "question": "Pay?", "decision": "yes"})})
    for opened in (case, open_files({"case.jsonl": as_jsonl(case)})):
        assert (audit(opened).findings, len(audit(opened).warnings)) == ([], 1)
