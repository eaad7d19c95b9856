"""What an export shows: its own hash, and what it kept of the verdict on its originals."""

from explorer.formats.exported_case import ExportHeader
from explorer.model import Inspection, Ref, Standing
from explorer.statements import stated

_SEALED = Standing("protected", stated("sealed_in_export"))
_CHANGED = Standing("unprotected", stated("in_changed_export"))
_ALTERED = Standing("altered", stated("altered_before_export"))


def check_exports(inspection: Inspection) -> None:
    case = inspection.case
    changed = {finding.file for finding in inspection.note_breaks("export_changed")}
    for name, checked in (extra for extra in case.extras if isinstance(extra, ExportHeader)):
        graphs = {g.recorded_id: g for g in case.graphs.values() if g.recording.startswith(f"{name}/")}
        graphs |= {graph.id: graph for graph in graphs.values()}
        inspection.checked.append(stated("export_hash_checked", file=name))
        inspection.not_covered.append(stated("export_lacks_chains", file=name))
        for graph in graphs.values():
            for node in graph.contents.recorded(graph.nodes):
                inspection.stands(Ref(graph.id, node), _CHANGED if name in changed else _SEALED)
        if not (checked.verifiable if checked else not (case.chain or case.census.chained)):
            inspection.unverifiable.append(name)
        if checked is None:
            continue

        refs = {(known, node): Ref(g.id, node) for known, g in graphs.items() for node in g.nodes}
        noted = {(finding.kind, finding.file, finding.line) for finding in inspection.findings}
        for each in checked.breaks:
            if (each.kind, file := f"{name}/{each.file}", each.line) not in noted:
                message = stated("break_when_exported", text=each.message)
                ref = refs.get((each.graph or "", each.node or ""))
                inspection.report(ref, each.kind, each.subject, message, file, each.line, breaks=True)
        for altered in checked.altered:
            inspection.stands(refs.get(altered), _ALTERED)
