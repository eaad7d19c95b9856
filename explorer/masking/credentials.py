"""Credentials in a text, by the rules of Kingfisher. It only scans: no credential is ever tried out."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

_OWN_RULES = Path(__file__).with_name("further_credentials.yml")
_OURS = "explorer."
_SECRET_HALF = re.compile("secret|passphrase|security-token")
"""Kingfisher hides the second part of a pair, which may be a public id or the secret itself."""
_PLACEHOLDER = re.compile(r"(?i)example|x{6}|redacted|your[_-]|placeholder|changeme|masked")
_ESCAPES = (rb"\\n", rb"\\\"", rb"\n", rb"\r", rb"\t", rb"\"")
_COLOUR = re.compile(rb"(?:\x1b|\\u001b)\[[0-9;]*m")
_PLAINER = {"generic-credential-uri": "password-in-a-url", "kimi-api-key": "api-key"}
"""Many services have keys of the same form as Kimi's."""
_SHORTEST = 12


class Credential(NamedTuple):
    kind: str
    value: str
    """As it stands in the text."""
    is_known_kind: bool
    """Its form is that of one service's keys. Otherwise only the words beside it say that it is secret."""


@cache
def _scanner() -> "Scanner":
    """Kingfisher keeps the compiled rules in its own cache, since compiling takes seconds."""
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules([_OWN_RULES]))


def credentials_in(text: str) -> list[Credential]:
    """Each once, in the order of the text. It may be JSON, whose escapes end a value as a space does."""
    if len(text) < _SHORTEST:
        return []
    written = text.encode(errors="replace")
    spaced = _spaced(written)
    found: dict[str, Credential] = {}
    for finding in sorted(_scanner().scan(spaced), key=_precedence):
        for credential in _as_credential(finding, written, spaced):
            found.setdefault(credential.value, credential)
    return list(found.values())


def _spaced(written: bytes) -> bytes:
    """Byte for byte, so that places in it are places in the text."""
    for escape in _ESCAPES:
        written = written.replace(escape, b'"'.rjust(len(escape)) if b'"' in escape else b" " * len(escape))
    is_coloured = b"\x1b" in written or b"u001b" in written
    return _COLOUR.sub(lambda colour: b" " * len(colour[0]), written) if is_coloured else written


def _precedence(finding: "Finding") -> tuple[int, bool, bool]:
    """Of two rules for one value, the surer one names it."""
    return finding.location["start_offset"], finding.confidence != "high", finding.rule_id.startswith(_OURS)


def _as_credential(finding: "Finding", written: bytes, spaced: bytes) -> Iterator[Credential]:
    start, end = finding.location["start_offset"], finding.location["end_offset"]
    secret = finding.secret.encode()
    if (place := spaced.find(secret, start, end)) >= 0:
        start, end = place, place + len(secret)
    value = written[start:end].decode(errors="ignore").strip()
    is_ours = finding.rule_id.startswith(_OURS)
    if (finding.visible or _SECRET_HALF.search(finding.rule_id)) and not (
        is_ours and _PLACEHOLDER.search(value)
    ):
        kind = finding.rule_id.partition(".")[2].removeprefix("secrets/").partition(".")[0]
        kind = _PLAINER.get(kind, kind)
        is_generic = kind.startswith(("curl", "password", "named", "authorization"))
        yield Credential(kind.replace("-", " "), value, not is_generic)
