"""Runs as tau-bench writes them."""

from tests.builders.conversations import calls, says, user


def trial(task, number, reward, *made, expects=None, **more):
    """Each call is a tool, its arguments, and optionally its result."""
    messages = user(f"Cancel my trip {task}.")
    for place, (tool, given, *result) in enumerate(made):
        messages += calls(tool, *(result or ["ok"]), f"c{place}", **given)
    about = (
        {} if expects is None else {"actions": [{"name": tool, "kwargs": given} for tool, given in expects]}
    )
    return {
        "task_id": task,
        "trial": number,
        "reward": reward,
        "traj": [*messages, *says("Done.")],
        "info": {"task": about},
    } | more


CANCEL = ("cancel", {"booking": "AB12CD"})
TWO_BOOKINGS = [
    trial(1, 0, 1, ("look", {}), CANCEL, expects=[CANCEL]),
    trial(1, 1, 0, ("look", {}), ("cancel", {"booking": "ZZ99XY"}), expects=[CANCEL]),
    trial(2, 0, 0, expects=[CANCEL]),
    trial(2, 1, 0, ("look", {}), expects=[CANCEL]),
]
