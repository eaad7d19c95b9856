import hashlib
import json
import shutil
from contextlib import closing

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer import explain, find_precedents, load, summarise
from explorer.errors import InputError
from explorer.event_logs import story
from explorer.event_logs.graph import logs_in
from tests.builders.events import (
    desk,
    evaluated,
    event_store,
    finished,
    insert,
    lines,
    log_case,
    logs,
    observed,
    started,
    stored,
    traces,
)
from tests.builders.records import DIAMOND, json_values, jsonl, open_files, snapshot


def digests(case):
    return msgspec.structs.asdict(summarise(case).digests)


def findings(case):
    return [(finding.kind, finding.subject) for finding in case.findings]


def standings(case):
    return [event.fate for event in logs_in(case)[0].events]


def bundle(*scenarios, version=1):
    return {"format": "decisiongraph.reference_fixture_bundle", "version": version, "scenarios": scenarios}


def test_the_digests_follow_their_definition():
    def digest(text):
        return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"

    summary = (
        '[{"event_count":2,"finished_at":"2026-03-01T02:00:00Z","last_log_seq":3,"outcome":"success",'
        '"primary_entity_id":"acme","primary_entity_type":"account","started_at":"2026-03-01T00:00:00Z",'
        r'"title":"\u00e9\u007f\ud83d\udcc9","trace_id":"t","workflow":"discount"}]'
    )
    found = digests(log_case(traces(t=[started("é\x7f📉"), observed(), finished()])))
    assert (found["trace_summary"], found["precedent_index"]) == (digest(summary), digest("[]"))
    assert found["full_projection"] == digest(":".join(list(found.values())[:3]))


@given(logs())
def test_every_shape_of_a_log_gives_the_same_digests_and_no_warning(events):
    shapes = (
        lines(events + events[:2]),
        {"scenario": "s", "events": events},
        bundle({"scenario": "s", "events": events}),
        stored(events),
        lines(stored(events)[::-1]),
    )
    expected = digests(log_case(events))
    for shape in shapes:
        case = open_files({"file": shape})
        assert (case.formats, summarise(case).warnings, digests(case)) == (["event-log"], [], expected)


def test_each_event_keeps_its_own_line_and_text_and_each_node_names_its_events():
    text = json.dumps(
        bundle({"scenario": "one", "events": desk()}, {"scenario": "two", "events": desk()}), indent=2
    )
    case = open_files({"bundle.json": text})
    assert list(case.graphs) == list(summarise(case).digests_by_graph) == ["one", "two"]
    assert summarise(case).digests is None
    starts = [n for n, line in enumerate(text.split("\n")) if '"event_id"' in line]
    assert [event.line for log in logs_in(case) for event in log.events] == starts
    assert [json.loads(event.raw) for event in logs_in(case)[1].events] == desk()
    assert case.graphs["one"].nodes["exception:e2"].events == ("new.4", "new.5")


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"idempotency_key": ""}, "invalid_argument"),
        ({"idempotency_key": "é" * 101}, "invalid_argument"),
        ({"event_type": "WorkflowReviewRequested"}, "schema_violation"),
        ({"payload": {"outcome": ""}}, "schema_violation"),
        ({"payload": {"outcome": "success", "deep": [{"rate": 1.0}]}}, "schema_violation"),
        ({"actor": None}, "schema_violation"),
        ({"trace_seq": True}, "schema_violation"),
        ({"idempotency_key": "old.7"}, "idempotency_conflict"),
        ({"trace_id": "old", "trace_seq": 8}, "event_after_finish"),
        ({"trace_seq": 1}, "sequence_invalid"),
        ({"trace_id": "other", "trace_seq": 0}, "sequence_invalid"),
        ({"event_id": "old.1"}, "repeated_id"),
    ],
)
def test_a_broken_rule_is_a_finding_on_its_event_and_the_rest_opens(change, kind):
    bad = traces(open=[started(), evaluated(), finished()])[-1] | change
    case = log_case([*desk(), bad])
    assert findings(case) == [(kind, bad["event_id"])]
    assert case.findings[0].line == logs_in(case)[0].events[-1].line == 18
    assert (standings(case)[-1], json.loads(logs_in(case)[0].events[-1].raw)) == ("rejected", bad)
    assert digests(case) == digests(log_case(desk()))
    assert case.graphs["log"].nodes["trace:open"].choice is None


def test_a_retry_is_compared_after_defaults_and_takes_no_log_seq():
    events = desk()
    retry = events[0] | {"event_id": "again", "trace_seq": 9, "tags": [], "schema_version": 1}
    case = log_case([*events[:8], retry, *events[8:]])
    assert [(e.fate, e.log_seq) for e in logs_in(case)[0].events[8:10]] == [("retry", None), ("accepted", 9)]
    assert not case.findings


def test_a_harmless_word_that_trips_the_secret_screen_does_not_hide_its_trace():
    case = log_case(desk() + traces(east=[started("Pricing for Asia"), evaluated(), finished()]))
    assert findings(case) == [("pii_policy_violation", "east.0")]
    assert "2 later events" in case.findings[0].message
    assert case.graphs["log"].nodes["trace:east"].choice == "success"
    assert digests(case) == digests(log_case(desk()))
    assert "east" not in [hit.trace_id for hit in find_precedents(case)]


def test_a_finding_never_repeats_a_secret():
    case = log_case(traces(t=[started(), observed(header="Bearer hunter2")]))
    assert "hunter2" not in case.findings[0].message


def test_an_event_that_was_refused_and_sent_again_is_told_once():
    first, second, third = traces(t=[started(), observed(), finished()])
    case = log_case([first, third, second, third])
    assert standings(case) == ["accepted", "rejected", "accepted", "accepted"]
    assert digests(case) == digests(log_case([first, second, third]))


@pytest.mark.parametrize(("keep", "later"), [(list, "unaccepted"), (stored, "accepted")])
def test_a_removed_event_breaks_the_sequence_once(keep, later):
    events = keep(desk())
    del events[5]
    case = log_case(events)
    assert findings(case) == [("sequence_invalid", "old.6")]
    assert standings(case)[5:8] == [later, later, "accepted"]


def test_one_wrong_number_does_not_condemn_the_rest_of_its_trace():
    events = stored(desk())
    events[2]["trace_seq"] = 999
    assert findings(log_case(events)) == [("sequence_invalid", "old.2"), ("sequence_invalid", "old.3")]


@pytest.mark.parametrize("spell", [str, float])
def test_sequence_numbers_as_an_export_spells_them_are_read_with_a_warning(spell):
    case = log_case([e | {key: spell(e[key]) for key in ("trace_seq", "log_seq")} for e in stored(desk())])
    assert (digests(case), len(case.problems), case.findings) == (digests(log_case(desk())), 1, ())


def test_an_edited_payload_is_a_finding_and_stays_in_sight():
    events = stored(desk())
    events[13]["payload"]["decision"] = "approved"
    case = log_case(events)
    assert findings(case) == [("payload_hash_mismatch", "new.5")]
    assert logs_in(case)[0].by_id["new.5"].remarks
    assert "1 of 17 do not recompute" in summarise(case).coverage["integrity"].reason
    assert not summarise(log_case(desk())).coverage["integrity"].available


def test_a_stored_log_keeps_its_gaps_and_the_servers_own_event_type():
    events = stored(traces(t=[started(), ("WorkflowReviewRequested", {"by": "ops"}), finished()]))
    case = log_case([event | {"log_seq": event["log_seq"] * 10} for event in events])
    assert ([event.log_seq for event in logs_in(case)[0].events], summarise(case).warnings) == (
        [10, 20, 30],
        [],
    )


def test_tenants_are_separate_logs():
    case = log_case([event | {"tenant_id": tenant} for tenant in "ab" for event in stored(desk())])
    assert (list(case.graphs), case.findings) == (["log/a", "log/b"], ())


def test_an_unreadable_time_stays_unknown_and_is_copied_unchanged():
    case = log_case([event | {"occurred_at": "soon"} for event in traces(t=[started(), finished()])])
    assert case.graphs["log"].nodes["trace:t"].timestamp is None
    assert (len(case.problems), find_precedents(case)[0].finished_at) == (2, "soon")


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ([{k: v for k, v in e.items() if k != "payload"} for e in stored(desk())], "--include-payload"),
        (bundle({"events": desk()}, version=2), "Upgrade"),
        (b"\x37\x7f\x06\x82" + bytes(60), "write-ahead log"),
    ],
)
def test_what_cannot_give_a_graph_says_what_to_do(content, remedy):
    with pytest.raises(InputError, match=remedy):
        open_files({"file": content})


def test_expected_digests_are_checked_wherever_they_come_with_a_log():
    expected = digests(log_case(desk()))
    beside = {"expected_digest.txt": "".join(f"{name}:{digest}\n" for name, digest in expected.items())}
    assert summarise(open_files({"events.json": {"events": desk()}} | beside)).warnings == []
    wrong = [("digest_mismatch", "context_graph"), ("digest_mismatch", "full_projection")]
    assert findings(open_files({"events.json": {"events": desk()[:-1]}} | beside)) == wrong
    assert findings(open_files({"b": bundle({"events": desk()[:-1], "expected_digests": expected})})) == wrong


def test_other_formats_keep_their_files():
    files = {
        "log.jsonl": lines(desk()),
        "records.jsonl": jsonl(*DIAMOND),
        "2026-03-01.json": snapshot("rule"),
    }
    files["span.json"] = {"trace_id": "t", "events": [{"name": "exception", "event_type": "log"}]}
    assert [file.format for file in open_files(files).files] == ["event-log", "records", "snapshot", None]


@given(logs(), st.data())
def test_damage_anywhere_loses_no_event_and_breaks_no_answer(events, data):
    events = json.loads(json.dumps(data.draw(st.sampled_from([events, stored(events)]))))
    for _ in range(data.draw(st.integers(1, 3))):
        event = data.draw(st.sampled_from(events[1:]))
        part = data.draw(st.sampled_from([event, *(v for v in event.values() if isinstance(v, dict) and v)]))
        part[data.draw(st.sampled_from(sorted(part)))] = data.draw(json_values)
    case = log_case(data.draw(st.permutations(events)))
    assert len(logs_in(case)[0].events) == len(events)
    assert all(event.remarks for event in logs_in(case)[0].events if event.fate in ("rejected", "unaccepted"))
    summarise(case)
    for graph in case.graphs.values():
        for node in graph.nodes.values():
            assert set(explain(case, node.id).why or ()) <= graph.nodes.keys()
            assert all(story.tell(event).heading for event in story.events_of(graph.log, node))


class TestSqlite:
    def test_it_gives_the_same_digests_and_is_left_untouched(self, tmp_path):
        with closing(event_store(tmp_path / "dg.db", cursor=17)) as store:
            insert(store, stored(desk()))
        before = (tmp_path / "dg.db").read_bytes()
        case = load(tmp_path / "dg.db")
        assert (digests(case), summarise(case).warnings) == (digests(log_case(desk())), [])
        assert "dg.db-wal" in summarise(case).coverage["integrity"].reason
        assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"dg.db": before}

    @pytest.fixture
    def in_use(self, tmp_path):
        """A copy of a running store, whose last two traces are only in the -wal file."""
        (tmp_path / "live").mkdir()
        with closing(event_store(tmp_path / "live" / "dg.db", cursor=8)) as store:
            insert(store, stored(desk())[:8])
            store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            insert(store, stored(desk())[8:])
            return shutil.copytree(tmp_path / "live", tmp_path / "copy")

    @pytest.mark.parametrize("name", ["dg.db", "."])
    def test_events_in_the_wal_are_read_and_stale_tables_are_not_used(self, in_use, name):
        case = load(in_use / name, strict=True)
        assert [hit.trace_id for hit in find_precedents(case)] == ["new", "old"]
        assert ["rebuilt from the log" in problem.message for problem in case.problems] == [True]

    @pytest.mark.parametrize(
        "damage",
        [
            lambda wal: wal[:-100],
            lambda wal: wal[:-9] + b"damaged!!",
            lambda wal: bytes(len(wal)),
            lambda wal: wal[:24] + bytes(8) + wal[32:],
            lambda wal: wal[:20],
        ],
    )
    def test_a_damaged_wal_is_reported(self, in_use, damage):
        (in_use / "dg.db-wal").write_bytes(damage((in_use / "dg.db-wal").read_bytes()))
        case = load(in_use / "dg.db")
        assert 8 <= len(logs_in(case)[0].events) < 17
        assert any(p.file == "dg.db-wal" and "may be missing" in p.message for p in case.problems)

    def test_a_store_that_is_all_in_its_missing_wal_asks_for_it(self, tmp_path):
        with closing(event_store(tmp_path / "dg.db")) as store:
            insert(store, stored(desk()))
            with pytest.raises(InputError, match=r"dg\.db-wal"):
                open_files({"dg.db": (tmp_path / "dg.db").read_bytes()})

    def test_edited_and_deleted_rows_are_findings(self, tmp_path):
        with closing(event_store(tmp_path / "dg.db", cursor=17)) as store:
            insert(store, stored(desk())[:-1])
            store.execute("UPDATE dg_event_log SET payload_json = replace(payload_json, '90000', '9')")
            store.execute("UPDATE dg_event_log SET payload_json = '{' WHERE event_id = 'new.3'")
        assert findings(load(tmp_path / "dg.db")) == [
            ("sequence_invalid", "dg.db"),
            ("payload_hash_mismatch", "old.1"),
            ("payload_hash_mismatch", "new.3"),
            ("schema_violation", "new.3"),
        ]

    def test_a_cut_off_database_is_an_error(self, in_use):
        with pytest.raises(InputError, match="damaged"):
            open_files({"dg.db": (in_use / "dg.db").read_bytes()[:5000]})
