"""Generates the JSON Schemas from the stored types: `make schemas`."""

import json
from typing import Any

import msgspec

from explorer.export.report import REPORT_VERSION, Report
from explorer.formats.exported_case import AnyLine
from explorer.integrity.checkpoint import CHECKPOINT_VERSION, Checkpoint
from explorer.locations import APP_ROOT
from explorer.records.readers.amendments import Amendment
from explorer.records.readers.snapshots import SNAPSHOT_VERSION, SnapshotFile
from explorer.records.record import NULLABLE_KEYS, REQUIRED_KEYS, SCHEMA_VERSION, GraphRecord


def _statement(kind: type) -> dict[str, Any]:
    """A problem, a finding or a caveat. Words stand only where an earlier release gave them."""
    properties = {"statement": {"type": "string"}, "values": {"type": "object"}}
    fact = {"type": "object", "properties": properties, "required": list(properties)}
    return {"anyOf": [fact, {"type": "string"}]}


def _schema(root: type, version: int) -> dict[str, Any]:
    definitions = msgspec.json.schema(root, schema_hook=_statement)["$defs"]
    schema = definitions.pop(root.__name__)
    schema["properties"]["schema_version"]["const"] = version
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}


def _line_schema(union: Any, title: str) -> dict[str, Any]:
    """For a JSON Lines file whose lines are of several types."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        **json.loads(json.dumps(msgspec.json.schema(union))),
    }


def _record_schema() -> dict[str, Any]:
    """The contract is stricter than the type, which also holds records with missing keys."""
    schema = _schema(GraphRecord, SCHEMA_VERSION) | {
        "title": "Decision record",
        "required": list(REQUIRED_KEYS),
    }
    properties: Any = schema["properties"]
    del properties["extra"]
    for key in REQUIRED_KEYS:
        properties[key].pop("default", None)
        if key not in NULLABLE_KEYS and "anyOf" in properties[key]:
            options = [option for option in properties[key].pop("anyOf") if option != {"type": "null"}]
            properties[key] |= options[0] if len(options) == 1 else {"anyOf": options}
    properties["state_hash"]["pattern"] = "^[0-9a-fA-F]{16}$"
    return schema


def generate() -> dict[str, dict[str, Any]]:
    """Each schema by its file name."""
    return {
        "decision-record.schema.json": _record_schema(),
        "snapshot.schema.json": _schema(SnapshotFile, SNAPSHOT_VERSION) | {"title": "Snapshot"},
        "amendment.schema.json": _line_schema(Amendment, "Link or tombstone in a log"),
        "checkpoint.schema.json": _schema(Checkpoint, CHECKPOINT_VERSION),
        "exported-case.schema.json": _line_schema(AnyLine, "Line of an exported case"),
        "report.schema.json": _schema(Report, REPORT_VERSION) | {"title": "The data in a report"},
    }


if __name__ == "__main__":
    for name, content in generate().items():
        (APP_ROOT / "schemas" / name).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
