"""Decision Explorer: explain, replay, rewind and search the decisions of an AI system.

The names below are the whole public API. Everything in the submodules may change.
Importing them loads neither Streamlit nor torch.
"""

from explorer.analysis.ancestry import analyze_decision_impact, explain, trace_decision_chain
from explorer.analysis.comparison import compare
from explorer.analysis.exact_precedents import find_precedents
from explorer.analysis.extraction import extract_decisions
from explorer.analysis.graph_queries import get_context_subgraph, list_node_edges
from explorer.analysis.patterns import synthesize_decisions
from explorer.analysis.shifts import find_shifts
from explorer.analysis.summary import summarise
from explorer.analysis.time_travel import changes_between, state_at
from explorer.drift.endpoint import Endpoint
from explorer.drift.exposure import assess_exposure
from explorer.drift.local_model import LocalModel
from explorer.drift.providers import deterministic_fake, sampled_fake
from explorer.drift.replaying import categorise
from explorer.drift.sweeping import sweep
from explorer.errors import ExplorerError
from explorer.formats.loading import load
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.record import GraphRecord
from explorer.recording.deciding import run_and_record
from explorer.recording.decision_graph import DecisionGraph, replay
from explorer.recording.recorder import Recorder
from explorer.search.precedents import search_precedents

__all__ = [
    "Case",
    "DecisionGraph",
    "Endpoint",
    "ExplorerError",
    "GraphRecord",
    "LocalModel",
    "Recorder",
    "analyze_decision_impact",
    "assess_exposure",
    "categorise",
    "changes_between",
    "compare",
    "deterministic_fake",
    "explain",
    "extract_decisions",
    "find_precedents",
    "find_shifts",
    "get_context_subgraph",
    "list_node_edges",
    "load",
    "replay",
    "run_and_record",
    "sampled_fake",
    "search_precedents",
    "state_at",
    "summarise",
    "sweep",
    "synthesize_decisions",
    "trace_decision_chain",
    "verify_chain",
]
