"""A file is a chat only if we understand it."""

import pytest

from explorer import ExplorerError
from tests.builders.records import open_files
from tests.builders.samples import as_lines

ASK = {"role": "user", "content": "Book it."}
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": {"name": "book"}}]}
UNREAD_CALLS = {"role": "assistant", "content": "Yes.", "tool_uses": [{"tool": "book"}]}


@pytest.mark.parametrize("layout", [as_lines, lambda entries: {"messages": entries}])
@pytest.mark.parametrize(
    ("unknown", "seen"),
    [
        ({"type": "step.began", "payload": {}}, "entries of the type 'step.began'"),
        ({"op": "run", "what": "book"}, "op, what"),
        ({"role": "tool_outcome", "body": "Done"}, "role, body"),
        ({"role": "functionResult", "content": "Done"}, "messages of the role 'functionResult'"),
        ({"role": "assistant", "content": [{"type": "toolAsk", "x": 1}]}, "blocks of the type 'toolAsk'"),
        ({"role": "user", "content": [{"type": "outcome", "x": 1}]}, "blocks of the type 'outcome'"),
        (UNREAD_CALLS, "calls under the key 'tool_uses'"),
    ],
)
def test_a_file_that_is_mostly_not_understood_is_refused(layout, unknown, seen):
    with pytest.raises(ExplorerError) as refusal:
        open_files({"log": layout([ASK, unknown, unknown])})
    assert "Not understood, in 2 of its first 3 entries" in str(refusal.value)
    assert seen in str(refusal.value)


def test_calls_under_an_unknown_key_are_not_lost_in_silence():
    case = open_files({"log": as_lines([ASK, CALL, UNREAD_CALLS])})
    assert [(p.message.code, p.line, p.harmless) for p in case.problems] == [
        ("calls_under_unknown_key", 3, False)
    ]


@pytest.mark.parametrize("layout", [as_lines, lambda entries: {"messages": entries}])
def test_agents_names_as_roles_are_fine(layout):
    named = [{"role": name, "content": "Go on."} for name in ("planner", "executor", "tool_picker")]
    case = open_files({"log": layout([ASK, *named, CALL | {"role": "booker"}])}, strict=True)
    assert [node.choice for _, node in case.decisions()] == ["book"]


def test_pictures_and_thoughts_are_understood():
    silent = [{"role": "user", "content": [{"type": "image_url", "image_url": {}}]}] * 3
    silent += [{"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm."}]}] * 3
    assert open_files({"log": as_lines([*silent, CALL])}, strict=True).decision_count == 1


@pytest.mark.parametrize(
    "call", [CALL, {"content": [{"type": "tool_use", "id": "1", "name": "book", "input": {}}]}]
)
def test_a_named_agents_call_is_its_own(call):
    chat = [{"role": "planner", "content": "Book it."}, call | {"role": "booker"}]
    case = open_files({"log": as_lines(chat)}, strict=True)
    assert [(node.choice, node.agent) for _, node in case.decisions()] == [("book", "booker")]


@pytest.mark.parametrize(
    "row", [{"role": "admin", "content": "All pages"}, {"type": "reasoning", "id": "prt_1", "text": "Hm."}]
)
def test_what_only_has_a_chats_keys_is_no_chat(row):
    with pytest.raises(ExplorerError, match="Not read"):
        open_files({"log": as_lines([row])})
