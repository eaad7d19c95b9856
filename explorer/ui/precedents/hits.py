"""The cases that a search found, with those that were decided the other way apart."""

from collections.abc import Sequence

import streamlit as st

from explorer.model import Case, Node, Ref, arguments_of, values_read
from explorer.phrases import as_text, clip, count
from explorer.search.corpus import Filters
from explorer.search.precedents import PrecedentSearch
from explorer.search.similar_cases import SimilarCase, decided_otherwise, is_close, similar_cases
from explorer.times import describe_time
from explorer.ui.explore import view_of
from explorer.ui.widgets import Html, badge, links, markup, muted, tag

_ANSWERS_SHOWN = 3


def results(
    case: Case, search: PrecedentSearch, query: str, k: int, chosen: Filters, reference: Node | None
) -> None:
    found = similar_cases(search, query, k, chosen)
    similar = [each for each in found if each.best.similar]
    distant = [each for each in found if not each.best.similar]
    if chosen.as_of:
        markup.line(f"Only decisions made by {describe_time(chosen.as_of)} were searched.")
    for caveat in search.caveats(chosen):
        markup.warning(caveat)
    if not similar:
        markup.info("Nothing is similar. Try other words, or fewer filters.")
    elif chosen.choice is not None:
        markup.section("Similar cases with this answer", muted(f"Best first, by {search.method}."))
        _cards(case, similar, "similar")
    else:
        whose = "the selected decision's" if reference else "the best match's"
        reference = reference or case.node(similar[0].answers[0])
        otherwise = decided_otherwise(search, query, k, chosen, reference)
        # In a run that gave the same answer, another answer is only a further step.
        alike = {each.run for each in similar if case.node(each.answers[0]).choice == reference.choice}
        otherwise = otherwise and [
            other for other in otherwise if other.run not in alike and not _also_chose(case, other, reference)
        ]
        _side_by_side(
            case, search.method, similar, otherwise, f"{whose}, “{clip(reference.choice or '', 60)}”"
        )
    if distant:
        with st.expander(f"Nearest, but not similar ({len(distant)})"):
            _cards(case, distant, "distant")


def _also_chose(case: Case, other: SimilarCase, reference: Node) -> bool:
    graph = case.graphs[other.best.ref.graph]
    return bool(graph.run) and any(
        (node.type, node.choice) == (reference.type, reference.choice) for node in graph.decisions
    )


def _side_by_side(
    case: Case, method: str, similar: list[SimilarCase], otherwise: list[SimilarCase] | None, answer: str
) -> None:
    apart = {each.answers[0] for each in otherwise or ()}
    left, right = st.columns(2)
    with left:
        overlap = sum(each.answers[0] in apart for each in similar)
        also = f" Of the {count(len(similar), 'best match', 'best matches')}, {overlap} went the other way."
        markup.section("Similar cases", muted(f"Best first, by {method}.", also if overlap else None))
        _cards(case, [each for each in similar if each.answers[0] not in apart], "similar")
    with right:
        close = [each for each in otherwise or () if is_close(each.best, similar[0].best)]
        remark = (
            "Answers in this case are free text, so agreement cannot be told from wording."
            if otherwise is None
            else f"{'Close cases' if close else 'No close case'} with another answer than {answer}."
        )
        markup.section("≠ Decided the other way", muted(remark))
        _cards(case, close, "otherwise")
        if further := [each for each in otherwise or () if each not in close]:
            with st.expander(f"Much less similar than the best match ({len(further)})"):
                _cards(case, further, "further")


def _read(case: Case, ref: Ref) -> Html | None:
    graph, node = case.graphs[ref.graph], case.node(ref)
    values = arguments_of(graph, node) or values_read(graph, node)
    read = " · ".join(f"{field}: {as_text(value)}" for field, value in values.items())
    return tag("p", clip(read, 320)) if read else None


def _answer(case: Case, ref: Ref, asked: str | None = None) -> Html:
    node = case.node(ref)
    question = clip(node.question or "", 240) if node.question != asked else None
    return tag("span", question, " → ", tag("b", links.to(ref, clip(node.choice or "(no answer)", 240))))


def _cards(case: Case, found: Sequence[SimilarCase], group: str) -> None:
    for number, (_, best, (ref, *others)) in enumerate(found):
        node, read = case.node(ref), _read(case, ref)
        sequel = view_of(case, case.graphs[ref.graph]).sequel(ref.node)
        about = (
            node.timestamp and describe_time(node.timestamp),
            node.agent,
            node.outcome if node.outcome != node.choice else None,
        )
        score = (
            f"keyword ({best.match}) {best.score:.2f}"
            if best.similarity is None
            else f"similarity {best.similarity:.2f}"
        )
        also = [_answer(case, other, node.question) for other in others]
        with st.container(border=True, key=f"hit-{group}-{number}", gap="xsmall"):
            markup.show(
                tag("p", _answer(case, ref), badge(node.basis)),
                read,
                tag("p", sequel if isinstance(sequel, Html) else clip(sequel, 320)) if sequel else None,
                tag("p", muted("Also in this case: ", links.listed(also, _ANSWERS_SHOWN))) if also else None,
                muted(links.to(ref), *(f" · {clip(part, 90)}" for part in about if part), f" · {score}"),
                muted(" at ", links.to(best.ref, clip(best.id, 60))) if best.ref != ref else None,
                badge("inferred"),
            )
