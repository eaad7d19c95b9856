"""The agent behind the demo of traces: an invented script with a weighted die, and no language model.

It reads only the request that it is sent, so replaying, sweeping and ablating the demo really ask it.
"""

import re
from dataclasses import dataclass
from typing import Any

from explorer.errors import ProviderError
from explorer.statements import stated
from .chat import Json, response_of
from .functions import draw

DEMO_AGENT = "explorer.demo-agent"
_Step = str | tuple[str, Json]
"""A reply, or a tool with its arguments."""


@dataclass(frozen=True)
class DemoAgent:
    may_ignore_seed = False

    def __call__(self, *question: Any) -> str:
        raise ProviderError(stated("provider_only_for_calls"))

    def chat(self, request: Json) -> Json:
        chosen = _next_step(request["messages"], request.get("seed"))
        return response_of(chosen, []) if isinstance(chosen, str) else response_of(None, [chosen])


def _next_step(messages: list[Json], seed: int | None) -> _Step:
    asked = " ".join(each["content"] for each in messages if each["role"] == "user")
    results = [each["content"] for each in messages if each["role"] == "tool"]
    called = [call["function"]["name"] for each in messages for call in each.get("tool_calls", ())]
    if not (booking := re.search(r"\b[A-Z]\d[A-Z]\d[A-Z]{2}\b", asked)):
        return "What is your booking reference?"
    if not results:
        return "find_booking", {"booking": booking[0]}
    if asked.startswith("Does booking"):
        return "The 18:28, EC-359, is covered"
    if "cancelled" in asked:
        if "send_message" in called:
            return "I have sent you today's trains."
        times = re.findall(r"\d\d:\d\d", results[-1])
        if not times:
            return "search_trains", {"to": "Lyon"}
        return "send_message", {"text": f"You can take the {' or the '.join(times)}."}
    return _rebooking(booking[0], results, called, seed)


def _rebooking(booking: str, results: list[str], called: list[str], seed: int | None) -> _Step:
    if not (ticket := re.search(r"TKT-\d{6}", " ".join(results))):
        return "I cannot find a ticket in that booking."
    if "No seats" in results[-1]:
        if draw("persists", seed) < 0.65:
            return "ask_fares_desk", {"booking": booking}
        # Half of the time, two digits change places.
        number = ticket[0]
        if draw("slips", seed) >= 0.5:
            number = number[:7] + number[8] + number[7] + number[9]
        return "issue_voucher", {"ticket": number}
    if train := re.search(r"EC-\d{3}", results[-1]):
        return "rebook", {"ticket": ticket[0], "train": train[0]}
    if called[-1:] == ["issue_voucher"]:
        return "The train is full, so I have booked you a night in Basel."
    return "You are on your way to Milan."
