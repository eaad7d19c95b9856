"""Open Policy Agent's decision logs. Each event is one stated decision, and its input is what was read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from explorer.inputs import BadItem, InputFile, Item, Keys, SourceFile, file_format
from explorer.inputs.values import first, mapping, text, word, words
from explorer.model import Contents, Node
from explorer.phrases import listing
from explorer.records.graph import RecordGraph, RecordNode
from explorer.statements import stated

_KEYS = Keys(
    "decision_id timestamp path query input result error bundles revision erased masked msg",
    labels=Keys("id version"),
)
_VERDICTS = ("allow", "allowed")


def _is_event(value: dict[str, Any]) -> bool:
    event = _KEYS.respell(value)
    return "decision_id" in event and ("labels" in event or event.get("msg") == "Decision Log")


def _has_events(file: InputFile) -> bool:
    return any(map(_is_event, file.objects))


def _is_of_a_server(file: InputFile) -> bool:
    return any({"level", "msg"} <= value.keys() for value in file.objects[:1])


def _claim(files: Sequence[InputFile]) -> list[InputFile]:
    """A server may log much else before its first decision."""
    return [
        file
        for file in files
        if file.fits("opa", _has_events)
        or (file.fits("server", _is_of_a_server) and "openpolicyagent.org/decision_logs" in file.text)
    ]


class _Log(SourceFile):
    def read(self) -> None:
        nodes: dict[str, Node] = {}
        remarked: dict[str, list[int]] = {"opa_other_output": [], "opa_copies": [], "opa_undefined": []}
        for item in self.input.items():
            if isinstance(item, BadItem):
                self.skip(item.line, item.message)
            elif not _is_event(mapping(item.value)):
                if "msg" in mapping(item.value):
                    remarked["opa_other_output"].append(item.line)
                else:
                    self.skip(item.line, stated("opa_not_an_event"))
            elif (kept := nodes.setdefault((node := self._decision(item)).id, node)) is node:
                if node.choice is None and node.error is None:
                    remarked["opa_undefined"].append(item.line)
            elif kept.raw == node.raw:
                remarked["opa_copies"].append(item.line)
            else:
                message = stated("record_id_repeated", id=node.id, line=kept.line)
                self.finding("repeated_id", node.id, message, item.line)
        for code, lines in remarked.items():
            if lines:
                self.problem(lines[0], stated(code, number=len(lines)), harmless=True)
        self.reading.graphs.append(RecordGraph(self.path.stem, Contents(nodes), self.name))

    def _decision(self, item: Item) -> Node:
        event = _KEYS.respell(item.value)
        result: Any = event.get("result")
        labels, error = mapping(event.get("labels")), event.get("error")
        verdict = next((key for key in _VERDICTS if type(mapping(result).get(key)) is bool), None)
        given = event.get("input")
        inputs = given if type(given) is dict else {} if given is None else {"input": given}
        revisions = {
            name: word(mapping(each).get("revision")) for name, each in mapping(event.get("bundles")).items()
        }
        tags = [f"policy {name}@{revision}" for name, revision in revisions.items() if revision]
        tags += [f"policy {event['revision']}"] if event.get("revision") else []
        tags += [
            f"{how} {listing(paths)}" for how in ("erased", "masked") if (paths := words(event.get(how)))
        ]
        return RecordNode(
            id=word(event["decision_id"]) or f"line {item.line}",
            question=word(first(event, "path", "query")) or "(the default decision)",
            label=word(event.get("path")),
            choice=text(result[verdict] if verdict else result),
            rationale=text(result) if verdict and len(result) > 1 else None,
            agent=" ".join(filter(None, ("OPA", word(labels.get("version")), word(labels.get("id"))))),
            timestamp=self.moment(item.line, "timestamp", event.get("timestamp")),
            error=text(mapping(error).get("message") or error),
            has_causes=False,
            consumed=None if "/input" in (words(event.get("erased")) or ()) else tuple(inputs),
            inputs=inputs,
            tags=tuple(tags),
            file=self.name,
            line=item.line,
            raw=item.text,
        )


FORMAT = replace(file_format("opa", "OPA decision logs", _has_events, _Log), claim=_claim)
