"""Small builders of inputs, and Hypothesis strategies for whole graphs."""

import hashlib
import json

from hypothesis import strategies as st

from explorer.formats.loader import read_case
from explorer.inputs import InputFile


def record(node_id, decision="a", evidence=(), reads=None, **more):
    """A complete record, but for its state hash. It reads its evidence unless told otherwise."""
    return {
        "node_id": node_id,
        "kind": "decision",
        "question": f"Question {node_id}?",
        "answer_set": ["a", "b", "c"],
        "decision": decision,
        "provider": "judge",
        "provider_seed": None,
        "calibration": None,
        "evidence": list(evidence) or ["root"],
        "consumed_fields": list(evidence if reads is None else reads),
        "timestamp": "2026-03-02T09:00:00Z",
        "deterministic": True,
    } | more


def sampled(node_id, decision="a", evidence=(), seed=1, **more):
    return record(node_id, decision, evidence, provider_seed=seed, deterministic=False, **more)


def hashed(*records):
    """The records with their state hashes, computed straight from the definition."""
    so_far, result = {}, []
    for each in records:
        decisions = so_far.setdefault(str(each.get("graph_id")), [])
        decisions.append(each["decision"])
        result.append({"state_hash": hashlib.sha256(json.dumps(decisions).encode()).hexdigest()[:16]} | each)
    return result


def jsonl(*records):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in hashed(*records))


def open_files(files, **options):
    """A Case from {name: text, bytes or a JSON value}."""
    return read_case([InputFile(name, as_bytes(content)) for name, content in files.items()], **options)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (content if isinstance(content, str) else json.dumps(content, indent=2)).encode()


def case_of(*records):
    return open_files({"log.jsonl": jsonl(*records)})


DIAMOND = (
    sampled("intake", reads=["text"], inputs={"text": "Café parcel arrived crushed"}),
    sampled("risk", "b", ["intake"], seed=2),
    record("cover", "a", ["intake"]),
    record("tone", "c"),
    record("verdict", "b", ["risk", "cover"], reads=["risk"]),
    record("reply", "a", ["verdict", "tone"]),
)


def agenthood(decisions, edges=(), root=".agenthood"):
    """The files of a folder, from {id: further keys} and (source, target, type) edges."""
    files = {
        f"{root}/decisions/{name}.json": {
            "id": name,
            "timestamp": f"2026-08-{day:02}T09:00:00.000Z",
            "member": "architect",
            "task": f"Task {name}",
            "decision": f"Decision {name}",
            "outcome": "completed",
        }
        | more
        for day, (name, more) in enumerate(decisions.items(), 1)
    }
    listed = [
        {"source": source, "target": target, "relationshipType": kind} for source, target, kind in edges
    ]
    return files | {f"{root}/decisions/edges.json": {"edges": listed}}


def snapshot(*labels, edges=(), **more):
    """A snapshot from labels, each written "id" or "id=label"."""
    nodes = [{"id": text.split("=")[0], "type": "rule", "label": text.split("=")[-1]} for text in labels]
    return {
        "nodes": nodes,
        "edges": [{"source": a, "target": b, "relation": "uses"} for a, b in edges],
    } | more


@st.composite
def edge_lists(draw, cycles=True):
    """A number of nodes, and edges between their indexes."""
    size = draw(st.integers(1, 12))
    pairs = draw(st.lists(st.tuples(st.integers(0, size - 1), st.integers(0, size - 1)), max_size=25))
    return size, [pair for pair in pairs if cycles or pair[0] < pair[1]]


def records_of(size, edges):
    return [record(f"n{node}", evidence=[f"n{a}" for a, b in edges if b == node]) for node in range(size)]


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=6), inner, max_size=3),
    max_leaves=6,
)
