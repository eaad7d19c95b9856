from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.search.terms import Searchable, passage


@pytest.mark.parametrize(
    ("query", "found", "passed_over"),
    [
        ("maria", ["Approved by María", "MARIA"], ["Mario"]),
        ("can’t", ["I can't log in", "I can’t"], ["cant"]),
        ('"cracked water tank"', ["a Cracked  water\ntank"], ["water tank, cracked"]),
        ("“water tank” cracked", ["water tank, cracked"], ["water tank"]),
        (
            "€189",
            ["amount: 189", "189.00 euros", "189,00 €", "x=189."],
            ["1189", "189.5", "order-189", "1,189"],
        ),
        ("1,250.50", ["1250.5", "$1,250.50"], ["1250", "1250.55"]),
        ("March 3", ["on 3 March", "Mar. 3rd", "2026-03-03"], ["13 March", "March 30", "3 items in March"]),
        ("3 march 2025", ["March 3, 2025"], ["3 March 2026"]),
        ("a.c (x", ["A.C (x)"], ["abc (x"]),
    ],
)
def test_words_as_people_type_them(query, found, passed_over):
    expected = [True] * len(found) + [False] * len(passed_over)
    assert Searchable(found + passed_over).matching(query).tolist() == expected


@pytest.mark.parametrize("query", ["March 3", "3rd of March", "2026-03-03", "3 Mar 2026", "3. march"])
def test_a_day_is_also_the_time_of_a_row(query):
    times = [datetime(2026, 3, day, 23, tzinfo=UTC) for day in (3, 13, 30)]
    times += [None, datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)]
    assert Searchable(["3 left"] * 6, times).matching(query).tolist() == [True] + [False] * 5


@given(st.text(), st.text())
def test_no_query_is_an_error(text, query):
    assert Searchable([text, text]).matching(query).tolist() in ([True, True], [False, False])
    passage(text, query)


@given(
    st.text(st.characters(codec="ascii", categories=["L", "N", "P", "S"], exclude_characters='"'), min_size=1)
)
def test_a_word_that_is_shown_is_found(word):
    assert Searchable([f"before {word} after"]).matching(word).all()
