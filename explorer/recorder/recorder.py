"""Appends decisions to a log as a program makes them. A failure to record never fails the program."""

import json
import logging
import os
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from explorer.model import state_of
from explorer.providers.functions import Provider, describe_failure
from explorer.records.readers.amendments import Amendment, LinkType
from explorer.records.readers.snapshots import SnapshotFile
from explorer.records.record import GraphRecord
from explorer.storage import write_whole
from explorer.times import EPOCH, When, format_time
from .log_file import LogFile
from .new_records import answered, ask_provider, blank_record, time_or_now
from .values import stand_ins


class Recorder:
    """Keeps each graph's state, and appends each record to a hash-chained JSON Lines file.

    An existing log is continued, and several threads and processes may write to one. Whatever cannot be
    recorded gives a `RuntimeWarning`, and the program goes on.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._log = LogFile(self.path)
        self._lock = threading.Lock()
        self._unwritten: dict[tuple[str | None, str], str | None] = {}
        """Answers that did not reach the log. Later decisions of this program still read them."""

    def decide(
        self,
        *,
        node_id: str,
        question: str,
        answer_set: Iterable[str],
        provider: Provider,
        consumed_fields: Iterable[str] = (),
        graph_id: str | None = None,
        **keys: Any,
    ) -> GraphRecord:
        """As `run_and_record`, without `state`. The record is appended before it is returned.

        The provider is asked even if the record cannot be written; `chain` is then None.
        """
        answers, fields = (v if isinstance(v, str) else list(v) for v in (answer_set, consumed_fields))
        record = None
        originals: dict[str, Any] = {}
        with self._guard(f"The decision {node_id!r}"):
            asked: dict[str, Any] = {"question": question, "answer_set": answers, "consumed_fields": fields}
            held, originals = _with_stand_ins(keys)
            record = blank_record(provider, node_id=node_id, graph_id=graph_id, **asked, **held)
        earlier = self._earlier(graph_id, list(fields))
        if record is None:
            given = state_of(
                fields, keys["inputs"] if isinstance(keys.get("inputs"), Mapping) else {}, earlier
            )
            choice, error = ask_provider(provider, question, list(answers), given, keys.get("seed"))
            record = GraphRecord(node_id, question=question, decision=choice, error=error, graph_id=graph_id)
        else:
            record = self._append(answered(record, provider, earlier, originals))
        if record.chain is None:
            self._unwritten[graph_id, node_id] = record.decision
        elif originals:
            _warn(f"JSON cannot hold the inputs {list(originals)} as they are, so {self.path} has stand-ins.")
        return record

    def link(
        self,
        source: str,
        target: str,
        type: LinkType = "CAUSED",
        *,
        graph_id: str | None = None,
        timestamp: When | None = None,
    ) -> bool:
        """Append a causal edge to a decision that is already in the log. Returns whether it was written."""
        return self._amend({"amendment": "link", "source": source, "type": type}, target, graph_id, timestamp)

    def invalidate(
        self,
        node_id: str,
        *,
        by: str,
        reason: str,
        graph_id: str | None = None,
        timestamp: When | None = None,
    ) -> bool:
        """Append a tombstone for a decision, which itself stays. Returns whether it was written."""
        return self._amend(
            {"amendment": "tombstone", "by": by, "reason": reason}, node_id, graph_id, timestamp
        )

    def take_snapshot(
        self,
        nodes: Iterable[Mapping[str, Any]],
        edges: Iterable[Mapping[str, Any]] = (),
        *,
        taken_at: When | None = None,
    ) -> Path | None:
        """Write what is known now into `snapshots/` beside the log. Returns the file, if it was written."""
        with self._guard("The snapshot"):
            moment = time_or_now(taken_at)
            content = {"nodes": list(nodes), "edges": list(edges), "taken_at": format_time(moment)}
            version = msgspec.convert(content, SnapshotFile).schema_version
            text = json.dumps({"schema_version": version} | msgspec.to_builtins(content), indent=2)
            folder = self.path.parent / "snapshots"
            folder.mkdir(parents=True, exist_ok=True)
            stem = f"{self.path.stem}-{(moment - EPOCH) // timedelta(milliseconds=1)}"
            for copy in count(1):
                target = folder / (f"{stem}.json" if copy == 1 else f"{stem}_{copy}.json")
                with suppress(FileExistsError):
                    write_whole(target, f"{text}\n".encode(), replacing=False)
                    return target
        return None

    def _earlier(self, graph_id: str | None, fields: list[str]) -> dict[str, Any]:
        """The decisions among these fields, whichever process made them."""
        with self._lock:
            if any(field not in self._log.graph(graph_id).choices for field in fields):
                # If the log cannot be opened, the append that follows says so.
                with suppress(Exception), self._log.locked():
                    pass
            written = self._log.graph(graph_id).choices
            found = {field: written.get(field, self._unwritten.get((graph_id, field))) for field in fields}
        return {field: answer for field, answer in found.items() if answer is not None}

    def _append(self, record: GraphRecord) -> GraphRecord:
        repeated = False
        with self._guard(f"The decision {record.node_id!r}"), self._lock, self._log.locked() as log:
            graph = self._log.graph(record.graph_id)
            repeated = record.node_id in graph.choices
            record = replace(record, state_hash=graph.running.copy().add(record.decision))
            record = replace(record, chain=self._log.append(log, record.as_json())["chain"])
        if repeated:
            _warn(
                f"{self.path} already has a decision {record.node_id!r}, and readers show only the first. "
                "Give each decision its own id, or each run its own graph_id."
            )
        return record

    def _amend(self, keys: dict[str, Any], target: str, graph_id: str | None, timestamp: When | None) -> bool:
        with self._guard(f"The {keys['amendment']} for {target!r}"):
            keys |= {"target": target, "graph_id": graph_id, "timestamp": format_time(time_or_now(timestamp))}
            line = msgspec.to_builtins(msgspec.convert(keys, Amendment))
            with self._lock, self._log.locked() as log:
                if target not in self._log.graph(graph_id).choices:
                    raise LookupError("the log has no such decision; check the id and the graph_id")
                self._log.append(log, {key: value for key, value in line.items() if value is not None})
            return True
        return False

    @contextmanager
    def _guard(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # noqa: BLE001 - the host program must go on, whatever the cause
            _warn(f"{what} was not recorded in {self.path}. {describe_failure(error)}")


def _with_stand_ins(keys: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys as a file can hold them, and the inputs that had to be replaced for that."""
    inputs = keys.get("inputs")
    if not isinstance(inputs, Mapping) or not (replaced := stand_ins(inputs)):
        return keys, {}
    originals = {name: inputs[name] for name in replaced}
    extra = {**(keys.get("extra") or {}), "inputs_replaced": list(replaced)}
    return keys | {"inputs": {**inputs, **replaced}, "extra": extra}, originals


def _warn(message: str) -> None:
    try:
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    except RuntimeWarning:
        # The host turns warnings into errors, and still must not fail for this one.
        logging.getLogger("explorer").warning(message)
