"""The kept results of the release d2a7bd8, which did not name their own kind or that of their rows."""

import json
from typing import Any

_KINDS = {"replay": "replay", "what-if": "replay", "sweep": "sweep", "ablate": "ablation"}


def current_result(about_text: str, result_text: str) -> tuple[str, str]:
    """One that is damaged stays as it is, and says so when it is opened."""
    try:
        about = json.loads(about_text)
        result = json.loads(result_text)
        result["kind"] = _KINDS[about["kind"]]
        for row in result.get("nodes", ()):
            _convert_row(row)
        for part in result.get("parts", ()):
            if not (part["runs"] and result["control"]["runs"]):
                part["cause"] = part["changes_arguments"] = None
        about["form"] = dict(_current_field(key, value) for key, value in about["form"].items())
        about["form"]["set-stop-early"] = False
    except (ValueError, TypeError, KeyError, AttributeError):
        return about_text, result_text
    return json.dumps(about), json.dumps(result)


def _convert_row(row: dict[str, Any]) -> None:
    row["kind"] = "call" if "not_recorded" in row or "others" in row else "record"
    if row["kind"] == "record" and row.get("answers") and not (any(row["answers"]) or row["left_out"]):
        row["obstacle"] = "There is no provider to ask."


def _current_field(key: str, value: Any) -> tuple[str, Any]:
    """Two switches have become choices of what is asked again."""
    if key.startswith("set-one-graph-"):
        return key.replace("one-graph", "replay-scope", 1), "run" if value else "all"
    if key.startswith("set-sweep-all-"):
        return key.replace("sweep-all", "sweep-scope", 1), "all" if value else "run"
    return key, value
