"""Asking a provider, and making the record of it."""

import json
from collections.abc import Iterable, Mapping, MutableMapping
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from explorer.errors import ArgumentError
from explorer.model import state_of
from explorer.providers.functions import LEARNT_KEYS, Provider, describe_failure
from explorer.records.record import KEYS, ROOT, GraphRecord, StateHash
from explorer.times import When, format_time, parse_time
from .values import as_builtins

_GIVEN = {*KEYS, "extra"} - {"decision", "provider", "provider_seed", "state_hash", "schema_version", "chain"}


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
    """Ask the provider, write its choice into `state` under `node_id`, and return the record.

    `state` holds one graph's choices so far and nothing else; outside values go in `inputs`.
    If the provider raises, the record has an `error` and no decision.
    `optional` takes the format's other keys, such as `graph_id`, `agent`, `rationale` and `links`.
    """
    if node_id in state:
        raise ArgumentError(f"{node_id!r} is already decided. Give each decision of a graph its own id.")
    asked: dict[str, Any] = {"node_id": node_id, "kind": kind, "question": question, "answer_set": answer_set}
    asked |= {"evidence": evidence, "consumed_fields": consumed_fields, "deterministic": deterministic}
    asked |= {"seed": seed, "inputs": inputs, "timestamp": timestamp}
    record = blank_record(provider, provider_name, **asked, **optional)
    record = answered(record, provider, state)
    state[node_id] = record.decision
    return replace(record, state_hash=StateHash.of(state.values()))


def blank_record(
    provider: Provider, provider_name: str, seed: int | None = None, **given: Any
) -> GraphRecord:
    """The record before its question is asked, or an error if a file could not hold it."""
    if unknown := given.keys() - _GIVEN:
        raise ArgumentError(
            f"Not keys of a record: {', '.join(sorted(unknown))}. Put your own under extra={{...}}."
        )
    keys = {"deterministic": False, "provider_fingerprint": getattr(provider, "fingerprint", None), **given}
    keys |= {key: _names(key, given.get(key, ())) for key in ("answer_set", "evidence", "consumed_fields")}
    keys |= {"provider": provider_name, "provider_seed": seed, "evidence": keys["evidence"] or [ROOT]}
    return _validated(keys | {"timestamp": format_time(time_or_now(given.get("timestamp")))})


def time_or_now(when: When | None) -> datetime:
    return datetime.now(UTC) if when is None else parse_time(when)


def answered(
    record: GraphRecord,
    provider: Provider,
    choices: Mapping[str, Any],
    originals: Mapping[str, Any] | None = None,
) -> GraphRecord:
    """The record with its provider's answer, or with the error that it raised.

    `originals` are the inputs for which the record has only a stand-in. The provider gets them as they are.
    """
    # The provider sees the inputs as a file holds them, so that a replay gives it the very same state.
    fields = record.consumed_fields or ()
    inputs = {**deepcopy(record.inputs or {}), **(originals or {})}
    given = state_of(fields, inputs, {f: choices[f] for f in fields if choices.get(f) is not None})
    answers = list(record.answer_set or ())
    choice, error = ask_provider(provider, record.question, answers, given, record.provider_seed)
    record = replace(record, decision=choice, error=error or record.error)
    # An endpoint learns from its reply which back end answered.
    now = getattr(provider, "fingerprint", None) if isinstance(record.provider_fingerprint, dict) else None
    if isinstance(now, dict) and (learnt := {key: now[key] for key in LEARNT_KEYS if key in now}):
        record = replace(record, provider_fingerprint=record.provider_fingerprint | learnt)
    return record


def ask_provider(
    provider: Provider, question: str, answers: list[str], state: dict[str, Any], seed: int | None
) -> tuple[str | None, str | None]:
    """The answer, or why there is none."""
    try:
        choice = provider(question, answers, state, seed)
        if not isinstance(choice, str):
            raise TypeError(f"the provider returned {choice!r}, not a string")
    except Exception as failure:  # noqa: BLE001 - a provider is the caller's code
        return None, describe_failure(failure)
    return str.__str__(choice), None


def _names(key: str, values: Iterable[str]) -> list[str]:
    if isinstance(values, str):
        raise ArgumentError(f"{key} must be a list, such as [{values!r}].")
    return list(values)


def _validated(keys: dict[str, Any]) -> GraphRecord:
    try:
        return msgspec.convert(json.loads(json.dumps(as_builtins(keys), allow_nan=False)), GraphRecord)
    except (TypeError, ValueError, msgspec.ValidationError) as error:
        raise ArgumentError(
            f"{keys['node_id']!r} cannot be recorded: {error}. Use plain JSON values."
        ) from None
