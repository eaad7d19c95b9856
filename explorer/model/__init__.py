"""The Case, and the protocol that every kind of graph keeps."""

from .cache import Cache, per_case
from .case import Case, CaseFile, ChainEntry, Snapshot, Tombstone
from .coverage import Coverage
from .findings import Finding, Problem, Severity, count_problems, finding_about, gravity
from .graph import Census, Contents, FilePart, Graph, arguments_of, title_of_run, values_read
from .inspection import Inspection, Integrity, Standing
from .kind import Kind, Rule, lacking
from .locator import Locator, tombstoned
from .nodes import EVIDENCE, Alternative, Basis, Edge, Node, ProviderCall, Ref, ValueRead, state_of
from .on_disk import OnDisk
from .progress import Progress, unwatched
from .store import each_file, each_graph, light_graphs
from .walks import causes_first, match_in_order, reached
