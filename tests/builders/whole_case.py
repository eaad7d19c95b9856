"""All that was read of a case, to compare two ways of reading it."""

from dataclasses import fields

from explorer.event_logs.graph import logs_in
from explorer.review.entries import digest_of
from explorer.traces.graph import traces_among


def facts(case):
    """As text, so that a later change to any part of the case shows."""
    graphs = [(name, g.recording, list(g.nodes.values()), g.edges) for name, g in case.graphs.items()]
    runs = [[getattr(g.trace, f.name) for f in fields(g.trace)] for g in traces_among(case.graphs.values())]
    formats = [(file.name, file.format) for file in case.files]
    events = [log.events for log in logs_in(case)]
    return list(
        map(
            repr,
            [*graphs, *runs, *case.problems, *case.findings, *events, formats, case.census, digest_of(case)],
        )
    )
