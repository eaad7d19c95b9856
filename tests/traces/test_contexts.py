"""A context is what the model had at that moment."""

import json

import pytest

from explorer import extract_decisions, find_sources
from tests.builders import agent_logs as build
from tests.builders import conversations as talk
from tests.builders.agent_logs import claude_call, claude_lines, codex_call, codex_lines, codex_said, lines
from tests.builders.exports import as_jsonl
from tests.builders.records import open_files

SYSTEM = {"role": "system", "content": "You take payments."}
LOOK_UP = "c1", "list", {}, "BK-40417"
CANCEL = "c2", "cancel", {"booking_id": "BK-40417"}, "ok"


def statuses(case):
    found = [value.status for value in find_sources(case)]
    assert [value.status for value in find_sources(open_files({"e": as_jsonl(case)}))] == found
    return found


def last_call(case):
    (graph,) = case.graphs.values()
    return graph.flow.call_of(graph.call_steps()[-1][1])


def rollout(*items):
    written = (item if "payload" in item else codex_lines([item])[-1] for item in items)
    return open_files({"r": lines([*codex_lines([]), *written])})


def rolled_back(turns):
    return build.codex_event("thread_rolled_back", num_turns=turns)


@pytest.mark.parametrize(
    ("rollbacks", "status", "asked"),
    [
        ([0], "copied", "ABC"),
        ([1], "copied", "AC"),
        ([2], "no_source", "C"),
        ([1, 1], "no_source", "C"),
        ([9], "no_source", "C"),
    ],
)
def test_turns_that_codex_rolled_back(rollbacks, status, asked):
    a, b, c = (codex_said("user", words) for words in "ABC")
    case = rollout(a, *codex_call(*LOOK_UP), b, *map(rolled_back, rollbacks), c, *codex_call(*CANCEL))
    assert statuses(case) == [status]
    context = last_call(case).context
    assert (context[0].text, "".join(m.text for m in context if m.kind == "user")) == ("You code.", asked)
    assert [d.choice for d in extract_decisions(case)] == ["list", "cancel"]


def test_a_codex_fork_has_its_origin_up_to_where_it_parted():
    origin = codex_lines([codex_said("user", "A"), *codex_call(*LOOK_UP)])

    def fork(end):
        base = {"thread_id": "t1", "end_ordinal_exclusive": end}
        own = codex_lines([codex_said("user", "B"), *codex_call(*CANCEL)], "t2", history_base=base)
        return open_files({"a": lines(origin), "b": lines(own)})

    assert [statuses(fork(end)) for end in (5, 3, 9)] == [["copied"], ["no_source"], ["not_checked"]]
    assert [d.id for d in extract_decisions(fork(5), "t2")] == ["t2:m3.1:tool_choice"]


def recorded(written, *, system="You help.", name="r1"):
    """The lines, with the request of their replies as newer versions of Claude Code save it."""
    shape = {"system": [{"type": "text", "text": system}], "tools": [{"name": "cancel", "input_schema": {}}]}
    saved = [
        {"type": "attachment", "attachment": {}, "rendered": [{"content": "It is Monday."}]},
        {"type": "api-request-shape", "shapeHash": name, "shape": shape},
        {"type": "api-request", "id": f"for {name}", "shapeHash": name, "params": {"model": "claude-x"}},
    ]
    return [
        line | {"sessionId": "s1", "requestRef": f"for {name}"} for line in (written[0], *saved, *written[1:])
    ]


def turn(words, call, start, parent):
    written = claude_lines([("user", words), *claude_call(*call)], start=start)
    written[0]["parentUuid"] = parent
    return written


@pytest.mark.parametrize(
    ("parent", "status", "asked"),
    [
        ("s1-None-12", "copied", "ABC"),
        ("s1-None-2", "no_source", "AC"),
        (None, "no_source", "C"),
        ("lost", "copied", "ABC"),
    ],
)
def test_turns_that_claude_code_rewound(parent, status, asked):
    written = [
        *recorded(turn("A", ("c0", "ls", {}, "ok"), 0, None)),
        *recorded(turn("B", LOOK_UP, 10, "s1-None-2"), system="You cancel.", name="r2"),
        *recorded(turn("C", CANCEL, 20, parent), system="You cancel.", name="r2"),
    ]
    case = open_files({"s.jsonl": lines(written)})
    assert statuses(case) == [status]
    context = last_call(case).context
    assert "".join(message.text for message in context if len(message.text) == 1) == asked
    assert [message.text for message in context if message.kind == "system"] == ["You cancel."]


def test_a_saved_prompt_without_what_was_added_to_the_messages_is_not_whole():
    written = [line for line in recorded(turn("A", CANCEL, 0, None)) if line["type"] != "attachment"]
    assert last_call(open_files({"s.jsonl": lines(written)})).gap.code == "gap_additions_not_saved"


def test_results_that_claude_code_cleared_cut_the_context():
    cleared = {"type": "system", "subtype": "microcompact_boundary", "sessionId": "s1"}
    first, *rest = recorded(turn("A", CANCEL, 0, None))
    assert statuses(open_files({"s.jsonl": lines([first, cleared, *rest])})) == ["not_checked"]


@pytest.mark.parametrize("is_also_attached", [False, True])
def test_a_message_typed_mid_turn_is_there_once(is_also_attached):
    typed = "Also cancel BK-40417."
    written = claude_lines([("user", "List."), *claude_call("c1", "list", {}, "2"), *claude_call(*CANCEL)])
    queued = {
        "type": "queue-operation",
        "operation": "remove",
        "reason": "absorbed_mid_turn",
        "content": typed,
    }
    attached = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": typed}}
    written[3:3] = [attached | {"sessionId": "s1"}] if is_also_attached else []
    written.insert(2, queued | {"sessionId": "s1"})
    case = open_files({"s.jsonl": lines(written)})
    assert [message.kind for message in last_call(case).context] == ["user", "call", "result", "user"]
    last = extract_decisions(case)[-1]
    assert (last.question, last.step) == (typed, "m5.1" if is_also_attached else "m4.1")


def test_a_result_that_was_written_before_its_call():
    ask, call, result, *rest = build.claude_code()
    case = open_files({"s.jsonl": lines([ask, result, call, *rest])}, strict=True)
    assert [d.type for d in extract_decisions(case)] == ["tool_choice", "failure", "retry", "tool_choice"]


@pytest.mark.parametrize(
    ("words", "status"),
    [
        *((mask, "not_checked") for mask in ("[REDACTED]", "<EMAIL_ADDRESS>", "[Scrubbed due to 'auth']")),
        *((mask, "not_checked") for mask in ("[EMAIL_REDACTED]", "***MASKED***", "[Filtered]")),
        *((plain, "no_source") for plain in ("a redacted copy", "<b>masked</b>", "[draft]")),
    ],
)
def test_a_mask_cuts_the_context_wherever_it_stands(words, status):
    messages = [
        SYSTEM,
        *talk.user(f"I am {words}. {'Please hurry. ' * 30}"),
        *talk.calls("pay", order_id="ORD-48213"),
    ]
    assert statuses(open_files({"t.json": talk.otlp(messages)})) == [status]


def test_what_the_server_keeps_cuts_the_context():
    messages = [*talk.user("Pay."), *talk.calls("pay", order_id="ORD-48213")]
    referring = [{"type": "item_reference", "id": "msg_1"}, *messages]
    stored = {
        "messages": messages[:1],
        "prompt": {"id": "pmpt_1"},
        "response": {"choices": [{"message": messages[1]}]},
    }

    def compacted(prompt, reply):
        return talk.genai_attributes(prompt, reply) | {"gen_ai.conversation.compacted": "true"}

    logs = [json.dumps(referring), stored, talk.otlp([SYSTEM, *messages], compacted)]
    gaps = [last_call(open_files({"t.json": log})).gap.code for log in logs]
    assert gaps == ["gap_stored_prompt", "gap_stored_prompt", "gap_compacted"]


def test_a_call_that_code_made_has_no_context():
    trajectory = build.atif()
    step = trajectory["steps"][2]
    step["tool_calls"][0]["arguments"] = {"account_id": "ACC-55120"}
    assert statuses(open_files({"t.json": trajectory}))[0] == "no_source"
    step["llm_call_count"] = 0
    assert statuses(open_files({"t.json": trajectory}))[0] == "not_checked"
