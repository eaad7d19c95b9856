"""Decision Explorer: explain, replay, rewind and search the decisions of an AI system.

The names below are the whole public API. Everything in the submodules may change.
Importing them loads neither Streamlit nor torch.
"""

from explorer.analysis.ancestry import analyze_decision_impact, explain, trace_decision_chain
from explorer.analysis.choice_rates import rates
from explorer.analysis.comparison import compare
from explorer.analysis.like_cases import alike
from explorer.analysis.samples import sample
from explorer.analysis.shifts import find_shifts
from explorer.analysis.summary import summarise
from explorer.analysis.time_travel import changes_between, state_at
from explorer.drift.exposure import assess_exposure
from explorer.drift.results import categorise
from explorer.errors import ExplorerError
from explorer.evaluation.runs import list_runs
from explorer.event_logs.precedents import find_precedents
from explorer.event_logs.queries import get_context_subgraph, list_node_edges
from explorer.export.frames import decisions_frame, runs_frame
from explorer.formats.loader import load
from explorer.integrity.verification import verify_chain
from explorer.model import Case
from explorer.providers.endpoint import Endpoint
from explorer.providers.functions import deterministic_fake, sampled_fake
from explorer.providers.local_model import LocalModel
from explorer.recorder.decision_graph import DecisionGraph
from explorer.recorder.new_records import run_and_record
from explorer.recorder.recorder import Recorder
from explorer.records.record import GraphRecord
from explorer.rules.own_rules import Rules
from explorer.search.precedents import search_precedents
from explorer.traces.conduct.changes import changes
from explorer.traces.conduct.effect_list import effects
from explorer.traces.extracted import extract_decisions
from explorer.traces.patterns import synthesize_decisions
from explorer.uses.audit import audit, checkpoint
from explorer.uses.drift import ablate, replay, sweep
from explorer.uses.export import export_case
from explorer.uses.gate import gate
from explorer.uses.recheck import recheck
from explorer.uses.report import report
from explorer.uses.results import as_json
from .traces.sourced_values import find_sources

__all__ = [
    "Case",
    "DecisionGraph",
    "Endpoint",
    "ExplorerError",
    "GraphRecord",
    "LocalModel",
    "Recorder",
    "Rules",
    "ablate",
    "alike",
    "analyze_decision_impact",
    "as_json",
    "assess_exposure",
    "audit",
    "categorise",
    "changes",
    "changes_between",
    "checkpoint",
    "compare",
    "decisions_frame",
    "deterministic_fake",
    "effects",
    "explain",
    "export_case",
    "extract_decisions",
    "find_precedents",
    "find_shifts",
    "find_sources",
    "gate",
    "get_context_subgraph",
    "list_node_edges",
    "list_runs",
    "load",
    "rates",
    "recheck",
    "replay",
    "report",
    "run_and_record",
    "runs_frame",
    "sample",
    "sampled_fake",
    "search_precedents",
    "state_at",
    "summarise",
    "sweep",
    "synthesize_decisions",
    "trace_decision_chain",
    "verify_chain",
]
