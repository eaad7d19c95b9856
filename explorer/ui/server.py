"""Starting the server, and the settings that its operator chose."""

import ipaddress
import os

import msgspec

from explorer.limits import LIMITS
from explorer.locations import APP_ROOT

_VARIABLE = "EXPLORER_SERVE"


class Settings(msgspec.Struct, frozen=True):
    paths: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()
    config: str | None = None
    timeout: float = LIMITS.provider_seconds
    model: str | None = None


def current_settings() -> Settings:
    """What `serve` was given. Under `streamlit run`, the defaults."""
    return msgspec.json.decode(os.environ.get(_VARIABLE, "{}"), type=Settings)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def run_server(settings: Settings, host: str, port: int) -> None:
    from streamlit.web import cli

    os.environ[_VARIABLE] = msgspec.json.encode(settings).decode()
    # Without a browser address, Streamlit asks a public service for this machine's external one.
    options = {"server.address": host, "server.port": port, "browser.serverAddress": host}
    flags = [f"--{name}={value}" for name, value in options.items()]
    cli.main(["run", str(APP_ROOT / "app.py"), *flags], prog_name="streamlit", standalone_mode=False)
