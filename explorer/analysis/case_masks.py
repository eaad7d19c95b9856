"""A masker that knows a case."""

from collections.abc import Iterator
from typing import NamedTuple

from explorer.inputs import decode
from explorer.masking.credentials import Credential, credentials_in
from explorer.masking.masker import Level, Masker, masks_in
from explorer.masking.personal import named_numbers
from explorer.model import Case, CaseFile, each_file
from explorer.model.columns import Tabular


def _tables(case: Case) -> dict[str, Tabular]:
    return {graph.recording: graph.columnar for graph in case.graphs.values() if graph.columnar}


def _by_digest(case: Case) -> list[CaseFile]:
    return sorted(case.files, key=lambda file: file.sha256)


def texts_of(case: Case) -> Iterator[str]:
    """Its files, by their digests. A table is given with each cell's heading beside it."""
    tables = _tables(case)
    for file in _by_digest(case):
        if table := tables.get(file.name):
            yield "\n".join(table.rows_as_json())
        elif file.format:
            yield decode(file.data)


def masker_for(case: Case, level: Level) -> Masker:
    masker = Masker(level)
    if level == "none":
        return masker
    tables = _tables(case)
    files = [file for file in _by_digest(case) if file.format]
    texts = [file for file in files if file.name not in tables]
    scanned = each_file(case, texts, _personal_in_file if level == "personal" else _secrets_in_file)
    for file in files:
        table = tables.get(file.name)
        found = _found_in("\n".join(table.rows_as_json()), level) if table else next(scanned)
        masker.learn_credentials(found.credentials)
        masker.learn_numbers(found.numbers)
        masker.go_on_after(found.masks)
    return masker


class _Found(NamedTuple):
    credentials: list[Credential]
    numbers: dict[str, str]
    masks: list[tuple[str, str]]


def _found_in(text: str, level: Level) -> _Found:
    return _Found(credentials_in(text), named_numbers(text) if level == "personal" else {}, masks_in(text))


def _secrets_in_file(file: CaseFile) -> _Found:
    return _found_in(decode(file.data), "secrets")


def _personal_in_file(file: CaseFile) -> _Found:
    return _found_in(decode(file.data), "personal")
