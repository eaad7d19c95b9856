"""Starting the server, and the settings that its operator chose."""

import os
import runpy
import sys

import msgspec

from explorer.evaluation.prices import OwnPrice
from explorer.limits import LIMITS, MB, Quotas
from explorer.locations import APP_ROOT
from explorer.model.columns import Columns
from .receiving.spool import Spool, spool_at
from .served import Served, open_paths

_VARIABLE = "EXPLORER_SERVE"


class Settings(msgspec.Struct, frozen=True):
    paths: tuple[str, ...] = ()
    providers: tuple[str, ...] = ()
    config: str | None = None
    timeout: float = LIMITS.provider_seconds
    model: str | None = None
    demo: Quotas | None = None
    columns: Columns | None = None
    rules: str | None = None
    """The text of the file."""
    prices: dict[str, OwnPrice] = {}
    signing_key: str | None = None
    receive: str | None = None
    """The folder, which is among the paths."""

    @property
    def spool(self) -> Spool | None:
        return spool_at(self.receive) if self.receive else None


def current_settings() -> Settings:
    """What `serve` was given. Under `streamlit run`, the defaults."""
    return msgspec.json.decode(os.environ.get(_VARIABLE, "{}"), type=Settings)


def served_paths() -> Served | None:
    settings = current_settings()
    return open_paths(settings.paths, settings.columns, spool=settings.spool) if settings.paths else None


def run_server(settings: Settings, host: str, port: int) -> None:
    os.environ[_VARIABLE] = msgspec.json.encode(settings).decode()
    shown = "localhost" if host in ("0.0.0.0", "::") else host
    # In the environment, because `app.py` checks the address before the server starts.
    options = {"SERVER_ADDRESS": host, "SERVER_PORT": port, "BROWSER_SERVER_ADDRESS": shown}
    if settings.demo:
        options |= {
            "SERVER_MAX_UPLOAD_SIZE": settings.demo.case_bytes // MB,
            "SERVER_MAX_WIDGET_STATE_SIZE": 1,
        }
    os.environ.update({f"STREAMLIT_{name}": str(value) for name, value in options.items()})
    # Streamlit looks for its config beside the launcher. The file is not imported, since a provider's
    # module may be called `app` too.
    sys.argv = [str(APP_ROOT / "app.py")]
    runpy.run_path(sys.argv[0])["app"].run()
