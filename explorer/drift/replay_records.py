"""A replay as decision records, which open again as a second recording."""

from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from explorer.model import Case
from explorer.providers.functions import Provider
from explorer.records.graph import record_of
from explorer.times import format_time
from .records.evaluator import fingerprint_of
from .results import Replay


def replay_as_records(case: Case, report: Replay, providers: Mapping[str, Provider]) -> str:
    """JSON Lines. Each record says its `basis`, so a simulated answer never passes for a recorded one."""
    now = format_time(datetime.now(UTC))
    stand_ins = {stand_in.name: stand_in.provider for stand_in in report.stand_ins}
    lines = []
    for outcome in report.nodes:
        record = None if outcome.is_model_call else record_of(case.node(outcome.ref))
        if record is None:
            continue
        original = {"category": outcome.category, "decision": record.decision, "timestamp": record.timestamp}
        changes: dict[str, object] = {
            "graph_id": outcome.graph,
            "decision": outcome.replayed,
            "state_hash": outcome.state_hash,
            "timestamp": now,
            "basis": outcome.basis,
            "chain": None,
            "extra": (record.extra or {}) | {"replay_of": original},
        }
        if outcome.basis != "recorded":
            # These belong to the original decision, not to this one.
            changes |= {"rationale": None, "outcome": None, "error": None}
        if outcome.decision_agreed is not None:
            name = stand_ins.get(record.provider or "", record.provider or "")
            changes |= {
                "provider": name,
                "provider_seed": outcome.seed,
                "provider_fingerprint": fingerprint_of(providers[name]) if name in providers else None,
            }
        lines.append(msgspec.structs.replace(record, **changes).as_line())
    return "".join(lines)
