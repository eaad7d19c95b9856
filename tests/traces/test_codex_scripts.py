"""The calls inside Codex's scripts, and which outcome is whose."""

import json

import pytest

from explorer import extract_decisions, find_sources
from explorer.model import Ref
from explorer.review.recognition import see
from explorer.traces.readers.javascript import calls_written_in
from tests.builders.agent_logs import (
    codex_call,
    codex_event,
    codex_lines,
    codex_ran,
    codex_said,
    codex_script,
    lines,
)
from tests.builders.records import open_files


def opened(*written):
    return open_files({"r.jsonl": lines([*codex_lines([codex_said("user", "Go.")]), *written])}, strict=True)


def calls(case):
    return [(d.choice, d.outcome) for d in extract_decisions(case) if d.type == "tool_choice"]


def returned(**told):
    return json.dumps({"wall_time_seconds": 0.1, "output": ""} | told)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "tools.a({x: 'it\\'s', \"y\": [1, -2.5, true,], z: `a\nb`,})",
            {"x": "it's", "y": [1, -2.5, True], "z": "a\nb"},
        ),
        ("tools.a()", {}),
        ('const p = "\\u6771\\ud83d\\ude00\\n"; await tools.a(p)', "東😀\n"),
        ("const d = '/srv'; tools.a({dir: d})", {"dir": "/srv"}),
        ("// tools.b(1)\n/* tools.c() */ text('tools.d()'); s.replace(/'/g, ''); tools.a({})", {}),
        ("my.tools.b(); tools.a({x: `\\${HOME}`})", {"x": "${HOME}"}),
    ],
)
def test_arguments_that_are_spelled_out(source, expected):
    assert [(call.name, call.arguments, call.is_computed) for call in calls_written_in(source)] == [
        ("a", expected, False)
    ]


@pytest.mark.parametrize("given", ["{x: `a${n}`}", "{x: 'a' + 'b'}", "{x}", "f(1)", "{x: v}", "'a' 'b'"])
def test_other_arguments_are_kept_as_their_source(given):
    (call,) = calls_written_in(f"let v = 'a'; v = 'b'; tools.a({given})")
    assert (call.arguments, call.is_computed) == (given, True)


@pytest.mark.parametrize("piece", ["tools.a(", '\\"', "`", "/*", "(/", "const a = "])
def test_a_long_broken_script_is_read_in_one_pass(piece):
    found = calls_written_in(piece * 30_000)
    assert len(found) == (30_000 if "tools" in piece else 0)


def test_without_events_what_was_printed_gives_the_outcomes():
    source = "text(await tools.exec_command({cmd: 'a'})); text(await tools.exec_command({cmd: 'b'}))"
    case = opened(*codex_script("c", source, returned(exit_code=0), returned(exit_code=2)))
    assert calls(case) == [("exec_command", "completed"), ("exec_command", "failed")]
    assert calls(opened(*codex_script("c", source, returned(exit_code=2)))) == [("exec_command", None)] * 2


def test_a_command_that_ends_during_a_later_script_fails_once():
    start = "text(await tools.exec_command({cmd: 'make'}))"
    poll = "text(await tools.write_stdin({session_id: 7}))"
    ended = codex_ran("make", 4, "No rule", process_id="7")
    running = codex_script("c1", start, returned(session_id=7))
    assert calls(opened(*running)) == [("exec_command", "still running")]
    case = opened(*running, *codex_script("c2", poll, returned(exit_code=4), events=[ended]))
    assert calls(case) == [("exec_command", "failed"), ("write_stdin", "completed")]
    assert [d.error for d in extract_decisions(case) if d.error] == ["Exit code 4\nNo rule"]


def test_so_does_one_that_was_called_directly():
    items = [
        *codex_call("c1", "exec_command", {"cmd": "make"}, "Chunk ID: 1\nProcess running\nOutput:\n"),
        *codex_call(
            "c2", "write_stdin", {"session_id": 7}, "Chunk ID: 2\nProcess exited with code 4\nOutput:\n"
        ),
    ]
    case = opened(*codex_lines(items)[2:], codex_ran("make", 4, id="c1", process_id="7"))
    assert calls(case) == [("exec_command", "failed"), ("write_stdin", "completed")]


def test_a_scripts_own_error_is_not_laid_to_a_call_that_worked():
    source = "await tools.exec_command({cmd: 'ls'}); nope()"
    script = codex_script(
        "c", source, "Script error:\nReferenceError", events=[codex_ran("ls", 0)], state="failed"
    )
    assert calls(opened(*script)) == [("exec_command", "completed"), ("exec", "failed")]


def test_a_value_that_a_script_worked_out_is_not_called_made_up():
    source = (
        "await tools.mcp__my_shop__pay({order_id: 'ORD-11111'}); await tools.mcp__my_shop__pay({order_id: n})"
    )
    told = {"type": "McpToolCall", "server": "my-shop", "tool": "pay"}
    events = [
        codex_event("item_completed", item=told | {"arguments": {"order_id": order}, "status": status})
        for order, status in (("ORD-22222", "failed"), ("ORD-11111", "completed"))
    ]
    case = opened(*codex_script("c", source, events=events))
    assert calls(case) == [("mcp__my_shop__pay", "completed"), ("mcp__my_shop__pay", "failed")]
    assert [(v.value, v.status) for v in find_sources(case)] == [
        ("ORD-11111", "no_source"),
        ("ORD-22222", "not_checked"),
    ]


def test_a_reviewed_call_is_still_known_once_its_script_has_run():
    script = codex_script("c", "await tools.exec_command({cmd: x})", events=[codex_ran("ls", 0)])
    ref = Ref("t1", "t1:m3.1:tool_choice")
    assert see(opened(*script), ref).continues(see(opened(script[0]), ref))
