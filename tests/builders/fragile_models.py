"""Simulated cases whose true flip rates are known, each run with and without stopping early."""

import json
import random
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from explorer import ablate, sweep
from explorer.formats.loader import read_case
from explorer.inputs import InputFile
from explorer.providers.chat import response_of
from explorer.providers.functions import draw
from .records import case_of, record, sampled

TOOLS = [{"type": "function", "function": {"name": "act", "parameters": {"type": "object"}}}]


class Trial(NamedTuple):
    """One run. The top is a part's or a decision's number, or None if no cause is shown."""

    calls: int
    top: int | None
    names_a_false_cause: bool
    intervals: int
    missed: int
    """Intervals without the true rate."""


class Pair(NamedTuple):
    true_top: int | None
    full: Trial
    early: Trial


class _Unkept:
    def reply_to(self, request):
        return None

    def keep_reply(self, request, response):
        pass

    def forget_replies(self, job):
        pass


class _Model:
    def __init__(self, name, rate_of):
        self.name, self.rate_of = name, rate_of

    def chat(self, request):
        which, rate = self.rate_of(request["messages"])
        flips = draw(self.name, which, request["seed"]) < rate
        return response_of("No.", []) if flips else response_of(None, [("act", {})], "tool_calls")


def _acts(number):
    call = {"id": f"c{number}", "type": "function", "function": {"name": "act", "arguments": "{}"}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


@cache
def _trace(calls):
    """The context of its last call has that many parts."""
    messages = [{"role": "user", "content": "0"}, _acts(0)]
    for number in range(1, calls):
        messages += [
            {"role": "tool", "tool_call_id": f"c{number - 1}", "content": str(number)},
            _acts(number),
        ]
    run = {"model": "m", "seed": 0, "tools": TOOLS, "messages": messages}
    return read_case([InputFile("run.json", json.dumps(run).encode())])


def _rates(luck, raised):
    """3 to 12 at one low rate, some of which are raised to between 40% and 100%."""
    usual = luck.choice([0, 0, 0.05, 0.1, 0.2])
    rates = [usual] * luck.randint(3, 12)
    for number in luck.sample(range(len(rates)), raised):
        rates[number] = luck.uniform(0.4, 1)
    return usual, rates


def _missed(intervals, rates):
    return sum(not low <= rate <= high for (low, high), rate in zip(intervals, rates, strict=True))


def _highest(rates):
    return max(range(len(rates)), key=rates.__getitem__)


def _ablation(name, usual, rates, seeds, stop_early):
    def rate_of(messages):
        parts = [message["content"] for message in messages if message["role"] != "assistant"]
        number = parts.index("[withheld]") if "[withheld]" in parts else None
        return number, usual if number is None else rates[number]

    case = _trace(len(rates))
    node = list(case.decisions())[-1][1].id
    result = ablate(
        case,
        node,
        {"m": _Model(name, rate_of)},
        seeds,
        stop_early=stop_early,
        replies=_Unkept(),
        timeout=None,
    )
    causes = [int(part.text) for part in result.parts if part.cause]
    intervals = [row.flip_interval for row in (result.control, *result.parts)]
    missed = _missed(intervals, [usual, *(rates[int(part.text)] for part in result.parts)])
    is_false = any(rates[number] == usual for number in causes)
    return Trial(result.provider_calls, next(iter(causes), None), is_false, len(intervals), missed)


def _sweep_of_calls(name, usual, rates, seeds, stop_early):
    model = _Model(name, lambda messages: (len(messages), rates[len(messages) // 2]))
    result = sweep(
        _trace(len(rates)), {"m": model}, seeds, stop_early=stop_early, replies=_Unkept(), timeout=None
    )
    missed = _missed([row.flip_interval for row in result.nodes], rates)
    top = _highest([row.flip_rate for row in result.nodes])
    return Trial(result.provider_calls, top, rates[top] == usual, len(rates), missed)


def _sweep_of_records(name, usual, rates, seeds, stop_early):
    """The outcome changes with any of the steps, so a step's blame is its own rate."""

    def judge(question, answers, state, seed):
        if state:
            return "b" if "b" in state.values() else "a"
        return "b" if seed and draw(name, question, seed) < rates[int(question)] else "a"

    steps = [str(number) for number in range(len(rates))]
    rows = [sampled(step, seed=0, question=step) for step in steps]
    case = case_of(*rows, record("outcome", "a", steps))
    result = sweep(case, {"judge": judge}, seeds, outcome="outcome", stop_early=stop_early, timeout=None)
    missed = _missed([row.blame_interval for row in result.nodes[:-1]], rates)
    top = _highest([row.blame for row in result.nodes[:-1]])
    return Trial(result.provider_calls, top, rates[top] == usual, len(rates), missed)


KINDS = {"ablation": _ablation, "sweep of calls": _sweep_of_calls, "sweep of records": _sweep_of_records}


def simulated(kind: str, cases: int, seeds: int) -> Iterator[Pair]:
    """Both runs of a case see the same draws. A fifth of the ablations have no cause."""
    for number in range(cases):
        luck = random.Random(f"{kind} {number}")
        raised = luck.choice([0, 1, 1, 1, 2] if kind == "ablation" else [1, 1, 1, 2])
        usual, rates = _rates(luck, raised)
        trials = (KINDS[kind](number, usual, rates, seeds, stop_early) for stop_early in (False, True))
        yield Pair(_highest(rates) if raised else None, *trials)
