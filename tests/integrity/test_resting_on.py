"""What `verify` says rests on an altered record, where the files record all causes, some or none."""

import json

from explorer import load, verify_chain
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.standings import Standings
from explorer.model import Ref
from tests.builders import events, traces
from tests.builders.records import jsonl, record, write_files


def tally_after(folder, name, text, was, now):
    checkpoint = take_checkpoint(load(write_files(folder, {name: text})))
    assert was in text
    altered = load(write_files(folder, {name: text.replace(was, now)}))
    return " ".join(verify_chain(altered, checkpoint).tally)


def test_where_every_cause_is_recorded_it_says_that_none_names_it(tmp_path):
    text = jsonl(record("a", question="Before?"), record("b"))
    assert "No other decision names that" in tally_after(tmp_path, "log.jsonl", text, "Before", "After")


def test_a_decision_that_only_read_it_is_named(tmp_path):
    text = jsonl(record("a", question="Before?"), record("b", reads=["a"]))
    tally = tally_after(tmp_path, "log.jsonl", text, "Before", "After")
    assert "by reading it: b in log." in tally and "No other" not in tally


def test_without_causes_it_says_that_this_is_not_known(tmp_path):
    rows = [{"node_id": name, "question": f"Pay {name}?", "decision": "yes"} for name in "ab"]
    tally = tally_after(tmp_path, "log.jsonl", jsonl(*rows), "Pay a?", "Pay z?")
    assert "What else rests on that is not known" in tally and "No other" not in tally


def test_the_action_of_an_altered_decision_is_named(tmp_path):
    steps = [events.started("Before"), events.committed("a1"), events.finished()]
    tally = tally_after(tmp_path, "log.jsonl", events.lines(events.traces(t=steps)), "Before", "After")
    assert "action:a1 in log" in tally and "No other" not in tally


def test_in_a_trace_what_follows_is_not_said_to_rest_on_it(tmp_path):
    text = json.dumps(traces.otlp(traces.failing_run()))
    tally = tally_after(tmp_path, "spans.json", text, "Disk full", "Disk fine")
    assert "or coming after it" in tally and "is not known" in tally
    case = load(tmp_path)
    graph, last = list(case.decisions())[-1]
    said = Standings(case, {}).rests_on(Ref(graph.id, last.id))
    assert said == "What it rests on was not recorded. It comes after 4 unprotected records."
