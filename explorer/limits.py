"""Every limit, in one place. Reaching one is always reported, never silent."""

from dataclasses import dataclass

MB = 1024 * 1024


@dataclass(frozen=True)
class Limits:
    """`make docs` writes `docs/limits.md` from these fields, their comments and their docstrings."""

    # Reading
    file_bytes: int = 1024 * MB
    """One file, unpacked. Past it: the case is refused."""
    case_bytes: int = 64 * 1024 * MB
    """All files of a case, unpacked. Past it: the case is refused."""
    held_bytes: int = 2048 * MB
    """In memory at once: uploads, archives, all but traces, or one group of traces. Past it: refused."""
    files: int = 200_000
    """Files in a case, archive members included. Past it: the case is refused."""
    archive_depth: int = 3
    """Archives inside archives. Past it: the case is refused."""
    expansion: int = 500
    """Growth on unpacking, past 64 MB (logs reach about 50). Past it: it is refused, so unpack it first."""
    bad_lines: int = 250_000
    """Unreadable lines in one file. Past it: the case is refused, with the first problem."""
    line_length: int = 512 * MB
    """One line, in characters (a trace export is often one). Past it: the line is skipped and listed."""
    nesting: int = 200
    """Levels of lists and objects in one value. Past it: the value is skipped and listed."""
    problems_listed: int = 100
    """Problems of one kind in one file. Past it: the others are counted, with their first and last line."""

    rows_compared: int = 1_000_000
    """Rows of a table. Past it: repeated ids and Parquet's odd cells are not sought. A warning says so."""
    cells_built: int = 30_000_000
    """Cells of a table. Past it: only `summary`, `rates`, `alike` and `sample` take it."""
    groups: int = 1_000_000
    """Groups of one table of rates. Past it: it is refused."""
    command_characters: int = 200_000
    """One command of an agent. Past it: the rest is not parsed, and its effects are called unknown."""
    shells_nested: int = 10
    """Shells inside shells in one command. Past it: the same."""
    rule_steps: int = 10_000
    """Items that a rule goes through for one decision, but for `before.exists`. Past it: it is unchecked."""
    answers_tried: int = 200
    """Answers to one question. Past it: rules are not searched for conflicts there, and that is said."""

    # In the app
    nodes_drawn: int = 2_000
    """Nodes on the canvas. Past it: the graph is drawn around the selected node."""
    nodes_drawn_on_request: int = 10_000
    """The same, when you ask for more. Past it: the others are counted."""
    rows_shown: int = 500
    """Rows of a table, and entries in a list of choices. Past it: the table has pages."""
    characters_shown: int = 600
    """One value. Past it: the rest is folded away."""
    characters_unfolded: int = 20_000
    """One unfolded value. Past it: the raw record downloads whole."""
    messages_shown: int = 200
    """Messages of a conversation. Past it: those around the selection are shown, and the others counted."""
    decisions_at_once: int = 20_000
    """Decisions in a case. Past it: the replay views take one graph, and verifying awaits a visit."""
    decisions_searched: int = 5_000
    """Decisions of a case that stays on disk. Past it: Precedents takes the latest, or on request all."""
    download_bytes: int = 200 * MB
    """An export of a large case, as estimated. Past it: the page gives the command, which streams it."""
    unwatched_seconds: int = 600
    """A replay or sweep whose page was left. Past it: it stops, and keeps what is done."""

    # Providers
    provider_seconds: float = 30
    """One call, unless the provider or `--timeout` sets another time. Past it: the call is an error."""
    hangs_in_a_row: int = 3
    """Timeouts of one provider. Past it: it is not asked again in that replay, or in that graph's sweep."""
    seeds: int = 10_000
    """Seed offsets in one sweep. Past it: the sweep is refused."""
    cluster_seconds: int = 20
    """Waiting for a Dask scheduler, and then for a worker. Past it: the sweep is refused."""

    # Results
    ingested: int = 100
    """Decisions that `ingest` adds from a trace, without `--limit`. Past it: `remaining` counts the rest."""
    patterns: int = 100
    """Patterns listed, unless `--limit` is given. Past it: the rest is counted in `remaining`."""
    sources_listed: int = 20
    """Sources of one value. Past it: the earliest are listed, and `more_sources` counts the rest."""
    picture_nodes: int = 24
    """Nodes in one picture of a report. Past it: the nearest are drawn."""
    rows_printed: int = 10
    """Rows of one table that a report prints. Past it: the others are counted, and unfold on screen."""
    findings_printed: int = 3
    """Like findings, warnings or files that a report prints. Past it: as for rows."""
    report_pictures: int = 12
    """Pictures of findings in a report (a reviewer's flags all get one). Past it: the others are counted."""

    # Serving
    token_characters: int = 16
    """The shortest access token. Past it: the server does not start with a shorter one."""
    wrong_tokens: int = 10
    """Wrong tokens from one address. Past it: it waits a minute."""
    name_characters: int = 120
    """A reviewer's name. Past it: the form takes no more."""
    sign_in_hours: int = 12
    """One sign-in. Past it: the reviewer signs in again."""
    browsers_remembered: int = 10_000
    """Sign-ins at once. Past it: the oldest signs in again."""
    downloads_remembered: int = 500
    """Downloads open to a demo's visitor. Past it: an older one needs its button pressed again."""
    reconnect_seconds: int = 100
    """A tab without its connection (Streamlit allows 120). Past it: its fields are reset."""

    received_bytes: int = 20 * MB
    """One OTLP request, unpacked. Past it: refused with 413."""
    received_at_once: int = 8
    """OTLP requests under way. Past it: refused with 429, and the exporter sends it again."""
    received_file_bytes: int = 8 * MB
    """A file of received requests. Past it: the next is begun."""

    # Caches
    small_case_bytes: int = 64 * MB
    """A case that is kept in memory whole. Past it: traces stay on disk, and are read when wanted."""
    runs_built_bytes: int = 24 * MB
    """The files whose runs such a case keeps built. Past it: those used longest ago are read again."""
    batch_bytes: int = 8 * MB
    """The files that one core reads at a time. Past it: the next are read apart, if no run needs both."""
    nodes_built: int = 100_000
    """Parsed nodes kept for one log. Past it: other graphs are parsed again when they are wanted."""
    cases_in_memory: int = 8
    """Parsed cases that a server keeps. Past it: others are read again when they are opened."""
    disk_cache_bytes: int = 4096 * MB
    """What the workspace keeps of parsed files. Past it: what was used longest ago is deleted."""
    memory_cache_bytes: int = 128 * MB
    """The same for a case opened in Python, which writes nothing. Past it: the rest is worked out again."""
    disk_cache_from_bytes: int = 8 * MB
    """A log of decision records. Past it: its index is kept in the workspace, and it opens faster again."""
    results_kept: int = 8
    """Results of one sort, such as drawings, that a case keeps. Past it: others are worked out again."""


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
