"""Who may use a server. The rules:

- A server with an access token or OpenID Connect asks everybody to sign in, on loopback too.
- A provider at which anybody can open an account needs a list of reviewers.
- A demo lets anybody in, because it holds nothing that is not theirs.
- Any other server is for this machine alone. It listens on loopback, and answers only requests that name
  a loopback host and came through no proxy.
- No server answers a request made by another site's page.
"""

import hmac
import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from explorer.errors import AccessError, ArgumentError
from explorer.limits import LIMITS
from explorer.phrases import listing

HOW_TO_SHARE = (
    "Set EXPLORER_TOKEN to an access token, configure OpenID Connect in .streamlit/secrets.toml, "
    "or give each visitor a temporary workspace with `decision-explorer serve --demo`."
)
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip")
_VOUCHERS = ("email_verified", "xms_edov")
"""The second is Microsoft's: whether the owner of the address's domain is verified."""
_CLIENT_KEYS = ("client_id", "client_secret", "server_metadata_url")
_PUBLIC_PROVIDERS = (
    *("accounts.google.com/", "appleid.apple.com/", "account.apple.com/", "login.live.com/"),
    *("login.microsoftonline.com/common/", "login.microsoftonline.com/organizations/"),
    "login.microsoftonline.com/consumers/",
    # The tenant of all personal Microsoft accounts.
    "login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/",
    *("gitlab.com/", "codeberg.org/", "huggingface.co/", "orcid.org/", "slack.com/", "discord.com/"),
    *("facebook.com/", "linkedin.com/", "api.login.yahoo.com/", "id.twitch.tv/", "login.salesforce.com/"),
)
"""How the addresses of their metadata begin."""


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    identity_providers: tuple[str, ...] = ()
    reviewers: tuple[str, ...] = ()
    """The addresses and @domains that may sign in with OpenID Connect. Empty: whoever the provider knows."""
    demo: bool = False
    trusts_addresses: bool = False
    """Whether an address counts though the provider says nothing of having verified it."""

    @property
    def needs_sign_in(self) -> bool:
        return bool(self.token or self.identity_providers)

    @property
    def shared(self) -> bool:
        return self.needs_sign_in or self.demo

    def check_address(self, address: str | None) -> None:
        if not self.shared and not is_loopback(address):
            raise ArgumentError(
                f"Other machines can reach {address or 'every address of this one'}, "
                f"and no sign-in is configured. {HOW_TO_SHARE}"
            )

    def check_request(self, headers: Mapping[str, str], client: str | None) -> None:
        host = headers.get("host", "")
        if "origin" in headers and headers["origin"].partition("://")[2].lower() != host.lower():
            raise AccessError(
                "This request was made by another site's page. Open the app at its own address. "
                "A reverse proxy must pass the Host header on unchanged."
            )
        direct = is_loopback(client) and not any(name in headers for name in _PROXY_HEADERS)
        if not self.shared and not (direct and is_loopback(_name_of(host))):
            raise AccessError(
                "This server has no sign-in, so it answers only at localhost, and not through a proxy "
                f"or under another name. To share it: {HOW_TO_SHARE}"
            )

    def accepts(self, token: str) -> bool:
        return self.token is not None and hmac.compare_digest(token.strip().encode(), self.token.encode())

    def reviewer_of(self, claims: Mapping[str, Any]) -> str:
        """The name for the notes of somebody whom the identity provider has signed in."""
        address = str(claims.get("email") or "").lower()
        said = {str(claims[key]).lower() for key in _VOUCHERS if claims.get(key) is not None}
        is_silence_enough = self.trusts_addresses or not self.reviewers
        vouched = "@" in address and (said <= {"true", "1"} if said else is_silence_enough)
        is_listed = bool({address, address[address.rfind("@") :]} & {*self.reviewers})
        if is_listed and not (said or vouched):
            raise AccessError(
                f"The identity provider does not say that it has verified {address}. If it never sends "
                "`email_verified` and lets nobody choose their address, the operator can set "
                "EXPLORER_TRUST_ADDRESSES=1."
            )
        if self.reviewers and not (vouched and is_listed):
            raise AccessError(
                f"{address or 'This account'} is not a verified address among this server's reviewers. "
                "Sign in with another account, or ask the operator to add it to EXPLORER_REVIEWERS."
            )
        # People choose their display names, so the name alone would let one pass for another.
        account = address if vouched else str(claims.get("sub"))
        name = claims.get("name") or claims.get("preferred_username")
        return f"{name} ({account})" if name and name != account else account


def configured_access(environment: Mapping[str, str], auth: Mapping[str, Any], demo: bool) -> Access:
    """`auth` is the [auth] table of Streamlit's secrets."""
    token = environment.get("EXPLORER_TOKEN")
    reviewers = tuple(environment.get("EXPLORER_REVIEWERS", "").lower().replace(",", " ").split())
    if token is not None and len(token.strip()) < LIMITS.token_characters:
        raise ArgumentError(
            f"EXPLORER_TOKEN is shorter than {LIMITS.token_characters} characters, so it could be guessed. "
            "Make one with `openssl rand -hex 16`."
        )
    if token and auth:
        raise ArgumentError("EXPLORER_TOKEN is set, and secrets.toml has an [auth] table. Keep one of them.")
    if reviewers and not auth:
        raise ArgumentError(
            "EXPLORER_REVIEWERS needs OpenID Connect. Add [auth] to secrets.toml, or unset it."
        )
    if unclear := [name for name in reviewers if "@" not in name]:
        raise ArgumentError(f"EXPLORER_REVIEWERS: write {listing(unclear)} as name@domain or @domain.")
    if (trust := environment.get("EXPLORER_TRUST_ADDRESSES") or "0") not in ("0", "1"):
        raise ArgumentError("Set EXPLORER_TRUST_ADDRESSES to 1 or 0.")
    providers = _identity_providers(auth)
    if not (reviewers or demo) and (public := _public_providers(auth)):
        raise ArgumentError(
            f"Anybody can open an account at {listing(public)}, and could then read every case here. "
            'Name who may sign in, as in EXPLORER_REVIEWERS="@example.org, auditor@example.com".'
        )
    return Access(token and token.strip(), providers, reviewers, demo, trust == "1")


def _public_providers(auth: Mapping[str, Any]) -> list[str]:
    tables = [table for table in (auth, *auth.values()) if isinstance(table, Mapping)]
    urls = [str(table.get("server_metadata_url", "")).lower() for table in tables]
    addresses = [url.partition("://")[2].removeprefix("www.") for url in urls]
    return [address.partition("/")[0] for address in addresses if address.startswith(_PUBLIC_PROVIDERS)]


def _identity_providers(auth: Mapping[str, Any]) -> tuple[str, ...]:
    if not auth:
        return ()
    named = {
        name: table for name, table in auth.items() if isinstance(table, Mapping) and "client_id" in table
    }
    missing = [f"auth.{key}" for key in ("redirect_uri", "cookie_secret") if not auth.get(key)]
    for name, table in named.items():
        missing += [f"auth.{name}.{key}" for key in _CLIENT_KEYS if key not in table]
    has_default = not named or any(key in auth for key in _CLIENT_KEYS)
    if has_default:
        missing += [f"auth.{key}" for key in _CLIENT_KEYS if key not in auth]
    if missing:
        raise ArgumentError(
            f"OpenID Connect is only partly configured. Add {listing(missing)} to secrets.toml."
        )
    if misnamed := [name for name in named if "_" in name]:
        raise ArgumentError(f"secrets.toml: rename the provider {listing(misnamed)} without an underscore.")
    return tuple(dict.fromkeys([*["default"] * has_default, *named]))


def is_loopback(host: str | None) -> bool:
    try:
        address = ipaddress.ip_address(host or "")
    except ValueError:
        return f".{host}".lower().endswith(".localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _name_of(host_header: str) -> str | None:
    try:
        return urlsplit(f"//{host_header}").hostname
    except ValueError:
        return None
