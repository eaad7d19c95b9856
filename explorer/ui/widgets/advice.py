"""Advice in the words of the pages. A result words it for the command line, and is shared with that."""

import re

_CONTROLS = {
    r"Add --provider \S+?=\S+, or pick a stand-in\.": "Choose who answers for it under “Who answers”.",
    r"Pick a stand-in: --stand-in '\*=PROVIDER'\.": "Pick a stand-in under “Who answers”.",
    r"Give --tools FILE, or --tools inferred\.": "Draft or upload them under “Who answers”.",
    r"“Ask anew” or --fresh": "“Ask anew”",
    r" \(see --timeout\)": "",
    r"on the Timeline page or with --snapshot-time": "on the Timeline page",
    r"use keyword search \(--keyword\)": "use keyword search",
    r"Name one \(--graph\) of": "Pick one of",
}
_FLAGS = re.compile("|".join(f"({pattern})" for pattern in _CONTROLS))


def for_a_page(words: str) -> str:
    if " --" not in words and "(--" not in words:
        return words
    return _FLAGS.sub(lambda found: list(_CONTROLS.values())[(found.lastindex or 1) - 1], words)
