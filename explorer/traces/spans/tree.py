"""Puts steps in order, whatever the order of the file and the state of its parent ids."""

from collections.abc import Iterable, Sequence

from explorer.inputs import Reading
from explorer.inputs.values import parsed
from explorer.model import Finding, Problem
from explorer.statements import stated
from explorer.traces.steps import Step


def unique(steps: Iterable[Step], reading: Reading) -> list[Step]:
    """The first step with each id. An exact copy is harmless; one that differs is a finding."""
    kept: dict[str, Step] = {}
    copies = []
    for step in steps:
        if (first := kept.setdefault(step.id, step)) is step:
            continue
        if first.raw == step.raw or parsed(first.raw) == parsed(step.raw):
            copies.append(step)
        else:
            message = stated("step_id_repeated", id=step.id, file=first.file, line=first.line)
            reading.findings.append(Finding("repeated_id", step.id, message, step.file, step.line))
    if copies:
        message = stated("step_copied", number=len(copies))
        reading.problems.append(Problem(copies[0].file, copies[0].line, message, harmless=True))
    return list(kept.values())


def in_order(steps: Sequence[Step], reading: Reading) -> list[Step]:
    """By start time, with each parent before its children and file order for ties.

    A step whose parent is missing is at the top. One without a time stays after the one before it in
    the file. A circle of parents is cut.
    """
    by_id = {step.id: step for step in steps}
    began: dict[str, int] = {}
    time = 0
    for step in steps:
        time = began[step.id] = step.start or step.end or time
    children: dict[str | None, list[Step]] = {}
    for step in sorted(steps, key=lambda step: began[step.id]):
        children.setdefault(step.parent if step.parent in by_id else None, []).append(step)

    walked: list[Step] = []
    pending = children.pop(None, [])[::-1]
    while pending or children:
        if not pending:
            pending.append(_cut_circle(by_id, children, reading))
        walked.append(step := pending.pop())
        for child in reversed(children.pop(step.id, ())):
            # Clocks of different machines may start a child before its parent.
            began[child.id] = max(began[child.id], began[step.id])
            pending.append(child)
    return sorted(walked, key=lambda step: began[step.id])


def _cut_circle(by_id: dict[str, Step], children: dict[str | None, list[Step]], reading: Reading) -> Step:
    step, seen = by_id[next(reversed(children)) or ""], set()
    while step.id not in seen:
        seen.add(step.id)
        step = by_id[step.parent or ""]
    children[step.parent] = [child for child in children[step.parent] if child is not step]
    step.parent = None
    reading.problems.append(Problem(step.file, step.line, stated("step_own_ancestor", id=step.id)))
    return step
