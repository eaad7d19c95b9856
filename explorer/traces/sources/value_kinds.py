"""What sort of value an argument is: whether it can be looked for, and whether it is an identifier.

Only an identifier without a source is a finding. So a doubtful value is none: a false alarm costs more.
"""

import re
from typing import Any

from explorer.statements import Statement, stated
from .matches import date_of

SHORTEST = 3
FREE_TEXT = stated("argument_is_free_text")
_TOO_SHORT = stated("argument_is_short")
_NULL = stated("argument_is_null")
_BOOLEAN = stated("argument_is_boolean")
EMAIL = re.compile(r"[^\s@/:]+@[^\s@/:]+\.[^\W\d_]{2,}")
URL = re.compile(r"(?:https?|ftp|wss?)://(?:www\.)?([^\s/?#]+)\S*", re.IGNORECASE)
HOST = re.compile(r"(?:[^\W_][\w-]*\.)+[^\W\d_]{2,}")
_PAGING = re.compile(
    r"[?&](?:page|p|per_page|page_?size|offset|limit|start|skip)=\d+\b|/page/\d+\b", re.IGNORECASE
)
_NAME = re.compile(r"[\w .,'’&()#+/:@$€£¥-]{1,60}")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*")


def _words(names: str) -> frozenset[str]:
    return frozenset(names.split())


_ID_KEYS = _words("id ids uuid guid account iban sku isbn email username reference ticket pnr")
_HOST_KEYS = _words("host hostname domain")
_CODE_KEYS = _words("number numbers no code codes ref key token zip zipcode postcode phone invoice order")
_PROSE_KEYS = _words(
    "query q search command commands cmd script pattern regex glob expression sql text content body message "
    "prompt thought description summary reason note comment answer title string str task instruction plan"
)
_CHOSEN_KEYS = _words(
    "path paths file files filename dir directory folder cwd model encoding format color colour algorithm "
    "version language locale timezone tz type mode package packages image size font idempotency nonce "
    "line page port status timeout"
)
"""The agent picks or knows such values itself."""
_USUAL_IDS = _words("default primary current latest self none null all unknown auto main root new any me")
_FRESH = _words("idempotency correlation nonce")
_CREATES = _words(
    "create write save new make mkdir generate init register todo todos plan define rename insert"
)
_OWN_KEYS = _words("id name slug key label tag branch username handle code")
_CODE = re.compile(r"#?[A-Za-z0-9]+(?:[-_:][A-Za-z0-9]+)*")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Z])[A-Z0-9]{6,}|(?=.*\d)(?=.*[a-f])[0-9a-f-]{8,}")
_SERIAL = re.compile(r"(?<!\d)(?!(?:19|20)\d\d(?!\d))\d{3}")
_MEASURE = re.compile(
    r"\d+[A-Za-z]{1,3}|\d+[xX]\d+|(?i:sha|aes|iso|rfc|cp|windows|base|utf)-?\d[\d-]*|#[0-9a-fA-F]{6}"
    r"|(?:FY|CY|Q[1-4]|H[12])(?:19|20)\d\d|(?:19|20)\d\d(?:Q[1-4]|H[12])"
)
_LOCAL = re.compile(r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(?::\d+)?")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


def key_of(path: str) -> list[str]:
    """The words of an argument's own name."""
    return words_of(path.rpartition(".")[2]) or [""]


def unchecked(value: Any) -> Statement | None:
    """Why a value is not looked for."""
    if value is None or type(value) is bool:
        return _NULL if value is None else _BOOLEAN
    written = str(value).strip()
    if len(written) < (SHORTEST if written.isascii() else 2):
        return _TOO_SHORT
    if (
        type(value) is str
        and not _NAME.fullmatch(written)
        and (len(written) > 2000 or len(written.split()) > 1)
    ):
        return FREE_TEXT
    return FREE_TEXT if written.count(" ") > 7 else None


def may_be_free_text(path: str, value: Any) -> bool:
    """Of a value that was not found: whether it is the model's own wording, rather than a name."""
    if type(value) is not str:
        return False
    words = value.split()
    in_prose = key_of(path)[-1] in _PROSE_KEYS or not {"+", "-", "/"}.isdisjoint(words)
    return in_prose or (len(words) > 1 and not all(word[0].isupper() or not word.isalpha() for word in words))


def is_identifier(path: str, value: Any) -> bool:
    key, written = key_of(path), str(value)
    if type(value) not in (str, int) or date_of(written):
        return False
    if url := URL.fullmatch(written):
        return not _LOCAL.fullmatch(url[1])
    if EMAIL.fullmatch(written) or (key[-1] in _HOST_KEYS and HOST.fullmatch(written)):
        return True
    if key[-1] in _PROSE_KEYS or (not _CHOSEN_KEYS.isdisjoint(key) and key[-1] not in _ID_KEYS):
        return False
    digits = sum(map(str.isdigit, written))
    if key[-1] in _ID_KEYS:
        return (
            written.lower() not in _USUAL_IDS
            and _FRESH.isdisjoint(key)
            and (" " not in written or digits > 5)
        )
    if key[-1] in _CODE_KEYS and digits >= 3 and _CODE.fullmatch(written.lstrip("+").replace(" ", "")):
        return len(written) >= 4
    has_the_shape = _CODE.fullmatch(written) and not _MEASURE.fullmatch(written) and len(written) >= 5
    return bool(
        has_the_shape
        and any(map(str.isalpha, written))
        and (_SERIAL.search(written) or _RANDOM.fullmatch(written))
    )


def items_in(value: Any) -> list[str]:
    """Of a list that is written as one text, such as `A1001,A1002`. Empty for any other value."""
    items = [item.strip() for item in re.split("[,;|]", str(value))]
    return items if len(items) > 1 and all(len(item) >= SHORTEST for item in items) else []


def without_paging(url: str) -> str:
    return _PAGING.sub("", url)


def is_created(tool: str, path: str) -> bool:
    """Whether the argument names what the call itself makes, as `ticket_id` does in `create_ticket`."""
    verbs, key = words_of(tool), key_of(path)
    if key[0] == "new" and key[-1] in ("name", "password", "username", "slug", "branch"):
        return True
    makes = not _CREATES.isdisjoint(verbs)
    return makes and key[-1] in _OWN_KEYS and all(word in verbs or word == "new" for word in key[:-1])
