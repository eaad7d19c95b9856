"""Credentials of many kinds, drawn at random so that none stands in the repository."""

import random
import string

_LETTERS = string.ascii_letters


def credentials(seed=0):
    """Each with the words in which it is recognised."""
    chance = random.Random(seed)

    def drawn(length, alphabet=_LETTERS + string.digits):
        return "".join(chance.choices(alphabet, k=length))

    keys = [
        "ghp_" + drawn(36),
        "AKIA" + "".join(chance.sample(string.ascii_uppercase + "234567", 16)),
        f"sk-ant-api03-7{drawn(92)}AA",
        f"sk-proj-7{drawn(47)}",
        "sk_live_" + drawn(24),
        "AIza" + drawn(35),
        f"xoxb-{drawn(12, string.digits)}-{drawn(13, string.digits)}-{drawn(24)}",
        "glpat-" + drawn(20),
    ]
    named = [
        ("postgres://shop:{}@db.shop.test/shop", f"7{drawn(13)}"),
        ("DB_PASSWORD={}", f"7{drawn(11)}&z"),
        ("Authorization: Bearer {}", f"7{drawn(39)}"),
        ("aws_secret_access_key = {}", f"77{drawn(38)}"),
    ]
    return [(key, key) for key in keys] + [(value, words.format(value)) for words, value in named]
