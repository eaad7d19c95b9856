"""What an endpoint's address says: which proxy leads there, and which of its parts are credentials."""

import re
import socket
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from urllib.parse import quote, unquote, unquote_plus, urlsplit
from urllib.request import getproxies, proxy_bypass

MASK = "(the key)"
_CREDENTIAL = re.compile("auth|key|token|secret|cookie|pass|sig|credential|jwt|session|^code$", re.IGNORECASE)
_LIKE_A_KEY = re.compile(
    r"\b(?:sk-|(?:Bearer|Basic) )|(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z\d]{20}"
)
_SHORTEST_UNNAMED_KEY = 8


def is_loopback(host: str) -> bool:
    host = host.rstrip(".")
    with suppress(OSError, ValueError):
        # The resolver also takes short forms, such as 127.1.
        host = socket.inet_ntoa(socket.inet_aton(host))
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    """The one that the environment or the system names, unless the address is this machine's."""
    address = urlsplit(url)
    if is_loopback(address.hostname or "") or proxy_bypass(address.netloc.rpartition("@")[2]):
        return None
    proxies = getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def server_of(url: str) -> str:
    """Its scheme, host and port. A proxy's address is not parsed, since nothing has checked it."""
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2].partition('/')[0]}"


def shown_address(url: str) -> str:
    """Without its user, its query, and any part of its path that looks like a key."""
    address = urlsplit(url)
    path = "/".join(MASK if _LIKE_A_KEY.search(part) else part for part in address.path.split("/"))
    return server_of(f"{address.scheme}://{address.netloc}") + path


def options_of(url: str, headers: Mapping[str, str]) -> list[tuple[str, str]]:
    """The parts of the query and the headers that may choose a deployment. None is a credential."""
    given = [*_query(url), *((name.lower(), value) for name, value in headers.items())]
    return sorted(pair for pair in given if not (_CREDENTIAL.search(pair[0]) or _LIKE_A_KEY.search(pair[1])))


def without_secrets(said: str, url: str, headers: Mapping[str, str], key: str) -> str:
    """A server's words, which may repeat what it was sent in any of its spellings."""
    spellings = {
        spelling
        for secret in (key, *_secrets(url, headers))
        for plain in (secret, unquote(secret), unquote_plus(secret))
        for spelling in (plain, quote(plain), quote(plain, safe=""), plain.replace("/", "\\/"))
        if spelling.strip()
    }
    longest_first = sorted(spellings, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), MASK, said) if spellings else said


def _query(url: str) -> Iterator[tuple[str, str]]:
    """As it is written. A word by itself is a value."""
    for pair in filter(None, urlsplit(url).query.split("&")):
        name, equals, value = pair.partition("=")
        yield (name, value) if equals else ("", name)


def _secrets(url: str, headers: Mapping[str, str]) -> Iterator[str]:
    address = urlsplit(url)
    if address.username or address.password:
        user = address.username or ""
        yield b64encode(unquote(f"{user}:{address.password or ''}").encode()).decode()
        yield address.password or user
        if len(user) >= _SHORTEST_UNNAMED_KEY:
            yield user
    yield from filter(_LIKE_A_KEY.search, address.path.split("/"))
    for name, value in (*_query(url), *headers.items()):
        if _CREDENTIAL.search(name) or (len(value) >= _SHORTEST_UNNAMED_KEY and name != "api-version"):
            yield value
            yield value.rpartition(" ")[2]
