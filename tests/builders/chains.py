"""Builders of hash-chained inputs. The hashes follow the formats' definitions, not the product's code."""

import hashlib
import json
import sqlite3
from contextlib import closing

from explorer import Recorder
from explorer.integrity.checkpoint import take_checkpoint
from explorer.integrity.verification import examine
from tests.builders.records import agenthood, open_files


def chained_folder(names="abcd", edges=(), root=".agenthood", **decisions):
    """An agenthood folder in which each decision `a` has the entry `run-a`."""
    files = agenthood({name: decisions.get(name, {}) for name in names}, edges, root)
    previous = None
    for number, name in enumerate(names, 1):
        decision = files[f"{root}/decisions/{name}.json"]
        entry = {
            "entityId": f"run-{name}",
            "entityType": "decision",
            "activityId": "run:architect",
            "agentId": "architect",
            "sourceDocument": decision["task"][:500],
            "timestamp": decision["timestamp"],
            "metadata": {},
        }
        text = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        entry |= {"metadata": {"decisionId": name, "success": True}, "sequenceId": number}
        entry |= {"previousChecksum": previous} if previous else {}
        entry["checksum"] = previous = hashlib.sha256(f"{text}\n{previous or ''}".encode()).hexdigest()
        files[f"{root}/provenance/run-{name}.json"] = entry
    return files


def entry_file(name):
    return f".agenthood/provenance/run-{name}.json"


def decision_file(name):
    return f".agenthood/decisions/{name}.json"


def asking(node, answer="a", **more):
    keys = {"question": f"Question {node}?", "answer_set": ["a", "b", "c"], "provider_name": "p"}
    return {"node_id": node, "provider": lambda *_: answer, "deterministic": True, **keys} | more


def recorded_lines(path, names="abcd"):
    """The lines of a chain of decisions, written by the recorder."""
    recorder = Recorder(path)
    for before, name in zip(["root", *names], names, strict=False):
        recorder.decide(**asking(name, evidence=[before]))
    return [json.loads(line) for line in path.read_text().splitlines()]


def as_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def events(*steps, trace="t1", first=1):
    """Stored events of one trace: its start, and then each (type, payload)."""
    start = {"workflow": "w", "title": "Refund", "primary_entity": {"entity_type": "order", "entity_id": "1"}}
    return [
        {
            "event_id": f"{trace}-{number}",
            "trace_id": trace,
            "trace_seq": number,
            "log_seq": first + number,
            "event_type": kind,
            "occurred_at": f"2026-03-02T09:{first + number:02}:00Z",
            "source": {"producer_id": "desk", "system": "shop"},
            "actor": {"actor_type": "agent", "actor_id": "desk"},
            "idempotency_key": f"{trace}-{number}",
            "payload": payload,
            "payload_hash": "sha256:"
            + hashlib.sha256(json.dumps(payload, sort_keys=True, separators=(",", ":")).encode()).hexdigest(),
        }
        for number, (kind, payload) in enumerate([("TraceStarted", start), *steps])
    ]


def approval(decision, subject="exception:x"):
    kind, name = subject.split(":")
    return "ApprovalRecorded", {
        "approval_id": "ap",
        "subject": {"subject_type": kind, "subject_id": name},
        "approver": {"actor_type": "person", "actor_id": "mia"},
        "decision": decision,
    }


COMMIT = "ActionCommitted", {"action_id": "pay", "status": "success"}
FINISH = "TraceFinished", {"outcome": "success"}


def store_events(database, stored):
    """Add rows to the table of an open SQLite event store."""
    for event in stored:
        row = {key: value for key, value in event.items() if not isinstance(value, dict)}
        row |= (
            event["source"]
            | event["actor"]
            | {"payload_json": json.dumps(event["payload"]), "tags_json": "[]"}
        )
        database.execute(f"CREATE TABLE IF NOT EXISTS dg_event_log ({', '.join(row)})")
        database.execute(f"INSERT INTO dg_event_log VALUES ({', '.join('?' * len(row))})", list(row.values()))


def event_store(path):
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    return closing(database)


def verified(files, since=None):
    """The verification of some files, against a checkpoint of others."""
    return examine(open_files(files), since and take_checkpoint(open_files(since)))[0]


def found(result):
    return [(finding.kind, finding.subject) for finding in result.findings]
