"""Checks of the choices themselves, and of how they were made."""

import json
from collections.abc import Iterator

from explorer.model import Case, Finding, Graph, Node, Rule, finding_about, lacking
from explorer.phrases import clip


def _sets_unchecked(case: Case) -> list[str]:
    having = sum(bool(node.call.answers) for _, node in case.decisions())
    return lacking(case, having, "an answer set, so their answers were not checked against one")


def _unseeded(case: Case, graph: Graph) -> Iterator[Finding]:
    for node in graph.decisions:
        if (call := node.call).deterministic is False and call.seed is None:
            message = f"{node.id!r} is not deterministic and records no seed, so no replay can repeat it."
            yield finding_about(graph, node, "sampled_without_seed", message)


def _seeds_unchecked(case: Case) -> list[str]:
    having = sum(node.call.deterministic is not None for _, node in case.decisions())
    return lacking(case, having, "whether they were sampled, so their seeds were not checked")


def _inconsistent(case: Case) -> Iterator[Finding]:
    first: dict[tuple[str, str], tuple[Graph, Node]] = {}
    for graph, node in case.decisions():
        values = graph.where(node)
        if values is None or not node.question or node.choice is None:
            continue
        if any(read.source == "missing" for read in values) or not (values or graph.where_is_complete):
            continue
        state = json.dumps({read.field: read.value for read in values}, sort_keys=True, default=str)
        other_graph, other = first.setdefault((node.question, state), (graph, node))
        if other.choice != node.choice:
            message = (
                f"{node.id!r} in {graph.id!r} answered {clip(node.choice, 80)!r}, and {other.id!r} in "
                f"{other_graph.id!r} answered {clip(other.choice or '', 80)!r}, to the same question "
                f"{'with the same values read' if values else 'with nothing read'}."
            )
            if node.call.deterministic is False:
                message += " It is not deterministic, so sampling can explain this."
            yield finding_about(graph, node, "inconsistent_decisions", message)


OUTSIDE_SET = Rule({"answer_outside_set": "Answer outside its set"}, unchecked=_sets_unchecked)
"""The readers find these as they go."""
UNSEEDED = Rule({"sampled_without_seed": "Sampled without a seed"}, _unseeded, unchecked=_seeds_unchecked)
INCONSISTENT = Rule(
    {"inconsistent_decisions": "Same question and values, another answer"}, across_graphs=_inconsistent
)
