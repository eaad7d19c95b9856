"""Checks of the choices themselves, and of how they were made."""

import json
from collections.abc import Iterator

from explorer.model import Case, Finding, Graph, Node, Rule, finding_about, lacking, per_case
from explorer.phrases import clip, count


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


@per_case
def _disagreements(case: Case) -> tuple[list[Finding], int]:
    """Those that no seed explains, and how many one does."""
    first: dict[tuple[str, str], Node] = {}
    first_of_seed: dict[tuple[str, str, int | None], tuple[Graph, Node]] = {}
    findings, explained = [], 0
    for graph, node in case.decisions():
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
            message = (
                f"{node.id!r} in {graph.id!r} answered {clip(node.choice, 80)!r}, and {other.id!r} in "
                f"{other_graph.id!r} answered {clip(other.choice or '', 80)!r}, to the same question "
                f"{'with the same values read' if values else 'with nothing read'}."
            )
            if seed is not None:
                message += f" Both had the seed {seed}, so sampling does not explain it."
            findings.append(finding_about(graph, node, "inconsistent_decisions", message))
        else:
            explained += first.setdefault((node.question, state), node).choice != node.choice
    return findings, explained


def _explained_by_seeds(case: Case) -> Iterator[str]:
    if explained := _disagreements(case)[1]:
        yield (
            f"{count(explained, 'decision')} had another answer than the first with the same question and "
            "values. They were sampled with different seeds, or none, which can explain it."
        )


OUTSIDE_SET = Rule({"answer_outside_set": "Answer outside its set"}, unchecked=_sets_unchecked)
"""The readers find these as they go."""
UNSEEDED = Rule({"sampled_without_seed": "Sampled without a seed"}, _unseeded, unchecked=_seeds_unchecked)
INCONSISTENT = Rule(
    {"inconsistent_decisions": "Same question and values, another answer"},
    across_graphs=lambda case: _disagreements(case)[0],
    notes=_explained_by_seeds,
)
