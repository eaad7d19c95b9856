"""Builders of DecisionGraph event logs in every shape, and a Hypothesis strategy for whole logs."""

import hashlib
import json
import sqlite3
from collections import Counter

from hypothesis import strategies as st

from tests.builders.records import open_files


def started(title="Discount for Acme", entity="acme"):
    primary = {"entity_type": "account", "entity_id": entity, "system": "crm"}
    return "TraceStarted", {"workflow": "discount", "title": title, "primary_entity": primary}


def observed(input_id="arr", **facts):
    return "InputObserved", {
        "input_id": input_id,
        "source": {"system": "warehouse", "object_type": "row", "object_id": "7"},
        "facts": [{"key": key, "value": {"type": "string", "value": value}} for key, value in facts.items()],
    }


def evaluated(decision="allow", inputs=(), policy="cap", version="1"):
    named = {"policy_id": policy, "policy_version": version}
    return "PolicyEvaluated", {"policy": named, "inputs": list(inputs), "decision": decision}


def requested(exception_id="e1", version="1", reason="A rival quoted less"):
    named = {"policy_id": "cap", "policy_version": version}
    return "ExceptionRequested", {"exception_id": exception_id, "policy": named, "reason": reason}


def ruled(decision="approved", subject="e1", by="maria", kind="exception"):
    return "ApprovalRecorded", {
        "approval_id": f"on-{subject}",
        "subject": {"subject_type": kind, "subject_id": subject},
        "approver": {"actor_type": "person", "actor_id": by},
        "decision": decision,
    }


def cited(trace_id):
    return "PrecedentCited", {"cited_trace_id": trace_id, "reason": "Same tier"}


def proposed(action_id="a1"):
    return "ActionProposed", {
        "action_id": action_id,
        "action_type": "update",
        "target_entity": {"entity_type": "order", "entity_id": "so:1"},
        "target_system": "erp",
        "changes": [{"path": "discount", "old_value": None, "new_value": {"type": "int", "value": "22"}}],
    }


def committed(action_id="a1"):
    return "ActionCommitted", {"action_id": action_id, "status": "success"}


def finished(outcome="success"):
    return "TraceFinished", {"outcome": outcome}


def envelopes(steps):
    """Bare envelopes from (trace id, step) pairs. Each occurs an hour after the one before."""
    lengths, events = Counter(), []
    for hour, (trace_id, (event_type, payload)) in enumerate(steps):
        name = f"{trace_id}.{lengths[trace_id]}"
        events.append(
            {
                "event_id": name,
                "trace_id": trace_id,
                "trace_seq": lengths[trace_id],
                "event_type": event_type,
                "occurred_at": f"2026-03-{1 + hour // 24 % 28:02}T{hour % 24:02}:00:00Z",
                "source": {"producer_id": "desk", "system": "agents"},
                "actor": {"actor_type": "agent", "actor_id": "bot"},
                "idempotency_key": name,
                "payload": payload,
            }
        )
        lengths[trace_id] += 1
    return events


def traces(**steps):
    return envelopes((trace_id, step) for trace_id, own in steps.items() for step in own)


def desk():
    """An approved exception, a rejected one that cites it, and a trace that has not finished."""
    return traces(
        old=[
            started("Bakery chain asks for a fifth off"),
            observed(amount="90000"),
            evaluated("require_exception", ["arr"]),
            requested("e1"),
            proposed("a1"),
            ruled("approved", "e1"),
            committed("a1"),
            finished(),
        ],
        new=[
            started("Café wants a third off", "zürich"),
            observed(amount="1200"),
            evaluated("require_exception", ["arr"], version="2"),
            cited("old"),
            requested("e2", "2"),
            ruled("rejected", "e2"),
            finished("failure"),
        ],
        open=[started("Florist renewal"), evaluated()],
    )


def stored(events):
    """The events as a store keeps them, hashed straight from the definition."""

    def digest(payload):
        text = json.dumps(payload, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"

    return [
        event
        | {"log_seq": n, "recorded_at": "2026-04-01T00:00:00Z", "payload_hash": digest(event["payload"])}
        for n, event in enumerate(events, 1)
    ]


def lines(events):
    return "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events)


def log_case(events):
    return open_files({"log.jsonl": lines(events)})


def event_store(path, cursor=None):
    """An open SQLite store in WAL mode. Until it is closed, what is inserted stays in its -wal file."""
    store = sqlite3.connect(path, isolation_level=None)
    store.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = OFF;
        CREATE TABLE dg_event_log (
            log_seq INTEGER PRIMARY KEY, event_id UNIQUE, trace_id, trace_seq, event_type, occurred_at,
            recorded_at, producer_id, system, subsystem, actor_type, actor_id, correlation_id,
            causation_event_id, idempotency_key, schema_version, payload_json, payload_hash, tags_json
        );
        CREATE TABLE dg_projection_meta (projection_name, last_processed_log_seq);
        """
    )
    store.execute("INSERT INTO dg_projection_meta VALUES ('context_graph', ?)", [cursor or 0])
    return store


def insert(store, events):
    for event in events:
        row = {key: value for key, value in event.items() if key not in ("source", "actor", "payload")}
        row |= event["source"] | event["actor"] | {"payload_json": json.dumps(event["payload"], indent=1)}
        row |= {"tags_json": "[]", "schema_version": 1}
        store.execute(
            f"INSERT INTO dg_event_log ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})",
            [*row.values()],
        )


@st.composite
def logs(draw):
    """Valid envelopes of interleaved traces that share inputs, policies, exceptions, actions and people."""
    name = st.sampled_from(["a", "B", "é:1", "📉"])
    step = st.one_of(
        st.builds(observed, name, amount=name),
        st.builds(evaluated, inputs=st.lists(name, max_size=2), version=name),
        st.builds(requested, name, name),
        st.builds(
            ruled,
            st.sampled_from(["approved", "rejected"]),
            name,
            name,
            st.sampled_from(["exception", "action"]),
        ),
        st.builds(cited, name),
        st.builds(proposed, name),
        st.builds(committed, name),
        st.builds(finished, st.sampled_from(["success", "failure"])),
    )
    steps, last = [], {}
    for trace_id, drawn in draw(st.lists(st.tuples(name, step), min_size=1, max_size=30)):
        if trace_id not in last:
            steps.append((trace_id, started(entity=draw(name))))
        if last.get(trace_id) != "TraceFinished":
            steps.append((trace_id, drawn))
            last[trace_id] = drawn[0]
    return envelopes(steps)
