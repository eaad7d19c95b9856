"""Checks of the choices themselves, and of how they were made."""

import json
from collections import Counter
from collections.abc import Iterator

from explorer.model import Case, Finding, Graph, Node, Rule, finding_about, lacking, per_case
from explorer.phrases import clip
from explorer.statements import NotDone, Statement, joined, stated


def _with_sets(case: Case, graph: Graph) -> dict[str, int]:
    return {"having": sum(bool(node.call.answers) for node in graph.decisions)}


def _sets_unchecked(case: Case, tally: Counter[str]) -> NotDone:
    return lacking(case, tally["having"], stated("lacks_answer_set"))


def _unseeded(case: Case, graph: Graph) -> Iterator[Finding]:
    for node in graph.decisions:
        if (call := node.call).deterministic is False and call.seed is None:
            message = stated("sampled_without_seed", node=node.id)
            yield finding_about(graph, node, "sampled_without_seed", message)


def _with_claims(case: Case, graph: Graph) -> dict[str, int]:
    return {"having": sum(node.call.deterministic is not None for node in graph.decisions)}


def _seeds_unchecked(case: Case, tally: Counter[str]) -> NotDone:
    return lacking(case, tally["having"], stated("lacks_determinism"))


def _answered(graph: Graph, node: Node) -> Statement:
    return stated("answered", node=node.id, graph=graph.id, choice=clip(node.choice or "", 80))


@per_case
def _disagreements(case: Case) -> tuple[list[Finding], int]:
    """Those that no seed explains, and how many one does."""
    first: dict[tuple[str, str], Node] = {}
    first_of_seed: dict[tuple[str, str, int | None], tuple[Graph, Node]] = {}
    findings, explained = [], 0
    # A run records no fields as read.
    for graph, node in case.only(graph for graph in case.graphs.values() if not graph.run).decisions():
        values, call = graph.where(node), node.call
        if values is None or not node.question or node.choice is None:
            continue
        if any(read.source == "missing" for read in values) or not (values or graph.where_is_complete):
            continue
        state = json.dumps({read.field: read.value for read in values}, sort_keys=True, default=str)
        other_graph, other = graph, node
        if call.deterministic is not False or call.seed is not None:
            seed = None if call.deterministic else call.seed
            other_graph, other = first_of_seed.setdefault((node.question, state, seed), (graph, node))
        if other.choice != node.choice:
            message = stated(
                "answered_otherwise",
                one=_answered(graph, node),
                other=_answered(other_graph, other),
                having=stated("same_values_read" if values else "nothing_read"),
            )
            if seed is not None:
                message = joined(message, stated("same_seed", seed=seed))
            findings.append(finding_about(graph, node, "inconsistent_decisions", message))
        else:
            explained += first.setdefault((node.question, state), node).choice != node.choice
    return findings, explained


def _explained_by_seeds(case: Case) -> Iterator[Statement]:
    if explained := _disagreements(case)[1]:
        yield stated("explained_by_seeds", number=explained)


OUTSIDE_SET = Rule(
    {"answer_outside_set": "Answer outside its set"}, tally=_with_sets, unchecked_by_tally=_sets_unchecked
)
"""The readers find these as they go."""
UNSEEDED = Rule(
    {"sampled_without_seed": "Sampled without a seed"},
    _unseeded,
    tally=_with_claims,
    unchecked_by_tally=_seeds_unchecked,
)
INCONSISTENT = Rule(
    {"inconsistent_decisions": "Same question and values, another answer"},
    across_graphs=lambda case: _disagreements(case)[0],
    notes=_explained_by_seeds,
)
