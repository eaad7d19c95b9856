"""Every limit, in one place. Reaching one is always reported, never silent."""

from dataclasses import dataclass

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    file_bytes: int = 1024 * MB
    """One file, after decompression."""
    case_bytes: int = 2048 * MB
    """All files of one case together, after decompression."""
    files: int = 200_000
    """Files in one case, archive members included."""
    archive_depth: int = 3
    """Archives inside archives."""
    expansion: int = 500
    """How many times its packed size a file of over 64 MB may be. Logs reach about 50."""
    nesting: int = 200
    """Depth of lists and objects in one JSON value."""
    line_length: int = 512 * MB
    """Characters on one line. A whole trace export is often a single line."""
    bad_lines: int = 250_000
    """Lines of one file that are skipped as unreadable, before the file is refused."""
    problems_listed: int = 100
    """Problems of one kind that are listed for one file. The others are counted."""
    nodes_drawn: int = 2_000
    """Nodes on the canvas. A larger graph is drawn around the selected node."""
    rows_shown: int = 500
    """Rows on one page of a table in the app."""
    characters_shown: int = 600
    """Characters of one value before the app folds the rest away."""
    characters_unfolded: int = 20_000
    """Characters of one value that the app shows on request. The raw record downloads whole."""
    provider_seconds: float = 30
    """One call of a provider that sets no time of its own. --timeout changes it."""
    hangs_in_a_row: int = 3
    """Timeouts after which a provider is not asked again in that replay, or in that graph's sweep."""
    seeds: int = 10_000
    """Seed offsets in one sweep."""
    unwatched_seconds: int = 600
    """A replay or sweep in the app stops, keeping what is done, when its page has been left this long."""
    cluster_seconds: int = 20
    """Waiting for a Dask scheduler, and then for its first worker."""
    picture_nodes: int = 24
    """Nodes in one ancestry picture of a report: the nearest ones."""
    report_pictures: int = 12
    """Decisions that a report pictures for a check's finding alone. A reviewer's flags are all pictured."""
    nodes_drawn_on_request: int = 10_000
    """Nodes on the canvas when the reviewer asks for more."""
    nodes_built: int = 100_000
    """Nodes of one log that stay parsed in memory. Other graphs are parsed again when they are wanted."""
    decisions_at_once: int = 20_000
    """In a larger case, the app rewinds and replays one graph at a time, and verifies only on request."""
    cases_in_memory: int = 8
    """Parsed cases that a server keeps. Others are read again when they are next opened."""
    indexes_kept: int = 16
    """Cases whose search index stays in the cache."""
    ingested: int = 100
    """Decisions that one call of ingest adds from one trace, unless it is given another limit."""
    patterns: int = 100
    """Patterns that one call lists, unless it is given another limit."""


LIMITS = Limits()
