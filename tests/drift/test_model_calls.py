"""Replaying, sweeping and ablating the model calls of traces, against a scripted server."""

import json
import threading

import pytest

from explorer import Endpoint, ablate, load, replay, sweep
from tests.builders import conversations as talk
from tests.builders.servers import as_recorded, reply
from tests.builders.traces import written
from tests.conftest import DEMOS

RUN = talk.refund_run("pay_5520871")
REFUND_AT = max(place for place, message in enumerate(RUN) if message.get("tool_calls"))
ARGUMENTS = json.loads(RUN[REFUND_AT]["tool_calls"][0]["function"]["arguments"])


@pytest.fixture
def ask(run, server, tmp_path):
    def ask(command, *words, model="shop-1", **changes):
        content = {"messages": RUN, "tools": talk.TOOLS, **talk.SETTINGS, **changes}
        path = written(
            tmp_path / "run.json", {key: value for key, value in content.items() if value is not None}
        )
        return run(command, path, "--provider", f"{model}=endpoint:served@{server.url}", *words, "--json")

    server.script = [as_recorded(RUN)]
    return ask


def at_refund(answer, when=lambda request: True):
    return [
        as_recorded(RUN, lambda request: len(request["messages"]) == REFUND_AT and when(request) and answer)
    ]


def refund_in(result):
    return next(row for row in result.json["nodes"] if row["recorded"] == "refund")


def test_each_call_goes_out_as_it_was_recorded_with_only_listed_settings(ask, server):
    result = ask(
        "replay", "--seed-offset", 3, base_url="http://elsewhere.invalid", extra_headers={"a": "b"}, n=5
    )
    assert [(row["replayed"], row["category"], row["basis"]) for row in result.json["nodes"]] == [
        (tool, "no_change", "re-executed") for tool in ("get_order", "refund", None)
    ]
    longest = max((sent.body for sent in server.requests), key=lambda body: len(body["messages"]))
    assert longest == {
        "model": "served",
        "seed": 10,
        "temperature": 0.2,
        "tools": talk.TOOLS,
        "messages": RUN[:-1],
    }
    assert f"served at {server.url}: 3 calls" in result.err
    assert "the token limit" in refund_in(result)["not_recorded"]


@pytest.mark.parametrize(
    ("answer", "when", "changes", "category"),
    [
        (reply("Sure.", ("refund", dict(reversed(ARGUMENTS.items())))), None, {}, "no_change"),
        (reply(None, ("refund", ARGUMENTS | {"amount": 1})), None, {}, "arguments_changed"),
        (reply("No."), lambda request: request["seed"] != 7, {}, "seed_flip"),
        (reply("No."), None, {}, "not_reproduced"),
        (reply(None, ("get_order", {})), None, {"seed": None}, "resample_flip"),
        (reply("I wi", finish="length"), None, {}, "error"),
        ((500, "{}", 0), None, {}, "error"),
    ],
)
def test_categories(ask, server, answer, when, changes, category):
    server.script = at_refund(answer, when or (lambda request: True))
    result = ask("replay", "--seed-offset", 1, "--check", **changes)
    assert (refund_in(result)["category"], result.status) == (category, int(category != "no_change"))
    assert ("one draw cannot tell" in result.err) == ("seed" in changes)


def test_a_later_call_that_used_a_drifted_result_is_marked_and_runs_on_the_record(ask, server):
    server.script = [as_recorded(RUN, lambda request: len(request["messages"]) == 2 and reply("Hello."))]
    first, refund, _ = ask("replay").json["nodes"]
    assert (refund["category"], refund["after_drift"]) == ("no_change", [first["node"]])


def test_the_order_of_parallel_calls_is_no_difference_and_a_further_call_is(ask, server):
    first, second = talk.calls("get_order", id="A-1001"), talk.calls("get_order", "ok", "other", id="A-1002")
    both = first[0] | {"tool_calls": first[0]["tool_calls"] + second[0]["tool_calls"]}
    messages = [*RUN[:2], both, first[1], second[1]]
    swapped = [("get_order", {"id": "A-1002"}), ("get_order", {"id": "A-1001"})]
    server.script = [reply(None, *swapped)]
    assert ask("replay", messages=messages).json["categories"] == {"no_change": 2}
    server.script = [reply(None, *swapped, ("refund", {}))]
    assert ask("replay", "--fresh", messages=messages).json["categories"] == {
        "no_change": 2,
        "not_reproduced": 1,
    }


def test_another_model_is_a_stand_in(ask, server):
    assert ask("replay", model="new").json["categories"] == {"not_replayable": 3}
    assert (ask("replay", "--check", model="new").status, server.requests) == (2, [])
    assert ask("replay", "--stand-in", "shop-1=new", model="new").json["basis"] == "simulated"


def test_lost_tool_definitions_come_from_a_file_or_a_draft(ask, server, tmp_path):
    lost = refund_in(ask("replay", tools=None))
    assert (lost["category"], "--tools" in lost["note"], server.requests) == ("not_replayable", True, [])
    supplied = ask("replay", "--tools", written(tmp_path / "tools.json", talk.TOOLS), tools=None)
    assert (supplied.json["basis"], server.requests[-1].body["tools"]) == ("re-executed", talk.TOOLS)
    assert ask("replay", "--tools", "inferred", tools=None).json["basis"] == "simulated"
    assert server.requests[-1].body["tools"][1]["function"]["parameters"]["required"] == list(ARGUMENTS)
    refused = ask("replay", "--tools", written(tmp_path / "bad.json", [1]), tools=None)
    assert (refused.status, "bad.json: entry 1" in refused.err) == (2, True)


def test_a_stopped_sweep_resumes_without_asking_again(server, tmp_path):
    case = load(written(tmp_path / "run.json", {"messages": RUN, "tools": talk.TOOLS, **talk.SETTINGS}))
    server.script, stop = [as_recorded(RUN)], threading.Event()
    providers = {"shop-1": Endpoint("m", server.url, concurrency=1)}
    first = sweep(case, providers, 30, stop=stop, progress=lambda done, total: done > 20 and stop.set())
    second = sweep(case, providers, 30)
    assert (first.stopped, second.stopped) == (True, False)
    assert 20 < first.provider_calls <= 90 - second.provider_calls


def test_a_sweep_gives_rates_and_what_else_the_model_did(ask, server):
    others = {0: reply("No."), 1: reply(None, ("refund", ARGUMENTS | {"amount": 1}))}
    server.script = [
        as_recorded(RUN, lambda r: len(r["messages"]) == REFUND_AT and others.get(r["seed"] % 4))
    ]
    row = refund_in(ask("sweep", "--seeds", 20))
    assert (row["flip_rate"], row["arguments_rate"], row["others"]["(a reply)"]) == (0.25, 0.25, 0.25)
    assert row["flip_interval"] == pytest.approx([0.112, 0.469], abs=1e-3)


def test_ablation_ranks_the_result_that_the_choice_depends_on_and_clears_the_others(ask, server):
    def misses(request):
        return "pay_5520871" not in str(request["messages"]) or request["seed"] % 10 == 0

    server.script = at_refund(reply("Which payment?"), misses)
    first, refund, _ = ask("replay").json["nodes"]
    result = ask("ablate", "--node", refund["node"], "--seeds", 20).json
    assert [(p["role"], p["decision"], p["flip_rate"], p["cause"]) for p in result["parts"]] == [
        ("tool", first["node"], 1, True),
        ("system", None, 0.1, False),
        ("user", None, 0.1, False),
    ]
    assert (result["control"]["flip_rate"], result["provider_calls"]) == (0.1, 80)
    assert {tuple(m["role"] for m in sent.body["messages"]) for sent in server.requests[3:]} == {
        tuple(message["role"] for message in RUN[:REFUND_AT])
    }


def test_a_cluster_gives_the_same_sweep():
    from distributed import LocalCluster

    case = load(DEMOS / "rail")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        there = sweep(case, seeds=3, scheduler=cluster.scheduler_address, fresh=True)
    assert there.nodes == sweep(case, seeds=3, fresh=True).nodes


def test_the_demo_reproduces_and_its_voucher_depends_on_the_full_train():
    case = load(DEMOS / "rail")
    assert replay(case).decision_agreement == 1
    node = next(node for _, node in case.decisions() if node.choice == "ask_fares_desk")
    assert any("No seats" in part.text for part in ablate(case, node.id, seeds=40).parts if part.cause)


@pytest.mark.parametrize(("name", "is_sent"), [("explorer.demo-agent", True), ("another-model", False)])
def test_a_report_announces_only_the_prompts_that_it_sends(run, server, tmp_path, name, is_sent):
    server.script = [reply("No.")]
    provider = f"{name}=endpoint:m@{server.url}"
    done = run("report", DEMOS / "rail", "-o", tmp_path / "report.html", "--provider", provider)
    assert ("The recorded prompts go to" in done.err) is is_sent
    assert bool(server.requests) is is_sent


def test_a_report_replays_the_calls_and_a_recheck_sends_nothing(ask, run, server, tmp_path):
    server.script = at_refund(reply("No."))
    ask("report", "-o", tmp_path / "report.html")
    assert "66.7% agreement in 3 decisions" in (tmp_path / "report.html").read_text()
    again = run(
        "recheck",
        tmp_path / "report.html",
        tmp_path / "run.json",
        "--provider",
        f"shop-1=endpoint:m@{server.url}",
        "--json",
    )
    assert (again.json["differences"], len(again.json["not_rechecked"]), len(server.requests)) == ([], 1, 3)


def _comparable(messages):
    def call(each):
        return each["id"], each["function"]["name"], json.loads(each["function"]["arguments"])

    def content(said):
        return json.loads(said) if said and said.startswith("{") else said or None

    return [
        (
            m["role"],
            content(m.get("content")),
            m.get("tool_call_id"),
            list(map(call, m.get("tool_calls", ()))),
        )
        for m in messages
    ]


@pytest.mark.parametrize(
    ("name", "lost"),
    [
        ("openai_client", {"max_tokens", "max_completion_tokens", "tool_choice", "parallel_tool_calls"}),
        (
            "openai_client_latest",
            {"max_tokens", "max_completion_tokens", "tool_choice", "parallel_tool_calls"},
        ),
        ("langgraph", set()),
        ("agents_sdk", set()),
        ("agents_sdk_chat", {"seed"}),
        ("pydantic_ai", {"tool_choice", "max_completion_tokens"}),
    ],
)
def test_requests_agree_with_those_that_the_frameworks_sent(corpus, server, tmp_path, name, lost):
    stem = corpus / "model-calls" / name
    asked, answered = (
        [json.loads(line) for line in stem.with_suffix(f".{part}.jsonl").open()]
        for part in ("requests", "responses")
    )
    server.script = [(200, body, 0) for body in answered]
    endpoint = Endpoint("shop-model-1", server.url, concurrency=1, api="responses")
    tools = written(tmp_path / "tools.json", asked[0]["tools"])
    report = replay(
        load(stem.with_suffix(".otlp.jsonl")),
        providers=dict.fromkeys(("shop-model-1", "shop-model-1-2026-01-15"), endpoint),
        tools=tools,
    )
    assert set(report.categories) == {"no_change"}
    for was, (_, now, _) in zip(asked, server.requests, strict=True):
        if "messages" in was:
            was["messages"], now["messages"] = _comparable(was["messages"]), _comparable(now["messages"])
        else:
            for item in was["input"]:
                item.pop("id", None), item.pop("status", None)
        due = {key: value for key, value in was.items() if key not in {*lost, "stream", "include"}}
        assert {key: now.get(key) for key in due} == due
