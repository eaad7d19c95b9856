"""The data of a report of format 1 or 2, in today's shape."""

from typing import Any

from explorer.inputs.values import mapping


def with_current_entries(report: dict[str, Any]) -> dict[str, Any]:
    if report.get("schema_version") not in (1, 2) or not isinstance(report.get("review"), list):
        return report
    digest = mapping(report.get("results")).get("digest")
    return report | {"review": [_entry(mapping(entry), digest) for entry in report["review"]]}


def _entry(entry: dict[str, Any], digest: object) -> dict[str, Any]:
    carried = mapping(entry.get("carried"))
    seen = carried.get("seen") or []
    return entry | {
        "serial": entry.get("number"),
        "version": carried.get("version", digest),
        "written_on": carried.get("title"),
        "seen": seen if isinstance(seen, list) and all(seen) else [],
        "places": carried.get("places", []),
    }
