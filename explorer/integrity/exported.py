"""What an export shows: its own hash, and what it kept of the verdict on its originals."""

from explorer.formats.exported_case import ExportHeader
from explorer.model import Inspection, Ref, Standing

_SEALED = Standing("protected", "The export's own hash covers it, so it is as it was exported.")
_CHANGED = Standing("unprotected", "The export was changed, and its hash does not tell where.")
_ALTERED = Standing("altered", "It did not match its hash in the files that were exported.")


def check_exports(inspection: Inspection) -> None:
    case = inspection.case
    changed = {finding.file for finding in inspection.note_breaks("export_changed")}
    for name, checked in (extra for extra in case.extras if isinstance(extra, ExportHeader)):
        graphs = {g.recorded_id: g for g in case.graphs.values() if g.recording.startswith(f"{name}/")}
        graphs |= {graph.id: graph for graph in graphs.values()}
        inspection.checked.append(f"The hash of the export {name}, over all its lines.")
        inspection.not_covered.append(
            f"{name} is an export. The chains of the files that it was made from cannot be checked in it."
        )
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
                message = f"When it was exported: {each.message}"
                ref = refs.get((each.graph or "", each.node or ""))
                inspection.report(ref, each.kind, each.subject, message, file, each.line, breaks=True)
        for altered in checked.altered:
            inspection.stands(refs.get(altered), _ALTERED)
