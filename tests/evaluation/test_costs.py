"""Tokens by kind, and what they cost."""

import json

import pytest
from genai_prices import Usage, calc_price

from explorer import as_json, list_runs
from explorer.traces.calls.usage import used_in
from tests.builders.agent_logs import claude_lines
from tests.builders.records import open_files
from tests.builders.samples import as_lines
from tests.conftest import DEMOS

TOKENS = {"input": 100, "cache_write": 0, "cache_read": 900, "output": 50}


@pytest.mark.parametrize(
    "usage",
    [
        {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50},
        {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}, "completion_tokens": 50},
        {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 900}, "output_tokens": 50},
        {"input_tokens": 1000, "cached_input_tokens": 900, "output_tokens": 50, "reasoning_output_tokens": 9},
        {"prompt_tokens": 1000, "cache_read_input_tokens": 900, "completion_tokens": 50},
        {"input": 1000, "cached": 900, "output": 10, "thoughts": 40},
        {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 50},
        {"input_tokens": "1000", "cache_read.input_tokens": "900", "output_tokens": "50"},
        {"prompt": 1000, "prompt_details.cache_read": 900, "completion": 50},
        {"input_tokens": 100, "input_tokens_cache_read": 900, "output_tokens": 50, "total_tokens": 1050},
    ],
)
def test_cached_tokens_count_once_in_every_dialect(usage):
    assert as_json(used_in(usage).usage) == TOKENS


def session(model, *usages):
    lines = claude_lines([("user", "Go."), *[("assistant", "Done.")] * len(usages)])
    for line, usage in zip(lines[1:], usages, strict=True):
        line["message"] |= {"model": model, "usage": usage}
    return lines


def test_a_reply_on_several_lines_counts_once_by_its_last():
    lines = session("claude-opus-4-5", *({"input_tokens": 10, "output_tokens": n} for n in (1, 30)))
    lines[2]["message"]["id"] = lines[1]["message"]["id"]
    (found,) = list_runs(open_files({"a.jsonl": as_lines(lines)})).runs
    assert (found.usage.input, found.usage.output, found.cost) == (10, 30, pytest.approx(0.0008))


@pytest.mark.parametrize("prefix", ["", "anthropic/"])
def test_each_call_has_the_price_of_its_own_length_and_cache(prefix):
    usage = {"input_tokens": 5, "cache_creation_input_tokens": 1000, "output_tokens": 100}
    usage["cache_creation"] = {"ephemeral_1h_input_tokens": 400}
    reads = 150_000, 150_000, 250_000
    lines = session(f"{prefix}claude-sonnet-4-5", *(usage | {"cache_read_input_tokens": n} for n in reads))
    plain = {"cache_write_tokens": 1000, "cache_write_1h_tokens": 400, "output_tokens": 100}
    each = (Usage(input_tokens=1005 + n, cache_read_tokens=n, **plain) for n in reads)
    due = sum(calc_price(counted, "claude-sonnet-4-5").total_price for counted in each)
    assert list_runs(open_files({"a.jsonl": as_lines(lines)})).runs[0].cost == pytest.approx(float(due))


def test_an_unknown_model_has_no_cost_until_it_is_given_a_price(run, tmp_path):
    (tmp_path / "a.jsonl").write_text(as_lines(session("ours", {"input_tokens": 2000, "output_tokens": 500})))
    unknown = run("runs", tmp_path / "a.jsonl", "--json")
    assert unknown.json["runs"][0]["cost"] is None and "No cost is known for ours" in unknown.err
    prices = tmp_path / "prices.toml"
    prices.write_text("[models.ours]\ninput = 1\noutput = 4.0\n")
    assert run("runs", tmp_path / "a.jsonl", "--prices", prices, "--json").json["runs"][0]["cost"] == 0.004
    prices.write_text("[models.ours]\ninptu = 1\n")
    refused = run("runs", tmp_path / "a.jsonl", "--prices", prices)
    assert refused.status == 2 and "prices.toml" in refused.err and "inptu" in refused.err


def test_runs_models_and_days_add_up_alike(run):
    table = json.loads(run("runs", DEMOS / "coding", "--json").out)
    sums = [sum(part["cost"] for part in table[key]) for key in ("runs", "by_model", "by_day")]
    assert sums == pytest.approx([sums[0]] * 3) and sums[0] > 0
    assert [part["name"] for part in table["by_day"]] == ["2026-06-09"]
