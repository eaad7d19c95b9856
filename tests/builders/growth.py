"""A log of claims that can be made longer, shorter or different."""

from datetime import UTC, datetime, timedelta

from tests.builders.records import jsonl, record

START = datetime(2026, 3, 1, tzinfo=UTC)


def claim(number, decision="a", day=0):
    """Each is a graph of its own, and all use one node id."""
    time = (START + timedelta(days=day, minutes=number)).isoformat()
    return record("verdict", decision, graph_id=f"claim-{number}", timestamp=time, inputs={"amount": number})


def claims(numbers, **options):
    return "".join(jsonl(claim(number, **options)) for number in numbers)
