"""One model call is sent as it was recorded, and only a whole reply to a whole prompt is a choice."""

import json
import random

import pytest

from explorer import Endpoint, ablate, load, replay, sweep
from tests.builders import conversations as talk
from tests.builders import model_apis as apis
from tests.builders.model_apis import ASKED, ORDER, SCHEMA, on_chat, on_messages, on_responses, refund
from tests.builders.records import case_of, record, sampled
from tests.builders.servers import as_recorded, reply
from tests.builders.traces import written

NO_ROUTE = (404, "404 page not found", 0)


@pytest.fixture
def providers(server):
    return {"m": Endpoint("m", server.url, concurrency=1, retries=0)}


@pytest.fixture
def opened(tmp_path):
    return lambda trace: load(written(tmp_path / "trace.json", trace))


@pytest.fixture
def again(server, providers, opened):
    """The last row of a replay against a server that plays this script."""

    def again(trace, *script, **options):
        server.script = list(script)
        return replay(opened(trace), providers=providers, fresh=True, **options).nodes[-1]

    return again


def not_sent(row):
    return [fact.values["name"] for fact in row.not_recorded if fact.code == "request_setting_not_sent"]


# A cut prompt


def long_talk(first_words, later_words):
    return [
        {"role": "system", "content": "You handle refunds."},
        *talk.user("The order is A-1. " + "please " * first_words),
        *talk.says("Noted. " + "indeed " * later_words),
        *talk.user("Go on."),
    ]


def needs_the_order(messages):
    return refund() if "A-1" in str(messages) else reply("Which order?")


@pytest.mark.parametrize(
    ("first", "later", "fingerprint"), [(0, 5600, None), (0, 5600, "fp_ollama"), (60, 4050, "fp_ollama")]
)
def test_a_cut_prompt_is_an_error_with_its_remedy(again, first, later, fingerprint):
    row = again(on_chat(messages=long_talk(first, later)), apis.ollama(4096, needs_the_order, fingerprint))
    assert (row.category, row.decision_agreed) == ("error", None)
    assert "OLLAMA_CONTEXT_LENGTH" in row.note


def test_ollama_is_known_by_its_ids_on_messages(again):
    answer = apis.message(apis.TOOL_USE, id="msg_" + "0f" * 12, usage={"input_tokens": 4070})
    assert "OLLAMA_CONTEXT_LENGTH" in again(on_messages(messages=long_talk(60, 4050)), answer).note


def test_a_prompt_that_fits_ollama_is_checked_once_for_all_seeds(server, providers, opened):
    server.script = [apis.ollama(4096, needs_the_order)]
    (row,) = sweep(opened(on_chat(messages=long_talk(60, 3900))), providers, 5).nodes
    assert (row.flip_rate, row.runs, len(server.requests)) == (0, 5, 6)


def test_an_ablation_names_no_cause_in_a_prompt_that_was_cut(server, providers, opened):
    server.script = [apis.ollama(4096, needs_the_order)]
    case = opened(on_chat(messages=long_talk(5600, 0)))
    node = replay(case, providers=providers).nodes[0].node
    result = ablate(case, node, providers, seeds=8)
    assert result.control.runs == 0
    assert not any(part.cause for part in result.parts)


@pytest.mark.parametrize(
    "counts",
    [
        {"usage": {"prompt_tokens": 5650, "prompt_tokens_details": {"cached_tokens": 5600}}},
        {"usage": {"prompt_tokens": 33, "prompt_tokens_details": {"cached_tokens": 5600}}},
        {"usage": {"prompt_tokens": 33, "cache_read_input_tokens": 5600}},
        {"usage": {"prompt_tokens": 33}, "timings": {"cache_n": 5600}},
    ],
)
def test_cached_tokens_were_read_too(again, counts):
    assert again(on_chat(messages=long_talk(0, 5600)), refund(**counts)).category == "no_change"


def test_a_long_prompt_that_is_not_counted_is_said_to_be_unchecked(server, providers, opened):
    server.script = [refund()]
    result = replay(opened(on_chat(messages=long_talk(0, 5600))), providers=providers)
    assert "prompt_not_counted" in [warning.code for warning in result.warnings]


# Unfinished replies


def with_arguments(arguments):
    status, body, delay = refund()
    body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = arguments
    return status, body, delay


@pytest.mark.parametrize(
    ("trace", "answer", "said"),
    [
        (on_chat(), reply("Let me", finish="abort"), "abort"),
        (on_chat(), reply("a a a a", finish="repetition"), "repetition"),
        (on_chat(), reply("Let me", finish=None), "not known to be complete"),
        (on_chat(), with_arguments('{"order": "A-'), "arguments of its call of refund are cut off"),
        (on_chat(max_tokens=20), refund(usage={"completion_tokens": 20}), "token limit"),
        (on_chat(), reply("Sure.", finish="tool_calls"), "holds no call"),
        (on_chat(), reply('<tool_call>\n{"name": "refund", "arguments": {'), "left as text"),
        (on_chat(), reply('{"name": "refund", "parameters": {}}'), "left as text"),
        (on_responses(), apis.response(apis.TEXT_ITEM, status="failed"), "failed"),
        (on_responses(), apis.response(status="failed", error={"message": "It broke"}), "It broke"),
        (on_responses(), apis.response(apis.TEXT_ITEM | {"status": "incomplete"}), "incomplete"),
        (on_messages(), apis.message(apis.TOOL_USE, stop_reason="max_tokens"), "token limit"),
        (on_messages(), apis.message({"type": "text", "text": "So"}, stop_reason="pause_turn"), "pause_turn"),
        (on_messages(), apis.message(stop_reason="refusal"), "refusal"),
    ],
)
def test_an_unfinished_reply_is_an_error_and_no_drift(again, trace, answer, said):
    row = again(trace, answer)
    assert (row.category, row.decision_agreed) == ("error", None)
    assert said in row.note


def test_an_agent_without_tools_may_write_its_calls_as_text(again):
    written_call = reply('<tool_call>{"name": "refund"}</tool_call>')
    without_tools = on_chat(written_call, tools=[])["resourceSpans"][0]["scopeSpans"][0]["spans"]
    with_tools = talk.span(
        0, talk.openinference(talk.user("Other work"), talk.says("Done.")[0]), spanId="a" * 16
    )
    trace = talk.request_of([with_tools, *without_tools])
    assert again(trace, written_call).category == "no_change"


@pytest.mark.parametrize(
    "trace",
    [
        on_chat(reply("Let me", finish="length")),
        on_chat(with_arguments('{"order": "A-')),
        on_chat(reply('<tool_call>{"name": "refund"')),
        on_messages(apis.message({"type": "text", "text": "Let me"}, stop_reason="max_tokens")),
        apis.recorded({"input": ASKED}, apis.response(apis.TEXT_ITEM, status="incomplete")[1]),
        {
            "model": "m",
            "messages": [*ASKED, {"role": "assistant", "content": "Let", "finish_reason": "length"}],
        },
        {"messages": ASKED, "response": reply("Let me", finish="length", model="m")[1]},
    ],
)
def test_a_recorded_reply_that_was_cut_is_no_choice(again, server, trace):
    row = again(trace, refund())
    assert (row.category, row.note.code, server.requests) == (
        "not_replayable",
        "call_recorded_unfinished",
        [],
    )


# Who answered


@pytest.mark.parametrize(
    ("answered", "basis", "is_said"),
    [
        ("m", "re-executed", False),
        ("m-2026-01-15", "re-executed", False),
        ("library/M:latest", "re-executed", False),
        ("m-mini", "simulated", True),
        ("qwen3-8b-q4_k_m.gguf", "simulated", True),
    ],
)
def test_another_model_is_named_and_only_simulates(again, answered, basis, is_said):
    row = again(on_chat(), refund(model=answered))
    assert (row.basis, answered in row.note and "nother model" in row.note) == (basis, is_said)


def test_another_version_than_the_recorded_one_is_named(again):
    trace = on_chat()
    keys = trace["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["attributes"]
    keys += talk.pairs({"llm.model_name": "m-2025-01-01"})
    row = again(trace, refund(model="m-2026-01-15"))
    assert (row.basis, "m-2026-01-15, for m-2025-01-01" in row.note) == ("re-executed", True)


def test_another_model_that_answers_a_record_is_named(server, providers):
    server.script = [reply("a", model="qwen3")]
    result = replay(case_of(record("x", provider="m")), providers=providers)
    assert "Another model answered: qwen3, for m." in result.warnings


# Tools

SEARCHED = {"type": "web_search_call", "id": "ws", "status": "completed", "action": {"query": "policy"}}
SHELL = {
    "type": "custom",
    "name": "shell",
    "format": {"type": "grammar", "syntax": "regex", "definition": ".+"},
}


def shell(command, call_id="c1"):
    return {"type": "custom_tool_call", "call_id": call_id, "name": "shell", "input": command}


def test_a_call_that_used_a_built_in_tool_is_not_sent(server, providers, opened):
    case = opened(on_responses(SEARCHED, apis.TEXT_ITEM, tools=[apis.FUNCTION, {"type": "web_search"}]))
    (row,) = sweep(case, providers, 3).nodes
    assert (row.flip_rate, row.obstacle.code, server.requests) == (None, "call_tools_not_offered", [])


def test_a_built_in_tool_is_never_offered_so_its_call_is_simulated(again, server):
    row = again(
        on_responses(tools=[apis.FUNCTION, {"type": "web_search"}]), apis.response(apis.FUNCTION_CALL)
    )
    assert (row.basis, "built-in tool web_search" in row.note) == ("simulated", True)
    assert [tool["type"] for tool in server.requests[0].body["tools"]] == ["function"]


@pytest.mark.parametrize(("command", "category"), [("ls", "no_change"), ("pwd", "arguments_changed")])
def test_a_custom_tool_is_sent_and_compared_as_free_text(again, server, command, category):
    history = [
        *ASKED,
        shell("cd /", "c0"),
        {"type": "custom_tool_call_output", "call_id": "c0", "output": "ok"},
    ]
    row = again(on_responses(shell("ls"), tools=[SHELL], input=history), apis.response(shell(command)))
    assert (row.category, row.recorded_arguments, row.replayed_arguments) == (category, "ls", command)
    assert (server.requests[0].body["tools"], server.requests[0].body["input"]) == ([SHELL], history)


def test_a_custom_tool_is_not_offered_as_a_function(again, server):
    row = again(on_responses(shell("ls"), tools=[SHELL]), NO_ROUTE, refund())
    assert (row.category, len(server.requests)) == ("not_replayable", 1)


# Settings


def test_the_settings_of_responses_go_back_in_their_own_form(again, server):
    shape = {"type": "json_schema", "name": "order", "strict": True, "schema": SCHEMA}
    settings = {
        "reasoning": {"effort": "high"},
        "text": {"format": shape, "verbosity": "low"},
        "tool_choice": {"type": "function", "name": "refund"},
        "max_output_tokens": 300,
    }
    row = again(on_responses(**settings), apis.response(apis.FUNCTION_CALL))
    assert (row.category, row.basis, not_sent(row), row.seed) == ("no_change", "re-executed", [], None)
    assert settings.items() <= server.requests[0].body.items()


def test_a_server_without_the_recorded_api_is_asked_on_chat_completions(again, server):
    trace = on_responses(reasoning={"effort": "high"}, text={"format": {"type": "json_object"}})
    row = again(trace, NO_ROUTE, refund())
    again(trace, refund())
    assert [sent.path for sent in server.requests] == ["/v1/responses", *["/v1/chat/completions"] * 2]
    body = server.requests[-1].body
    assert (body["reasoning_effort"], body["response_format"]) == ("high", {"type": "json_object"})
    assert (row.basis, "translated to the Chat Completions API" in row.note) == ("re-executed", True)


def test_a_server_that_refuses_the_recorded_api_is_still_asked_but_a_busy_one_is_not(again):
    refusal = apis.openai_error("Responses API is enabled only for a later api-version")
    assert again(on_responses(), refusal, refund()).category == "no_change"
    assert "later api-version" in again(on_responses(), refusal, (400, "other", 0)).note
    assert again(on_messages(), (529, "Overloaded", 0), refund()).category == "error"


def test_inspect_keeps_its_stop_sequences_and_its_forced_tool(again, server):
    call = {"id": "c", "function": "refund", "arguments": ORDER}
    event = {
        "event": "model",
        "model": "m",
        "input": ASKED,
        "tools": [{"name": "refund", "parameters": SCHEMA}],
        "tool_choice": {"name": "refund"},
        "config": {"stop_seqs": ["END"], "max_connections": 4, "reasoning_tokens": 512},
        "output": {"choices": [{"message": {"role": "assistant", "content": "", "tool_calls": [call]}}]},
    }
    row = again({"id": 1, "epoch": 1, "messages": [], "events": [event]}, refund())
    body = server.requests[0].body
    assert (body["stop"], body["tool_choice"]["function"]) == (["END"], {"name": "refund"})
    assert (not_sent(row), row.basis) == (["reasoning_tokens"], "simulated")


def refuses_temperature(answer):
    def respond(request):
        if request.get("temperature", 1) == 1:
            return answer
        said = "Unsupported value: 'temperature' does not support 0 with this model."
        return apis.openai_error(said, "temperature", "unsupported_value")

    return respond


def test_a_refused_setting_is_named_and_the_call_is_simulated(again, server, providers, opened):
    row = again(on_chat(temperature=0), refuses_temperature(refund()))
    assert (row.category, row.basis, not_sent(row)) == ("no_change", "simulated", ["temperature"])
    assert sweep(opened(on_chat(temperature=0)), providers, 2).basis == "simulated"
    assert again(on_chat(temperature=1), refuses_temperature(refund())).basis == "re-executed"
    assert server.requests[-1].body["temperature"] == 1


@pytest.mark.parametrize(("refused", "basis"), [([], "simulated"), (["temperature"], "re-executed")])
def test_a_record_is_simulated_without_a_temperature_that_it_had(server, providers, refused, basis):
    server.script = [refuses_temperature(reply("a"))]
    case = case_of(record("x", provider="m", provider_fingerprint={"refused": refused}))
    assert replay(case, providers=providers).basis == sweep(case, providers, 2).basis == basis


@pytest.mark.parametrize(
    ("settings", "named", "basis"),
    [
        ({"user": "u", "store": True}, ["user", "store"], "re-executed"),
        ({"extra_body": {"guided_regex": "a+"}}, ["guided_regex"], "simulated"),
        ({"temperature": "warm"}, ["temperature"], "simulated"),
        ({"api_key": "k", "extra_headers": {"a": "b"}, "base_url": "u", "timeout": 3}, [], "re-executed"),
    ],
)
def test_what_a_file_may_not_pass_is_named(again, server, settings, named, basis):
    row = again(on_chat(**settings), refund())
    assert (not_sent(row), row.basis) == (named, basis)
    assert server.requests[0].body.keys() == {"model", "seed", "messages", "tools"}


def test_the_labels_of_a_transcript_are_no_settings(again, server):
    labels = {"options": {"A": "Refund"}, "reasoning": "It broke.", "effort": "high", "output_format": "json"}
    run = {"model": "m", "seed": 7.0, "tools": talk.TOOLS, "messages": ASKED + talk.says("No.")}
    row = again(run | labels | {"text": {"verbosity": "low"}}, reply("No."))
    assert (not_sent(row), row.basis, row.seed) == ([], "re-executed", 7)
    assert server.requests[0].body.keys() == {"model", "seed", "messages", "tools", "verbosity"}


# Anthropic's Messages API

THOUGHT = {"type": "thinking", "thinking": "Look first.", "signature": "c2ln"}
THINKING = {"type": "enabled", "budget_tokens": 2000}
LOOKED = [
    *ASKED,
    {"role": "assistant", "content": [THOUGHT, {"type": "text", "text": "Looking."}, apis.TOOL_USE]},
    {
        "role": "user",
        "content": [{"type": "tool_result", "tool_use_id": "toolu_2", "content": "Busy", "is_error": True}],
    },
]


def test_a_call_on_messages_goes_back_as_it_was_recorded(again, server, providers, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "s3cret")
    providers["m"] = Endpoint("m", server.url, api_key_env="TEST_KEY")
    request = {
        "model": "m",
        "max_tokens": 4000,
        "system": "You help.",
        "messages": LOOKED,
        "tools": [{"name": "refund", "description": "Pay back.", "input_schema": SCHEMA}],
        "tool_choice": {"type": "auto", "disable_parallel_tool_use": True},
        "thinking": THINKING,
        "stop_sequences": ["END"],
        "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": SCHEMA}},
    }
    row = again(on_messages(**request), apis.message(THOUGHT, apis.TOOL_USE | {"id": "toolu_3"}))
    headers, body, path = server.requests[0]
    assert (path, body) == ("/v1/messages", request)
    assert (headers["x-api-key"], headers["anthropic-version"]) == ("s3cret", "2023-06-01")
    assert (row.category, row.basis, row.seed) == ("no_change", "re-executed", None)


def test_thinking_is_lost_in_translation_and_is_named(again, server):
    row = again(on_messages(thinking=THINKING, messages=LOOKED), NO_ROUTE, refund())
    assert (not_sent(row), row.basis, "earlier thoughts" in row.note) == (["thinking"], "simulated", True)
    assert "c2ln" not in json.dumps(server.requests[-1].body)


def test_an_address_that_ends_in_messages_takes_every_call_there(again, server, providers):
    providers["m"] = Endpoint("m", f"{server.url}/messages")
    row = again(on_chat(seed=1, tool_choice="required", presence_penalty=1), apis.message(apis.TOOL_USE))
    assert (server.requests[0].path, server.requests[0].body["tool_choice"]) == (
        "/v1/messages",
        {"type": "any"},
    )
    assert (not_sent(row), row.basis) == (["seed", "presence_penalty"], "simulated")
    server.script = [apis.message({"type": "text", "text": '{"answer": "b"}'}, stop_reason="end_turn")]
    assert providers["m"]("q", ["a", "b"], {}, 1) == "b"


def test_encrypted_reasoning_goes_back_to_responses(again, server):
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"}
    history = [
        *ASKED,
        thought,
        apis.FUNCTION_CALL,
        {"type": "function_call_output", "call_id": "c1", "output": "x"},
    ]
    row = again(on_responses(apis.TEXT_ITEM, input=history), apis.response(apis.TEXT_ITEM))
    assert (server.requests[0].body["input"], row.basis) == (history, "re-executed")


# Seeds


def test_a_seed_flip_rests_on_repeated_controls(again, server):
    row = again(
        on_chat(seed=7), lambda request: refund() if request["seed"] == 7 else reply("No."), seed_offset=1
    )
    assert (row.category, [sent.body["seed"] for sent in server.requests]) == ("seed_flip", [8, 7] * 4)


@pytest.mark.parametrize(
    ("script", "category"),
    [
        ([reply("No."), refund(), refund()], "resample_flip"),
        ([reply("No."), refund(), reply("No.")], "not_reproduced"),
    ],
)
def test_one_lucky_control_is_no_seed_flip(again, script, category):
    row = again(on_chat(seed=7), *script, seed_offset=1)
    assert (row.category, row.note.code) == (category, "call_seed_not_honoured")


def test_a_server_that_ignores_seeds_gives_no_seed_flip(server, providers, tmp_path):
    chance = random.Random(1)
    server.script = [lambda request: chance.choice([refund(), reply("No.")])]
    tools = [{"type": "function", "function": {"name": "refund", "parameters": SCHEMA}}]
    runs = [
        {
            "model": "m",
            "seed": seed,
            "tools": tools,
            "id": seed,
            "messages": ASKED + talk.calls("refund", **ORDER),
        }
        for seed in range(60)
    ]
    result = replay(load(written(tmp_path / "runs.json", runs)), providers=providers, seed_offset=100)
    assert result.categories.keys() == {"no_change", "not_reproduced", "resample_flip"}


@pytest.mark.parametrize(("answers", "category"), [("ba" * 4, "seed_flip"), ("babb", "not_reproduced")])
def test_a_record_needs_repeated_controls_of_an_endpoint_too(server, providers, answers, category):
    first, control, *repeats = answers
    server.script = [reply(answer) for answer in (first, control, *reversed(repeats))]
    (row,) = replay(case_of(sampled("x", provider="m")), providers=providers, seed_offset=1).nodes
    assert row.category == category


def test_what_anthropics_compatible_endpoint_ignores_counts_as_not_sent(again, server):
    server.headers["anthropic-organization-id"] = "org"
    row = again(on_chat(seed=7, reasoning_effort="high"), reply("No."), refund(), seed_offset=1)
    assert (row.category, row.basis, row.seed, len(server.requests)) == (
        "resample_flip",
        "simulated",
        None,
        1,
    )
    assert not_sent(row) == ["seed", "reasoning_effort"]


@pytest.mark.parametrize(("signature", "basis"), [("c2ln", "re-executed"), (None, "simulated")])
def test_gemini_is_asked_without_a_seed_and_gets_its_signatures_back(again, server, signature, basis):
    history = ASKED + talk.calls("refund", "Busy", **ORDER)
    if signature:
        history[1]["tool_calls"][0]["extra_content"] = {"google": {"thought_signature": signature}}
    row = again(on_chat(messages=history, frequency_penalty=0), apis.gemini)
    assert (row.category, row.basis, row.seed) == ("no_change", basis, None)
    sent = server.requests[-1].body["messages"][1]["tool_calls"][0]["extra_content"]["google"]
    assert sent == {"thought_signature": signature or "skip_thought_signature_validator"}


# What OpenTelemetry leaves out


def test_the_text_that_came_with_a_call_is_put_back_into_later_prompts(server, opened, tmp_path):
    run = talk.refund_run()
    run[2]["content"] = "I will look it up."

    def events(number, span):
        prompt, answer, _ = list(talk.turns(run))[number - 1]
        logged = [message | {"content": None} if message.get("tool_calls") else message for message in prompt]
        listed = talk.message_events(logged, answer)
        return span | {"events": [{"name": name, "attributes": talk.pairs(body)} for name, body in listed]}

    server.script = [as_recorded(run)]
    result = replay(
        opened(talk.otlp(run, talk.no_content, events)),
        providers={"shop-1": Endpoint("shop-1", server.url, concurrency=1)},
        tools=written(tmp_path / "tools.json", talk.TOOLS),
    )
    assert result.categories == {"no_change": 3}
    assert server.requests[-1].body["messages"] == run[:-1]


@pytest.mark.parametrize(
    ("name", "category", "sent"),
    [
        ("hosted", "not_replayable", {}),
        ("cut_recording", "not_replayable", {}),
        ("custom", "no_change", {}),
        (
            "effort",
            "no_change",
            {"reasoning": {"effort": "high"}, "text": {"format": {"type": "json_object"}}},
        ),
        ("anthropic", "no_change", {"thinking": THINKING}),
    ],
)
def test_calls_that_the_makers_own_clients_recorded(corpus, again, server, name, category, sent):
    trace = json.loads((corpus / "replay-traps" / f"{name}.json").read_text())
    row = again(trace, (200, trace["attributes"]["output.value"], 0))
    assert row.category == category
    assert all(server.requests[0].body[key] == value for key, value in sent.items())
