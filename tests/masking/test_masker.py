import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer.masking.masker import Masker, masks_in
from explorer.phrases import clip
from tests.builders.credentials import credentials

KEY = credentials()[0][0]


def masked(text, level="personal"):
    return Masker(level).whole(text)


@pytest.mark.parametrize(
    ("text", "due"),
    [
        ("Write to <Jo.O'Neil+x@mail.shop.test>.", "Write to <[masked email 1]>."),
        (
            "jo@shop.test, JO@Shop.test and al@shop.test",
            "[masked email 1], [masked email 1] and [masked email 2]",
        ),
        ("?to=jo%40shop.test&x=1", "?to=[masked email 1]&x=1"),
        ("line\\njo@shop.test\\n", "line\\n[masked email 1]\\n"),
        ("Ask jo.berg@sho…", "Ask [masked email 1]…"),
        ("+44 20 7946 0958 or 020 7946 0958", "[masked phone number 1] or [masked phone number 1]"),
        ("(415) 555-0132, +14155550132", "[masked phone number 1], [masked phone number 1]"),
        ("Phone: 4155550132. Try 4155550132", "Phone: [masked phone number 1]. Try [masked phone number 1]"),
        ("4111 1111 1111 1111 12/29", "[masked card number 1] 12/29"),
        ("on 2026-03-04 4111-1111-1111-1111", "on 2026-03-04 [masked card number 1]"),
        ("Amex 3782 822463 10005", "Amex [masked card number 1]"),
        ("DE89 3704 0044 0532 0130 00 EUR", "[masked bank number 1] EUR"),
        ("BE68 5390 0754 7034 then", "[masked bank number 1] then"),
        ("account number: 31926819", "account number: [masked bank number 1]"),
        ("/home/jberg/x and /Users/jberg", "/home/[masked login name 1]/x and /Users/[masked login name 1]"),
        ("C:\\Users\\Jo Berg\\x", "C:\\Users\\[masked login name 1]\\x"),
        ("C:\\\\Users\\\\nina\\\\x", "C:\\\\Users\\\\[masked login name 1]\\\\x"),
        ("projects/-Users-jberg-shop/a.jsonl", "projects/-Users-[masked login name 1]-shop/a.jsonl"),
    ],
)
def test_personal_data_is_masked_as_people_write_it(text, due):
    assert masked(text) == due
    assert masked(text, "secrets") == text


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-04T09:00:00+01:00", "04.03.2026 10:15", "1772442000000000000", "1772442000000"),
        *("5c7bc076-0641-4284-9427-4318d0a1b2c3", "git@code.test:shop/till.git", "left-pad@1.3.0"),
        *("4111 1111 1111 1112", "0.4111111111111111", "ORD-48213", "192.168.100.200", "@@ -120,7 +120,9 @@"),
        *("https://shop.test/home/about", "/Users/Shared/x", "DE00370400440532013000"),
    ],
)
def test_what_only_looks_like_it_is_left(text):
    assert masked(text) == text


def test_a_bare_number_in_json_stays_json():
    raw = json.dumps({"raw": json.dumps({"card": 4111111111111111, "amount": 1250000})})
    assert json.loads(json.loads(masked(raw))["raw"]) == {"card": "[masked card number 1]", "amount": 1250000}


@given(st.sampled_from(credentials()), st.integers(0, 3), st.integers(8, 60))
def test_a_credential_that_was_learnt_is_masked_alone_escaped_and_cut(planted, depth, length):
    value, words = planted
    masker = Masker("secrets")
    masker.learn(words)
    text = f"use\n{value}\n"
    for _ in range(depth):
        text = json.dumps(text)
    assert value[:8] not in masker.text(text) + masker.text(clip(value, length))
    assert masker.unmasked(masker.text(value)) == value and sum(masker.counts().values()) == 1


def test_a_mask_says_nothing_of_its_value():
    assert masked(f"{KEY} jo@shop.test") == masked(f"{credentials(1)[0][0]} al@other.test")


def test_a_second_masking_gives_no_number_twice():
    masker, text = Masker("personal"), "[masked email 1] wrote to al@shop.test"
    masker.go_on_after(masks_in(text))
    assert masker.text(text) == "[masked email 1] wrote to [masked email 2]"
    assert masker.counts() == {"email": 1}
