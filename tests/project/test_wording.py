"""Every statement has its wording, and every wording its statement."""

import ast
import json
import pickle
import tomllib
from collections import Counter
from string import Formatter

import msgspec
import pytest

from explorer.errors import ArgumentError
from explorer.statements import Statement, as_fact, catalogue, from_fact, joined, stated
from tests.conftest import ROOT

PACKAGE = ROOT / "explorer"
NODES = [node for path in PACKAGE.rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))]


def names_in(code):
    return {name for _, name, _, _ in Formatter().parse(catalogue()[code]) if name}


def test_each_statement_gives_the_values_that_its_wording_needs():
    calls = [node for node in NODES if isinstance(node, ast.Call) and ast.unparse(node.func) == "stated"]
    for call in calls:
        given = {keyword.arg for keyword in call.keywords}
        first = call.args[0]
        for code in (first.body, first.orelse) if isinstance(first, ast.IfExp) else (first,):
            if isinstance(code, ast.Constant) and None not in given:
                assert names_in(code.value) <= given, ast.unparse(call)
    assert len(calls) > 100


def test_each_code_is_worded_once_and_is_used():
    files = (PACKAGE / "wording").iterdir()
    codes = Counter(code for file in files for code in tomllib.loads(file.read_text(encoding="utf-8")))
    assert [code for code, times in codes.items() if times > 1] == []
    assert codes.keys() - {node.value for node in NODES if isinstance(node, ast.Constant)} == set()


def test_a_statement_is_stored_without_its_words_and_worded_again():
    share = stated("some_record", having=1200, total=2000, what=stated("the_fields_read"))
    whole = joined(share, None, stated("quoted", text=ArgumentError(stated("not_a_date", value="{x}"))))
    assert whole.startswith("1,200 of 2,000 decisions record the fields read. '{x}' is not a date.")
    stored = json.dumps(msgspec.to_builtins(whole, enc_hook=as_fact))
    assert "decisions record" not in stored and "is not a date" not in stored
    for again in (from_fact(Statement, json.loads(stored)), pickle.loads(pickle.dumps(whole))):
        assert (again, again.code, again.values["parts"][0].values) == (whole, "sentences", share.values)


@pytest.mark.parametrize("code", ["of_another_release", "some_record"])
def test_a_fact_that_this_release_cannot_word_is_shown_as_it_is(code):
    assert from_fact(Statement, {"statement": code, "values": {"n": 1}}) == f"{code}: {{'n': 1}}"
