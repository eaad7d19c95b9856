"""A masker that knows a case."""

from collections.abc import Iterator

from explorer.inputs import decode
from explorer.masking.masker import Level, Masker
from explorer.model import Case


def texts_of(case: Case) -> Iterator[str]:
    """Its files, by their digests. A table is given with each cell's heading beside it."""
    tables = {graph.recording: graph.columnar for graph in case.graphs.values() if graph.columnar}
    for file in sorted(case.files, key=lambda file: file.sha256):
        if table := tables.get(file.name):
            yield "\n".join(table.rows_as_json())
        elif file.format:
            yield decode(file.data)


def masker_for(case: Case, level: Level) -> Masker:
    masker = Masker(level)
    for text in texts_of(case) if level != "none" else ():
        masker.learn(text)
        masker.go_on_after(text)
    return masker
