"""The command, the page and Python are three ways to the same function."""

import json
import os
import tempfile
from datetime import datetime
from pathlib import Path
from threading import Event
from unittest.mock import patch

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import ExplorerError, ablate, categorise, load, replay, sweep
from explorer.statements import as_words
from explorer.workspace.results import KeptResults
from tests.builders.records import edge_lists, jsonl, records_of, write_files
from tests.builders.workspaces import Desk
from tests.conftest import DEMOS
from tests.ui.driver import Visitor

RAIL = load(DEMOS / "rail")
PROVIDERS = ("explorer.sampled", "explorer.deterministic", "explorer.demo-rules", "judge")
"""The third fails on these questions, and the fourth is not registered."""
BUTTONS = {
    "replay": "Replay with moved seeds",
    "what-if": "See what follows",
    "sweep": "Run the sweep",
    "ablate": "Find what it depended on",
}


def as_json(result):
    return json.loads(json.dumps(msgspec.to_builtins(result, builtin_types=(datetime,), enc_hook=as_words)))


def own_workspace(folder):
    """Each way gets one, so that none is answered from another's replies."""
    return patch.dict(os.environ, EXPLORER_HOME=tempfile.mkdtemp(dir=folder))


def from_page(app, view, fields):
    for label, value in fields.items():
        app.widget(label, "number_input", "selectbox").set_value(value)
        app.go("Drift")
    app.press(BUTTONS[view])
    kept = KeptResults(Desk(Path(os.environ["EXPLORER_HOME"])).review(app.parameters["case"]))
    return as_json(kept.read(kept.listed()[0]))


@settings(max_examples=12)
@given(
    shape=edge_lists(cycles=False),
    names=st.lists(st.sampled_from(PROVIDERS), min_size=12, max_size=12),
    view=st.sampled_from(["replay", "what-if", "sweep"]),
    number=st.integers(1, 5),
    stands_in=st.booleans(),
)
def same_for_records(run, folder, shape, names, view, number, stands_in):
    rows = [
        row | {"provider": name, "provider_seed": place, "deterministic": name == "explorer.deterministic"}
        for place, (row, name) in enumerate(zip(records_of(*shape), ["judge", *names], strict=False))
    ]
    files = {"log.jsonl": jsonl(*rows)}
    path = write_files(folder, files) / "log.jsonl"
    last = rows[-1]["node_id"]
    use, options, flags, fields = {
        "replay": (replay, {"seed_offset": number}, ["--seed-offset", number], {"Seed offset": number}),
        "what-if": (replay, {"force": {last: "c"}}, ["--force", f"{last}=c"], {"Force the selected": "c"}),
        "sweep": (
            sweep,
            {"seeds": number, "outcome": last, "stop_early": True},
            ["--seeds", number, "--outcome", last, "--stop-early"],
            {"Seeds": number, "Outcome": last},
        ),
    }[view]
    if stands_in:
        options["stand_ins"] = {"judge": "explorer.sampled"}
        flags += ["--stand-in", "judge=explorer.sampled"]
        fields["Stand-in"] = "explorer.sampled"
    with own_workspace(folder):
        app = Visitor()
        app.open(files, "drift", view=view, node=last)
        page = from_page(app, view, fields)
    assert run(use.__name__, path, *flags, "--json").json == page == as_json(use(load(path), **options))


@settings(max_examples=9)
@given(
    place=st.integers(0, 31),
    view=st.sampled_from(["replay", "sweep", "ablate"]),
    number=st.integers(1, 4),
    one_call=st.booleans(),
)
def same_for_model_calls(run, folder, place, view, number, one_call):
    row = replay(RAIL, home=folder)[place]
    options = {"graph": row.graph, "seed_offset" if view == "replay" else "seeds": number}
    if one_call or view == "ablate":
        options["node"] = row.node
    flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    if view != "replay":
        # As the page does by default.
        options["stop_early"] = True
        flags.append("--stop-early")
    with own_workspace(folder):
        app = Visitor()
        selection = {"node" if row.recorded else "reply": row.node}
        app.visit("drift", case="demo-rail", view=view, graph=row.graph, **selection)
        if one_call and view != "ablate":
            app.widget("Ask again", "button_group").set_value("decision")
        page = from_page(app, view, {"Seed offset" if view == "replay" else "Seeds": number})
    with own_workspace(folder):
        command = run(view, DEMOS / "rail", *flags, "--json").json
    with own_workspace(folder):
        python = {"replay": replay, "sweep": sweep, "ablate": ablate}[view](RAIL, **options)
    assert command == page == as_json(python)


@pytest.mark.slow
@pytest.mark.parametrize("check", [same_for_records, same_for_model_calls])
def test_the_command_the_page_and_python_give_the_same_json(run, tmp_path, check):
    check(run, tmp_path)


def test_a_function_of_records_leaves_the_model_calls_to_their_models(run):
    outcomes = replay(RAIL, lambda record: None)
    assert categorise(outcomes) == run("replay", DEMOS / "rail", "--json").json["categories"]
    assert (categorise(outcomes), len(outcomes), outcomes[0].decision_agreed) == ({"no_change": 32}, 32, True)
    with pytest.raises(ExplorerError, match="providers="):
        replay(RAIL, {"a model": None})


def test_a_replay_says_what_made_it_and_can_take_one_kind_alone():
    case = load(DEMOS / "loan" / "monday.jsonl", DEMOS / "rail")
    records = replay(case, seed_offset=2, only="record")
    calls = replay(case, seed_offset=2, only="call")
    assert [records.providers, calls.providers] == [
        ["explorer.demo-model", "explorer.demo-rules"],
        ["explorer.demo-agent"],
    ]
    assert [(row.kind, row.provider, row.recorded_seed, row.seed) for row in (records[1], calls[0])] == [
        ("record", "explorer.demo-model", 4108, 4110),
        ("call", "explorer.demo-agent", 1, 3),
    ]
    assert records == replay(case, seed_offset=2, only="record")
    assert replay(case, seed_offset=2, fresh=True).nodes == records.nodes + calls.nodes


def test_ctrl_c_is_raised_unless_the_caller_can_stop_the_replay():
    def interrupt(*call):
        raise KeyboardInterrupt

    case = load(DEMOS / "loan" / "monday.jsonl")
    with pytest.raises(KeyboardInterrupt):
        replay(case, lambda record: interrupt)
    assert replay(case, lambda record: interrupt, stop=Event()).remaining == 7


def test_a_run_is_announced_before_its_first_call():
    events = []
    case = load(DEMOS / "loan" / "monday.jsonl")
    result = sweep(
        case, {"explorer.demo-rules": lambda *call: events.append(call)}, 2, announce=events.append
    )
    assert events[0].most >= result.provider_calls >= len(events) - 1 > 0
