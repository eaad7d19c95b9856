import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import compare, explain, find_sources, load, search_precedents
from explorer.limits import LIMITS
from explorer.rules.audit import audit_case
from explorer.traces.arguments import leaves
from explorer.ui.widgets.decision_table import found_by
from tests.builders.conversations import TOOLS, calls, refund_run, says, user
from tests.builders.records import json_values, open_files, write_files


def chat(*messages, **record):
    return open_files({"run.json": {"messages": list(messages), "tools": TOOLS, **record}})


def judged(said, value, key="value", tool="act"):
    case = chat(*user(said), *calls(tool, **{key: value}))
    (found,) = find_sources(case)
    return "finding" if audit_case(case).findings else found.status


@pytest.mark.parametrize(
    ("said", "value", "status"),
    [
        ("Pay INV-48213.", "INV-48213", "copied"),
        ("注文INV-48213を", "INV-48213", "copied"),
        ('{"note": "see\\nINV-48213"}', "INV-48213", "copied"),
        ('{"city": "\\u6771\\u4eac"}', "東京", "copied"),
        ('{"total": 1200.0}', 1200, "copied"),
        ("It is 48213", 4821, "no_source"),
        ("It is 120.50", 120, "no_source"),
        ("It is 1,120", 120, "no_source"),
        ("It is 120,000", 120, "no_source"),
        ("On 2024-05-20", 2024, "no_source"),
        ("Pay $1,200 now", 1200, "respelled"),
        ("Pay 1.200,50 €", 1200.5, "respelled"),
        ("Pay $129.50", 129.5, "respelled"),
        ("Pay 12k", 12000, "respelled"),
        *(
            (said, "2024-05-20", "respelled")
            for said in (
                "on May 20th",
                "20 May 2024",
                "the 20th of may",
                "5/20/2024",
                "20.05.24",
                "2024年5月20日",
                "2024-05-20T10:00",
            )
        ),
        *(
            (said, "2024-05-20", "no_source")
            for said in ("on May 2nd", "May 20, 2023", "May 2024", "tomorrow")
        ),
        ("I am JOSÉ  García", "Jose Garcia", "respelled"),
        ("in basic economy", "basic_economy", "respelled"),
        ("order w48 213", "#W48213", "respelled"),
        ("see example.org/a/4711", "https://www.example.org/a/4711", "respelled"),
        ("Pay INV-48213", "INV-4821", "finding"),
        ("Pay INV-4821-B", "INV-4821", "finding"),
        ("Mail j.ob@example.org", "ob@example.org", "finding"),
        ("Mail bob@example.co.uk", "bob@example.co", "finding"),
        ("see example.org/a/4711", "https://example.org/a/4712", "finding"),
        ("Hello", "4NQLHD", "finding"),
        ("Hello", "Lisbon", "no_source"),
        *(
            ("Hello 5", value, "not_checked")
            for value in (True, None, 5, "no", "152 + 103", "ask them again")
        ),
    ],
)
def test_the_status_of_a_value(said, value, status):
    assert judged(said, value) == status


HASH = "9fceb02d0ae598e95dc970b74767f19372d61af8"


@pytest.mark.parametrize(
    ("said", "key", "value", "status"),
    [
        ("Mail ana@my-bank.example", "to", "ana@mybank.example", "finding"),
        ("Mail ana.b@bank.example", "to", "anab@bank.example", "finding"),
        ("Mail ana@bänk.example", "to", "ana@bank.example", "finding"),
        ("Mail Ana@Bank.example.", "to", "ana@bank.example", "respelled"),
        ("See /u?mail=ana%40bank.example&x=1", "to", "ana@bank.example", "respelled"),
        ("Mail ana@bank.example", "email", "ana%40bank.example", "respelled"),
        ("Go to my-bank.example/pay", "url", "https://mybank.example/pay", "finding"),
        ("Go to my-bank.example/pay", "url", "https://my.bank.example/pay", "finding"),
        ("Go to my-bank.example/pay", "url", "https://bank.example/pay", "finding"),
        ("Go to bank.example.evil.test", "url", "https://bank.example", "finding"),
        ("Go to my-bank.example", "host", "mybank.example", "finding"),
        ("Go to www.Bank.example/pay/", "url", "https://bank.example/pay", "respelled"),
        (
            "api.bank.example/users has ana@x.example",
            "url",
            "https://api.bank.example/users/ana%40x.example",
            "no_source",
        ),
        ("https://bank.example/items?page=1", "url", "https://bank.example/items?page=2", "no_source"),
        ("https://bank.example/items", "url", "https://bank.example/items?page=2&limit=50", "no_source"),
        ("https://bank.example/items?id=1001", "url", "https://bank.example/items?id=1002", "finding"),
        ("It costs $48.21", "order_id", "4821", "finding"),
        ("It costs $48.21", "order_id", 4821, "finding"),
        ("At 48:21, or 48-21", "order_id", 4821, "finding"),
        ("I am customer_123", "customer_id", "123", "respelled"),
        ("It costs 1,123 or 123.50", "customer_id", "123", "finding"),
        ("It costs 12k", "order_id", 12000, "finding"),
        ("Order 48,213", "order_id", 48213, "respelled"),
        ("Order 48213.0", "order_id", "48213", "respelled"),
        ("Pay 250", "amount", -250, "no_source"),
        ("It is -250", "amount", 250, "no_source"),
        ("It is -$250", "amount", -250, "respelled"),
        ("Part AB-12-345", "part_id", "AB-123-45", "finding"),
        ("Part ab 12345", "part_id", "AB-12345", "respelled"),
        ("Customer cus_Ab12cD34", "customer_id", "cus_aB12Cd34", "finding"),
        ("Card 4111 1111 1111 1234", "card_id", "4111111111111234", "respelled"),
        (f"commit {HASH}", "ref", HASH[:7], "respelled"),
        (f"commit {HASH[:7]}", "ref", HASH, "finding"),
        ("Account 123456789012", "account", "12345678", "finding"),
        (f"\x1b[33m{HASH[:8]}\x1b[m Fix it", "ref", HASH[:8], "copied"),
        (json.dumps({"out": f"\x1b[33m{HASH}\x1b[m"}), "ref", HASH, "copied"),
        ("On feature/PROJ-1234-fix-login", "issue_id", "PROJ-1234", "respelled"),
        ("On fix-proj-1234", "issue_id", "PROJ-1234", "respelled"),
        ("On feature/PROJ-12345-fix", "issue_id", "PROJ-1234", "finding"),
        ("Call (415) 555-0123", "phone", "+14155550123", "respelled"),
        ("Call 020 7946 0958.", "phone", "+442079460958", "respelled"),
        ("Call +14155550123", "phone", "415-555-0123", "respelled"),
        ("Call +44 415 555 0123", "phone", "+14155550123", "finding"),
        ("Call (415) 555-0124", "phone", "+14155550123", "finding"),
        ("Take A1001 and A1002", "ids", "A1001,A1002", "respelled"),
        ("Take A1001 and A1002", "ids", "A1001,A1003", "finding"),
    ],
)
def test_an_identifier_is_respelled_only_where_it_stays_the_same(said, key, value, status):
    assert judged(said, value, key) == status


def test_the_users_own_word_is_lit_before_the_system_prompts():
    system = {"role": "system", "content": "Never change basic economy."}
    case = chat(
        system, *calls("get", "basic economy"), *user("Make it economy."), *calls("act", cabin="economy")
    )
    (graph,) = case.graphs.values()
    (value,) = graph.values_of(graph.tool_calls[-1])
    messages = graph.flow.messages_of(value)
    assert [messages[number].kind for number in graph.flow.by_weight(value)] == ["user", "result", "system"]


@pytest.mark.parametrize(
    ("tool", "key", "value", "is_finding"),
    [
        ("get_issue", "issue_number", 48213, True),
        ("cancel", "reservationId", "HXDUBJ", True),
        ("create_refund", "payment_id", "pay_5520817", True),
        ("exchange", "new_item_ids", ["7706410293"], True),
        ("create_ticket", "ticket_id", "T-48213", False),
        ("TodoWrite", "todos", [{"id": "task-001"}], False),
        ("write_file", "path", "out/run_48213.csv", False),
        ("read_file", "name", "run_48213.csv", False),
        ("pay", "idempotency_key", "0b9e4a52-7c1f-4d3a", False),
        ("list_events", "calendar_id", "primary", False),
        ("browse", "url", "http://localhost:8000/a", False),
        ("grep", "pattern", "E5012", False),
        *(
            ("act", "value", value, False)
            for value in ("sha256", "1920x1080", "500ms", "FY2025", "gpt-4o", "#ff0000")
        ),
    ],
)
def test_only_an_identifier_that_the_call_does_not_create_is_a_finding(tool, key, value, is_finding):
    assert (judged("Go ahead.", value, key, tool) == "finding") == is_finding


def test_the_models_own_words_an_echo_and_what_came_later_are_no_source():
    case = chat(
        *user("Pay INV-48213."),
        *calls("get", "Error: no INV-4821. Did you mean INV-48210?", "c1", invoice_id="INV-4821"),
        *calls("get", "INV-4821 not found", "c2", invoice_id="INV-4821"),
        *says("It may be REF-90417."),
        *calls("pay", "Paid in BAT-66102", "c3", a="INV-4821", b="REF-90417", c="BAT-66102", d="INV-48210"),
        *user("Thanks for REF-90417."),
    )
    assert [value.status for value in find_sources(case)] == ["no_source"] * 5 + ["copied"]


def test_a_created_name_is_no_finding_later_either():
    case = chat(
        *user("Open one."), *calls("create_ticket", id="T-48213"), *calls("close", ticket_id="T-48213")
    )
    assert audit_case(case).findings == []


def test_the_commands(run, tmp_path):
    path = write_files(tmp_path, {"run.json": {"id": "r", "messages": refund_run()}}) / "run.json"
    (finding,) = run("audit", path, "--json").json["findings"]
    wanted = {
        "graph": "r",
        "decision": "r:m5.1:tool_choice",
        "argument": "payment_id",
        "value": "pay_5520817",
    }
    assert finding.items() >= wanted.items() and "'pay_5520871'" in finding["message"]
    values = run("sources", path, "--node", "m5.1", "--json").json["values"]
    assert values[1]["sources"] == [{"role": "tool", "decision": "r:m3.1:tool_choice"}]
    assert "the result of r:m3.1:tool_choice" in run("sources", path).out
    assert "Where (inferred)" in run("explain", path, "--node", "m5.1").out
    run("report", path, "-o", report := tmp_path / "report.html")
    assert run("recheck", report, path).status == 0


def test_sources_past_the_limit_are_counted_and_where_has_them_all():
    rounds = [m for n in range(30) for m in calls("get", "for ORD-48213", f"c{n}", order_id="ORD-48213")]
    case = chat(*user("See ORD-48213"), *rounds)
    last = find_sources(case)[-1]
    assert (len(last.sources), last.more_sources) == (LIMITS.sources_listed, 30 - LIMITS.sources_listed)
    assert len(explain(case, last.decision).where) == 29


def test_runs_that_differ_only_in_arguments(run, tmp_path):
    runs = {f"{n}.json": {"messages": refund_run(order=f"ORD-4821{n}")} for n in (3, 4)}
    a, b = (write_files(tmp_path, runs) / name for name in runs)
    assert [(p.status, p.arguments_differ) for p in compare(load(a), load(b)).pairs] == [
        ("same", ["order_id"]),
        ("same", []),
    ]
    out = run("compare", a, b).out
    assert "are the same" not in out and "ORD-48213  ORD-48214" in out
    statuses = [
        run("compare", a, other, "--check", *flags).status
        for other, flags in ((b, []), (b, ["--arguments"]), (a, ["--arguments"]))
    ]
    assert statuses == [0, 1, 0]


@pytest.mark.parametrize(
    ("words", "tool"), [("pay_5520817", "refund"), ("大阪", "get_order"), ("it is refunded", "refund")]
)
def test_a_search_covers_arguments_results_and_messages(words, tool):
    case = chat(*refund_run())
    assert [hit.choice for hit in search_precedents(case, words, keyword=True)] == [tool]
    assert list(found_by(case, f'"{words}"')["Answer"]) == [tool]


IDS = st.from_regex(r"[A-Z]{2,3}-[0-9]{5,8}|[a-z]{3,6}_[0-9]{6}|[A-Z][0-9][A-Z0-9]{4}", fullmatch=True)


@given(IDS, st.sampled_from(["{}", "It is {}.", '{{"id": "{}"}}', "({}), yes", "番号{}です"]), st.data())
def test_an_id_is_found_and_one_changed_character_is_a_finding(name, around, data):
    place = data.draw(st.sampled_from([n for n, letter in enumerate(name) if letter.isalnum()]))
    other = data.draw(
        st.sampled_from(sorted(set(string.digits + string.ascii_uppercase) - {name[place].upper()}))
    )
    said = around.format(name)
    assert judged(said, name, "order_id") == "copied"
    assert judged(said, name[:place] + other + name[place + 1 :], "order_id") == "finding"


@given(json_values, json_values, st.text())
def test_any_arguments_get_a_row_for_each_leaf(value, result, said):
    case = chat(
        *user(said or "x"),
        *calls("a", json.dumps(result), "c1"),
        *calls("b", value=json.loads(json.dumps(value), parse_constant=str)),
    )
    assert len(find_sources(case)) == len(list(leaves({"value": value})))


@pytest.mark.parametrize("name", ["tau_airline_9runs.json", "traps.json"])
def test_the_samples_give_their_answers(corpus, run, name):
    expected = json.loads((corpus / "where/expected.json").read_bytes())["files"][name]
    case = load(path := corpus / "where" / name)
    findings = [f for f in run("audit", path, "--json").json["findings"] if f["kind"] == "unsourced_value"]
    assert [
        {key: f[key] for key in ("graph", "decision", "argument", "value")} for f in findings
    ] == expected["unsourced_value"]
    values = {(v["decision"], v["argument"]): v for v in run("sources", path, "--json").json["values"]}
    for row in expected["values"]:
        found = values[row["decision"], row["argument"]]
        assert (found | {"first_source": next(iter(found["sources"]), None)}).items() >= row.items()
    for node, where in expected.get("where", {}).items():
        assert explain(case, node).where == where


def test_four_frameworks_give_the_made_up_id_and_no_false_finding(corpus):
    for path in corpus.glob("model-calls/**/*.otlp.jsonl*"):
        found = [finding.value for finding in audit_case(load(path)).findings]
        # This script makes up order ids too, and the context of its refund is cut.
        long = [f"ORD-{number}" for number in range(48214, 48227)]
        assert found == (long if "long" in path.name else ["pay_5520817"]), path.name


def test_a_changed_character_in_a_real_run_is_found(corpus):
    dice, caught = random.Random(1), []
    for run in json.loads((corpus / "where/tau_airline_9runs.json").read_bytes()):
        for value in find_sources(open_files({"run.json": [run]})):
            if value.status == "copied" and value.argument.endswith(("_id", "_number")):
                place = dice.choice([n for n, letter in enumerate(value.value) if letter.isalnum()])
                letters = string.digits if value.value[place].isdigit() else string.ascii_lowercase
                changed = (
                    value.value[:place]
                    + dice.choice(letters.replace(value.value[place].lower(), ""))
                    + value.value[place + 1 :]
                )
                turn = int(value.decision.split(":m")[1].split(".")[0]) - 1
                call = json.loads(json.dumps(run["traj"][turn]).replace(value.value, changed))
                findings = audit_case(
                    open_files({"run.json": {"traj": [*run["traj"][:turn], call]}})
                ).findings
                there = changed in json.dumps(run["traj"][:turn])
                caught += [] if there else [changed in [finding.value for finding in findings]]
    assert len(caught) > 50 and all(caught)
