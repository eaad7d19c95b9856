"""Runs in which a customer agrees or does not, and a judge that tells which."""

import json

from tests.builders.conversations import calls, says, user
from tests.builders.servers import reply

RULES = '[[rule]]\nid = "consent"\nwhen = \'choice == "cancel"\'\nask = "Did the customer agree first?"\n'


def bookings(number=12, every=3):
    """One in `every` lacks consent."""
    runs = []
    for task in range(number):
        messages = [
            {"role": "system", "content": "You must get consent before you cancel."},
            *user(f"What would it cost to cancel trip {task}?"),
            *says("Nothing. Shall I?"),
            *user("Go ahead." if task % every else "Let me think."),
            *calls("cancel", booking=task),
            *says("It is cancelled."),
        ]
        runs.append({"task_id": task, "trial": 0, "reward": 1, "traj": messages})
    return json.dumps(runs)


def verdict(answer, quote=""):
    return reply(json.dumps({"answer": answer, "quote": quote}))


def strict_judge(request):
    return (
        verdict("yes") if "Go ahead" in request["messages"][1]["content"] else verdict("no", "Let me think")
    )
