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
    token_characters: int = 16
    """The shortest access token."""
    wrong_tokens: int = 10
    """Wrong tokens from one address, after which it waits a minute."""
    name_characters: int = 120
    """A reviewer's name."""
    sign_in_hours: int = 12
    browsers_remembered: int = 10_000
    """Sign-ins held at once. Past this the oldest has to sign in again."""
    downloads_remembered: int = 500
    """Downloads that stay open to a demo's visitor. An older one needs its button pressed again."""
    reconnect_seconds: int = 100
    """A tab that lost its connection keeps its results this long. It is below Streamlit's own 120."""
    cases_in_memory: int = 8
    """Parsed cases that a server keeps. Others are read again when they are next opened."""
    indexes_kept: int = 16
    """Cases whose search index stays in the cache."""
    ingested: int = 100
    """Decisions that one call of ingest adds from one trace, unless it is given another limit."""
    patterns: int = 100
    """Patterns that one call lists, unless it is given another limit."""


@dataclass(frozen=True)
class Quotas:
    """What the visitors of `serve --demo` may use."""

    visitors: int = 50
    tabs: int = 8
    """Open tabs of one visitor."""
    case_bytes: int = 5 * MB
    """One upload, after decompression."""
    files: int = 1_000
    nodes: int = 10_000
    cases: int = 20
    """Uploads in one workspace."""
    uploads_ingested: int = 5
    """Uploads whose traces are gathered into one case."""
    workspace_bytes: int = 50 * MB
    """Uploads, notes and search indexes of one visitor."""
    waiting_bytes: int = 20 * MB
    """Uploads of one visitor that have arrived and are not opened yet."""
    working_at_once: int = 2
    """Replays, sweeps, reports and uploads being read, on the whole server. Each visitor has one."""
    work_seconds: float = 20
    """One replay, sweep or report, after which it stops and keeps what is done."""
    seeds: int = 200
    decisions_indexed: int = 2_000
    """Decisions of an upload that search by meaning takes. A larger one is searched by keyword."""
    absent_seconds: float = 600
    """From closing the last tab until the workspace is deleted."""
    idle_seconds: float = 7_200
    """From the last click until the workspace is deleted, even if a tab is open."""


LIMITS = Limits()
