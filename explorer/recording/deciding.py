"""Asking a provider, and making the record of it."""

import json
from collections.abc import Iterable, Mapping, MutableMapping
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import msgspec

from explorer.drift.providers import Provider, describe_failure
from explorer.errors import ArgumentError
from explorer.record import KEYS, REQUIRED_KEYS, ROOT, GraphRecord, StateHash
from explorer.times import When, format_time, parse_time

_OPTIONAL = {*KEYS, "extra"} - {*REQUIRED_KEYS, "schema_version"} | {"calibration"}


def run_and_record(
    *,
    node_id: str,
    kind: str = "decision",
    question: str,
    answer_set: Iterable[str],
    provider: Provider,
    provider_name: str,
    seed: int | None = None,
    state: MutableMapping[str, Any],
    evidence: Iterable[str] = (ROOT,),
    consumed_fields: Iterable[str] = (),
    deterministic: bool = False,
    inputs: Mapping[str, Any] | None = None,
    timestamp: When | None = None,
    **optional: Any,
) -> GraphRecord:
    """Ask the provider, write its decision into `state` under `node_id`, and return the record.

    `state` holds one graph's decisions so far and nothing else; outside values go in `inputs`.
    If the provider raises, the record has an `error` and no decision.
    `optional` takes the format's other keys, such as `graph_id`, `agent`, `rationale` and `links`.
    """
    if node_id in state:
        raise ArgumentError(f"{node_id!r} is already decided. Give each decision of a graph its own id.")
    if unknown := optional.keys() - _OPTIONAL:
        raise ArgumentError(
            f"Not keys of a record: {', '.join(sorted(unknown))}. Put your own under extra={{...}}."
        )
    keys = {
        "node_id": node_id,
        "kind": kind,
        "question": question,
        "answer_set": _names("answer_set", answer_set),
        "provider": provider_name,
        "provider_seed": seed,
        "evidence": _names("evidence", evidence) or [ROOT],
        "consumed_fields": _names("consumed_fields", consumed_fields),
        "timestamp": format_time(datetime.now(UTC) if timestamp is None else parse_time(timestamp)),
        "deterministic": deterministic,
        "inputs": inputs,
        "provider_fingerprint": getattr(provider, "fingerprint", None),
    }
    record = _validated(keys | optional)

    # The provider sees the inputs as a file holds them, so that a replay gives it the very same state.
    known = (record.inputs or {}) | {node: answer for node, answer in state.items() if answer is not None}
    given = {field: known[field] for field in record.consumed_fields or () if field in known}
    decision, error = None, record.error
    try:
        decision = provider(question, list(record.answer_set or ()), deepcopy(given), seed)
        if not isinstance(decision, str):
            raise TypeError(f"the provider returned {decision!r}, not a string")
    except Exception as failure:  # noqa: BLE001 - a provider is the caller's code
        decision, error = None, describe_failure(failure)
    state[node_id] = decision
    return msgspec.structs.replace(
        record, decision=decision, error=error, state_hash=StateHash.of(state.values())
    )


def _names(key: str, values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise ArgumentError(f"{key} must be a list, such as [{values!r}].")
    return list(values)


def _validated(keys: dict[str, Any]) -> GraphRecord:
    try:
        return msgspec.convert(
            json.loads(json.dumps(msgspec.to_builtins(keys), allow_nan=False)), GraphRecord
        )
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise ArgumentError(
            f"{keys['node_id']!r} cannot be recorded: {error}. Use plain JSON values."
        ) from None
