"""A reviewer's rules in CEL."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import ExplorerError, Rules, load
from explorer.rules.rule_file import as_toml
from tests.builders import conversations, events
from tests.builders.conversations import calls, says, user
from tests.builders.records import open_files
from tests.builders.tables import FLAGS, RULES, csv, table
from tests.conftest import DEMOS


def rules(*entries):
    return Rules(as_toml({"id": f"r{n}"} | entry for n, entry in enumerate(entries)))


def tally(case, **rule):
    (found,) = rules(rule).run(case).counts
    return found.applied, found.broken, found.unchecked


def chat(*messages, **more):
    return open_files({"run": json.dumps({"id": "run", "messages": list(messages)} | more)})


def test_the_gate(run, tmp_path):
    (tmp_path / "t").write_bytes(csv())
    (tmp_path / "rules").write_text(RULES)
    result = run("audit", tmp_path / "t", *FLAGS, "--rules", tmp_path / "rules", "--json")
    unchecked, finding = result.json["findings"][:2]
    assert (result.status, result.json["rules"]) == (
        1,
        [{"id": "large", "applied": 2, "broken": 1, "unchecked": 1}],
    )
    assert [finding[key] for key in ("kind", "rule", "graph", "decision", "line")] == [
        "rule_broken",
        "large",
        "t",
        "008",
        3,
    ]
    assert finding["values"] == {"inputs.Level": "junior", "choice": "approve", "inputs.Amount": 6000}
    assert (unchecked["kind"], unchecked["rule"], unchecked["decision"]) == ("rule_unchecked", "large", None)
    assert "Level is not there" in unchecked["message"]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ({"require": "inputs.Amount < 6000.0 && size(inputs) > 2.5"}, (4, 3, 0)),
        ({"require": 'inputs["Amount"] in [6000.0, 7000]'}, (4, 1, 0)),
        ({"require": 'has(inputs.Level) && "Urgent" in inputs // inputs.nothing'}, (4, 1, 0)),
        ({"require": "inputs.Repaid == 'yes'"}, (4, 0, 4)),
        ({"require": "inputs.Level"}, (4, 0, 4)),
        ({"when": "inputs.Level > 3", "require": "false"}, (0, 0, 4)),
        (
            {"require": 'type == "decision" && type(id) == string && size(before) == 0 && graph == "claims"'},
            (4, 0, 0),
        ),
        ({"require": 'time >= timestamp("2026-03-01T00:00:00Z")'}, (4, 1, 0)),
        ({"require": "false", "valid_from": "2026-03-25", "valid_until": "2026-04-01"}, (2, 2, 0)),
    ],
)
def test_what_a_rule_sees_in_a_table(rule, expected):
    assert tally(table(csv()), **rule) == expected


def test_no_time_and_no_match_are_said():
    case = table(csv(), choice="Verdict")
    found = rules({"require": "true", "valid_from": "2026-01-01"}, {"when": "false", "require": "true"}).run(
        case
    )
    assert "could not be evaluated on 4 decisions" in found.findings[0].message
    assert "no time" in found.findings[0].message
    assert "applied to nothing" in found.not_checked[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[rule]\n", "not TOML.*line 1"),
        (
            '[[rule]]\nid = "a"\nrequire = "amount > 3"',
            "rule 'a', `require`, column 1: undeclared reference to 'amount'",
        ),
        ('[[rule]]\nid = "a"\nwhen = "choice = 1"\nrequire = "true"', "rule 'a', `when`, column 8"),
        ('[[rule]]\nid = "a"\nrequire = "choice.lower() == id"', "column 13: there is no function 'lower'"),
        ('[[rule]]\nid = "a"\nrequire = \'has(inputs["A b"])\'', '"A heading" in inputs'),
        ('[[rule]]\nid = "a"\nrequire = "size(id)"', "not true or false"),
        ('[[rule]]\nid = "a"\nrequires = "true"', "requires is no key"),
        ('[[rule]]\nid = "a"\nrequire = "1 + 2"', "not true or false"),
        ('[[rule]]\nid = "a"\nscope = "run"\nrequire = "choice == 1"', "undeclared"),
        ('[[rule]]\nid = "a"\nrequire = "true"\n' * 2, "earlier rule has this id"),
        ("format_version = 2", "version"),
    ],
)
def test_a_mistake_names_the_rule_and_the_place(text, cause):
    with pytest.raises(ExplorerError, match=cause):
        Rules(text)


def test_two_rules_conflict_only_where_no_answer_suits_both():
    small, urgent = (
        {"when": "inputs.Amount < 6500", "require": 'choice == "approve"'},
        {"when": "inputs.Urgent", "require": 'choice == "deny"'},
    )
    never = {"require": "choice == 'x' && false"}
    found = [f for f in rules(small, urgent, never).run(table(csv())).findings if f.kind == "rules_conflict"]
    assert [(f.decision, f.rules) for f in found] == [("007", ["r0", "r1"])]


def test_one_file_serves_records_and_event_logs():
    assert tally(
        load(DEMOS / "loan" / "monday.jsonl"), when="size(before) > 0", require="before[0].id != id"
    )[:2] == (6, 0)
    log = open_files({"log": json.dumps(events.stored(events.desk()))})
    assert tally(log, require="size(inputs) == 0")[1] > 0


def test_a_program_checks_a_decision_before_it_acts():
    gate, record = Rules(RULES), {"node_id": "n", "decision": "approve", "inputs": {"Amount": 9000}}
    kinds = [
        [f.kind for f in gate.check(record | {"inputs": record["inputs"] | more})]
        for more in ({"Level": "senior"}, {"Level": "junior"}, {})
    ]
    assert kinds == [[], ["rule_broken"], ["rule_unchecked"]]
    first, second = (node.record for _, node in [*load(DEMOS / "loan" / "monday.jsonl").decisions()][:2])
    after = rules({"require": f'before.exists(d, d.id == "{first.node_id}")'})
    assert (len(after.check(second)), after.check(second, [first])) == (1, [])


def test_a_rule_sees_the_result_and_the_last_user_message():
    messages = [
        *user("Cancel it."),
        *calls("look", '{"refundable": true}', "c1", id=1),
        *says("Sure?"),
        *user("Yes."),
        *calls("cancel", "ok", "c2", id=1),
    ]
    spans = open_files({"spans": json.dumps(conversations.otlp([*messages, *says("Done.")]))})
    for case in (chat(*messages), spans):
        assert tally(case, when='choice == "cancel"', require='last_user_message.startsWith("Yes")') == (
            1,
            0,
            0,
        )
        assert tally(case, when='choice == "look"', require="result.refundable") == (1, 0, 0)
        assert tally(case, require='result.contains("refundable")') == (2, 1, 0)


def test_a_rule_about_a_run_finds_an_omission():
    rule = {
        "scope": "run",
        "when": 'decisions.exists(d, d.choice == "look" && d.result.refundable)',
        "require": 'decisions.exists(d, d.choice == "refund") '
        '|| messages.exists(m, m.role == "assistant" && m.text.contains("because"))',
    }
    looked = [*user("Hi"), *calls("look", '{"refundable": true}')]
    (finding,) = rules(rule).run(chat(*looked)).findings
    assert (finding.graph, finding.decision, finding.node) == ("run", None, None)
    assert tally(chat(*looked, *says("No, because it is late.")), **rule) == (1, 0, 0)
    assert tally(chat(*user("Hi"), *says("Bye"), reward=0), scope="run", require="success") == (1, 1, 0)


def looked_up(call, before):
    return any(tool == "get" and given == call[1] for tool, given in before)


IN_PYTHON = {
    'before.exists(d, d.choice == "get" && d.arguments.id == arguments.id)': looked_up,
    'choice == "get" || '
    '!before.exists(d, d.arguments.id == arguments.id || d.choice == "put")': lambda c, b: (
        c[0] == "get" or not any(n == c[1] or t == "put" for t, n in b)
    ),
    "before.filter(d, d.choice == choice).size() < 2": lambda c, b: sum(t == c[0] for t, _ in b) < 2,
    "[1, 2].all(n, before.exists(d, d.arguments.id == n))": lambda c, b: {1, 2} <= {n for _, n in b},
    "size(before) == 0 || before[size(before) - 1].choice != choice "
    "&& before.exists(d, d.arguments == arguments)": lambda c, b: (
        not b or (b[-1][0] != c[0] and c[1] in [n for _, n in b])
    ),
    "arguments.id * 2 > 3.5 ? choice != 'put' : true": lambda c, b: c[1] < 2 or c[0] != "put",
}


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.lists(
            st.tuples(st.sampled_from(["get", "put", "cancel"]), st.integers(0, 3)), min_size=1, max_size=30
        ),
        min_size=1,
        max_size=3,
    )
)
def test_rules_agree_with_plain_python(runs):
    written = [
        {"id": f"g{n}", "messages": [m for tool, id in run for m in calls(tool, id=id)]}
        for n, run in enumerate(runs)
    ]
    case = open_files({"runs": json.dumps(written)})
    findings = (
        rules(*({"when": "arguments.id != 3", "require": source} for source in IN_PYTHON)).run(case).findings
    )
    expected = {
        (f"r{number}", f"g{n}:m{2 * place + 1}.1:tool_choice")
        for number, holds in enumerate(IN_PYTHON.values())
        for n, run in enumerate(runs)
        for place, call in enumerate(run)
        if call[1] != 3 and not holds(call, run[:place])
    }
    assert {(f.rule, f.decision) for f in findings if f.kind == "rule_broken"} == expected
