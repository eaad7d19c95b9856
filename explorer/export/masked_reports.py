"""Masking a report so that it can still be rechecked, and so that no digest in it confirms a guess.

A recheck must turn the masks in a report's premises back into values. So those that are in the files get
their numbers first, in an order that follows from the files alone.
"""

from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from explorer.analysis.case_masks import masker_for, texts_of
from explorer.analysis.fields import OWN_FIELDS
from explorer.masking.masker import MASK, Level, Masker, texts_in
from explorer.model import Case, light_graphs
from explorer.review.entries import Entry, FindingAct, PinnedGroups, PinnedRates, Retraction, SampleAct
from explorer.review.finding_ids import Sources
from .report import Premises, Report, Results
from .report_page import as_data


def masker_of(case: Case, premises: Premises) -> Masker:
    """The premises may be masked already."""
    level: Level = premises.mask
    masker = masker_for(case, level)
    if not masker.has_work:
        return masker
    places = {file.name: file.sha256 for file in case.files}
    names = sorted(places, key=places.__getitem__)
    graphs = sorted(case.graphs.values(), key=lambda graph: places.get(graph.recording, ""))
    for graph in light_graphs(case, graphs):
        names += graph.id, *(graph.decision_ids if graph.columnar else graph.nodes)
    masker.text("\n".join(["Names", *names]))
    pinned = [entry.act for entry in premises.review if isinstance(entry.act, PinnedRates | PinnedGroups)]
    asked = texts_in([premises.rules, premises.columns, premises.run_options, pinned])
    if MASK.search(asked) or masker.would_mask(asked):
        for text in texts_of(case):
            masker.text(f"File\n{text}")
    return masker


def masked_report(case: Case, report: Report, masker: Masker) -> Report:
    masked = masker.whole(report)
    review = [_with_names(*pair, masker) for pair in zip(masked.review, report.review, strict=True)]
    unstratified = [_without_ignored(entry, case) for entry in review]
    masked = replace(masked, review=review, reviewer=masker.without_credentials(report.reviewer))
    counts = masker.counts(as_data(masked)) if masker.has_work else {}
    if not counts and unstratified == review:
        return masked
    results = without_telling_ids(case, report.results, masked.results, masker)
    return replace(masked, masked=counts, review=_unchained(unstratified), results=results, is_chained=False)


def _with_names(masked: Entry, entry: Entry, masker: Masker) -> Entry:
    """Those who reviewed stand behind the report, and a sign-in often names them by an address."""
    act = masked.act
    if isinstance(act, FindingAct) and isinstance(entry.act, FindingAct):
        act = replace(act, owner=masker.without_credentials(entry.act.owner))
    return replace(masked, reviewer=masker.without_credentials(entry.reviewer), act=act)


def _without_ignored(entry: Entry, case: Case) -> Entry:
    """The strata of a sample would give each drawn row's cell in the ignored column."""
    if not isinstance(entry.act, SampleAct):
        return entry
    drawn = entry.act.drawn
    tables = [graph.columnar for graph in case.graphs.values() if graph.columnar]
    used = {name for table in tables for name in (*table.input_names, *table.columns.roles.values())}
    ignored = {name for table in tables for name in table.other_names} - used
    is_used = drawn.by in used or (drawn.by in OWN_FIELDS and drawn.by not in ignored)
    if is_used or not (tables and drawn.by):
        return entry
    names = {layer.value: f"stratum {number}" for number, layer in enumerate(drawn.strata, 1)}
    strata = tuple(replace(layer, value=names[layer.value]) for layer in drawn.strata)
    decisions = tuple(replace(each, stratum=names[each.stratum]) for each in drawn.decisions)
    return replace(entry, act=replace(entry.act, drawn=replace(drawn, strata=strata, decisions=decisions)))


def _unchained(entries: Sequence[Entry]) -> list[Entry]:
    """Numbers stand for their hashes, which cover what is masked."""
    numbers = {entry.hash: f"{number:08}" for number, entry in enumerate(entries, 1)}
    unchained = []
    for entry in entries:
        act = entry.act
        if isinstance(act, Retraction):
            act = replace(act, entry=numbers.get(act.entry, ""))
        elif isinstance(act, FindingAct):
            act = replace(act, findings=(), anchors=())
        unchained.append(replace(entry, act=act, hash=numbers[entry.hash], previous="", seen=(), within=()))
    return unchained


def without_telling_ids(case: Case, plain: Results, masked: Results, masker: Masker) -> Results:
    """A finding's id is a digest, of a name or of a row that may hold what is masked."""
    sources = Sources(case)
    findings = [
        replace(shown, id=UNSET) if masker.would_mask(sources.of(finding)) else shown
        for finding, shown in zip(plain.audit.findings, masked.audit.findings, strict=True)
    ]
    return replace(masked, audit=replace(masked.audit, findings=findings))
