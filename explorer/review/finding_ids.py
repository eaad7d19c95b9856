"""Names for findings that last from one version of a log to the next, and what each finding rests on."""

import hashlib
from collections import Counter
from collections.abc import Iterable

from msgspec import Struct, structs

from explorer.inputs.parts import canonical
from explorer.model import Case, Finding, Graph, arguments_of
from .recognition import digest_of_text, has_gone_on, id_prefix, lasting_id, see

_DIGITS = 12


class Ground(Struct, frozen=True, array_like=True):
    """What one finding rested on when a reviewer settled it. Ledgers store and hash this."""

    id: str
    digest: str
    stages: tuple[str | None, ...] = ()
    """Those of a call, whose run may go on."""
    decisions: int = 0
    """For a finding about a whole run: how many calls it had."""


class Sources:
    """The text from which each id is made. It has no line number, count or file name, since those move."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self._cells: dict[str, dict[str, str]] = {}

    def of(self, finding: Finding) -> str:
        what = finding.kind, finding.rule or finding.rules or "", finding.argument or ""
        graph = self.case.graphs.get(finding.graph or "")
        if graph is None:
            is_about_a_file = finding.subject == finding.file
            return f"{what} {'' if is_about_a_file and len(self.case.files) == 1 else finding.subject}"
        if finding.node is None or not (graph.is_stored or graph.has(finding.node)):
            return f"{what} {_lasting_name(graph)} {str(finding.step or '').removeprefix(id_prefix(graph))}"
        if graph.columnar and graph.columnar.columns.id is None:
            return f"{what} {self._cells_of(graph)[finding.node]}"
        time = graph.node(finding.node).timestamp if graph.is_named_after_file else ""
        return f"{what} {_lasting_name(graph)} {finding.node.removeprefix(id_prefix(graph))} {time}"

    def _cells_of(self, graph: Graph) -> dict[str, str]:
        if graph.columnar and graph.id not in self._cells:
            self._cells[graph.id] = dict(zip(graph.decision_ids, graph.columnar.rows_as_json(), strict=True))
        return self._cells[graph.id]


def _lasting_name(graph: Graph) -> str:
    if not graph.is_named_after_file:
        return lasting_id(graph)
    return str(graph.run.task) if graph.run else ""


def identified(case: Case, findings: Iterable[Finding]) -> list[Finding]:
    """Findings that nothing else tells apart are numbered, from the second on."""
    sources, seen, named = Sources(case), Counter[str](), []
    for finding in findings:
        stem = hashlib.sha256(ascii(sources.of(finding)).encode()).hexdigest()[:_DIGITS]
        seen[stem] += 1
        named.append(structs.replace(finding, id=stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"))
    return named


def stem_of(finding_id: object) -> str:
    return str(finding_id)[:_DIGITS]


def ground_of(case: Case, finding: Finding, decisions: int | None = None) -> Ground:
    """With `decisions`, a run is taken as far as it had got then."""
    name, quote = str(finding.id), str(finding.quote or "")
    graph = case.graphs.get(finding.graph or "")
    if graph is None:
        return Ground(name, _digest(finding.message))
    if finding.ref and graph.has(finding.ref.node):
        seen = see(case, finding.ref)
        return Ground(
            name, _digest(seen.digest, quote), (_digest(quote), *seen.stages) if seen.stages else ()
        )
    # A run's other decisions, such as its outcome, are inferred anew as it goes on.
    made = [(node.choice, arguments_of(graph, node)) for node in (() if finding.step else graph.decisions)]
    calls = [(choice, dict(given or {})) for choice, given in made if given is not None or not graph.run]
    return Ground(name, _digest(quote, canonical(calls[:decisions])), (), len(calls))


def _digest(*parts: str) -> str:
    return digest_of_text(ascii(parts))[:16]


def is_unchanged(case: Case, finding: Finding, was: Ground) -> bool:
    now = ground_of(case, finding, was.decisions)
    return now.digest == was.digest or has_gone_on(was.stages, now.stages)
