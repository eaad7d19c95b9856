"""Every format, in the order in which they are asked. The first to claim a file reads it."""

from explorer.event_logs.readers import log_files
from explorer.inputs import Format
from explorer.records.readers import agenthood, opa, record_log, semantica, snapshots, tables
from explorer.traces.readers.registry import SESSIONS, TRACES
from explorer.traces.reading import as_format
from . import exported_case
from .installed import installed_formats
from .wrapped import wrapped_in

_BARE = (
    *map(as_format, SESSIONS),
    tables.FORMAT,
    exported_case.FORMAT,
    log_files.FORMAT,
    semantica.FORMAT,
    agenthood.FORMAT,
    record_log.FORMAT,
    opa.FORMAT,
    *map(as_format, TRACES),
    snapshots.FORMAT,
    tables.CSV_FORMAT,
)
FORMATS = (*_BARE, wrapped_in(_BARE))
_BY_NAME: dict[str | None, Format] = {each.name: each for each in FORMATS}
_UNREAD = Format("", "")


def all_formats() -> tuple[Format, ...]:
    """With those of other packages, which are asked first."""
    return (*installed_formats(frozenset(known.name for known in FORMATS)), *FORMATS)


def format_named(name: str | None) -> Format:
    """For a file that was not read, or was read by a later release, one that says nothing of it."""
    return _BY_NAME.get(name, _UNREAD)
