import pytest

REFUND = {"case": "demo-refunds", "graph": "order-1061", "node": "refund"}


@pytest.mark.parametrize(
    ("page", "link", "said"),
    [
        ("explore", {"view": "sideways"}, "“sideways” in the link is not used"),
        ("explore", {"view": "near", "depth": "-3"}, "give a whole number from 0"),
        ("explore", {"graph": "order-0"}, "has no graph “order-0”"),
        ("drift", {"view": "shifts", "between": "date", "split": "soon"}, "This date is not used"),
        ("timeline", {"at": "31 February"}, "This date is not used"),
        ("precedents", {"at": "soon"}, "This date is not used"),
        ("precedents", {"k": "many"}, "give a whole number from 1 to 50"),
        ("precedents", {"agent": "nobody"}, "pick one that “Agent” offers"),
    ],
)
def test_a_bad_value_is_said_and_the_page_still_has_its_fields(app, page, link, said):
    app.visit(page, **REFUND | link)
    app.sees(said)
    assert app.all("text_input")


def test_a_date_that_cannot_be_read_stays_in_its_field(app):
    app.visit("timeline", **REFUND, at="31 February")
    assert app.widget("Date and time", "text_input").value == "31 February"
    app.type("Date and time", "28 February 2026")
    app.sees("On 28 February 2026, 23:59:59")
