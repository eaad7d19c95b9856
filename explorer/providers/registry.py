"""The providers that the operator has made available. An upload never adds one.

Later sources win: built in, entry points, the config file, the command line.
"""

import importlib
import importlib.util
import os
import sys
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import msgspec

from explorer.errors import ProviderError
from explorer.inputs import decode
from explorer.locations import default_home
from explorer.phrases import listing
from explorer.statements import stated
from .chat import can_chat
from .demo_agent import DEMO_AGENT, DemoAgent
from .demo_rules import DEMO_PROVIDERS
from .endpoint import Endpoint
from .functions import FAKES, Provider, describe_failure
from .local_model import LocalModel

CONFIG_VERSION = 1
ENTRY_POINTS = "decision_explorer.providers"
BUILT_IN_PROVIDERS = FAKES | DEMO_PROVIDERS | {DEMO_AGENT: DemoAgent()}


@dataclass(frozen=True)
class _Function:
    function: str


_KINDS: dict[str, Any] = {"local-model": LocalModel, "endpoint": Endpoint, "function": _Function}


def registered_providers(
    specs: Iterable[str] = (), config: str | None = None, timeout: float | None = None
) -> dict[str, Provider]:
    """Every provider by name. `specs` are the values of --provider, and `timeout` is for their endpoints."""
    installed: dict[str, Provider] = {
        point.name: _Installed(point.value) for point in entry_points(group=ENTRY_POINTS)
    }
    return (
        BUILT_IN_PROVIDERS
        | installed
        | _configured(config)
        | dict(_from_spec(spec, timeout) for spec in specs)
    )


def _from_spec(spec: str, timeout: float | None) -> tuple[str, Provider]:
    name, _, target = spec.partition("=")
    kind, _, rest = target.partition(":")
    try:
        if not (name and kind and rest):
            raise ProviderError(
                "write it as NAME=module:function, NAME=local-model:MODEL or NAME=endpoint:MODEL@URL."
            )
        if kind == "local-model":
            return name, LocalModel(rest)
        if kind == "endpoint" and "@http" in rest:
            model, _, address = rest.partition("@http")
            key = "EXPLORER_API_KEY" if "EXPLORER_API_KEY" in os.environ else None
            return name, Endpoint(
                model, f"http{address}", api_key_env=key, request_timeout=timeout or Endpoint.request_timeout
            )
        return name, _imported(target)
    except ProviderError as error:
        raise ProviderError(f"--provider {spec}: {error}") from None


def _imported(target: str) -> Provider:
    module, _, attribute = target.partition(":")
    top = module.split(".")[0]
    try:
        # The current folder may hold the files under audit, so it is searched only for a module named here.
        if not importlib.util.find_spec(top) and (Path(f"{top}.py").is_file() or Path(top).is_dir()):
            sys.path.append(str(Path.cwd()))
        provider: Any = importlib.import_module(module)
        for part in attribute.split("."):
            provider = getattr(provider, part)
    except Exception as error:  # noqa: BLE001 - importing runs the operator's code
        raise ProviderError(stated("provider_not_imported", failure=describe_failure(error))) from None
    if not callable(provider) and not can_chat(provider):
        raise ProviderError(stated("provider_not_callable", name=attribute))
    return provider  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Installed:
    """An entry point, imported on first use, so that a broken package spoils only its own decisions."""

    target: str

    def prepare(self) -> None:
        getattr(_imported(self.target), "prepare", lambda: None)()

    @property
    def fingerprint(self) -> Any:
        return getattr(_imported(self.target), "fingerprint", None)

    @property
    def chat(self) -> Any:
        """Whether it has one is known only by importing it."""
        with suppress(ProviderError):
            return getattr(_imported(self.target), "chat", None)
        return None

    @property
    def destination(self) -> Any:
        with suppress(ProviderError):
            return getattr(_imported(self.target), "destination", None)
        return None

    def __call__(self, *arguments: Any) -> str:
        return _imported(self.target)(*arguments)


def _configured(config: str | None) -> dict[str, Provider]:
    named = config or os.environ.get("EXPLORER_CONFIG")
    path = Path(named).expanduser() if named else default_home() / "config.toml"
    if not named and not path.exists():
        return {}
    try:
        content = tomllib.loads(decode(path.read_bytes()))
    except OSError as error:
        raise ProviderError(
            f"{path}: the config file cannot be read ({error.strerror}). Check the path."
        ) from None
    except tomllib.TOMLDecodeError as error:
        raise ProviderError(f"{path}: not valid TOML: {error}. Correct that line.") from None
    if content.pop("format_version", CONFIG_VERSION) != CONFIG_VERSION:
        raise ProviderError(
            f"{path}: this release reads format_version {CONFIG_VERSION}. Upgrade Decision Explorer."
        )
    tables = content.pop("providers", {})
    if content or not isinstance(tables, dict):
        raise ProviderError(
            f"{path}: {listing(content) or 'providers'} is not understood. Write [providers.NAME] tables."
        )
    providers = {}
    for name, table in tables.items():
        try:
            providers[name] = _from_table(table)
        except (ProviderError, msgspec.ValidationError) as error:
            raise ProviderError(f"{path}, [providers.{name}]: {error}") from None
    return providers


def _from_table(table: Any) -> Provider:
    kind = _KINDS.get(str(table.pop("kind", None))) if isinstance(table, dict) else None
    if kind is None:
        raise ProviderError(
            f"it needs a `kind`, one of: {listing(_KINDS)}. Quote a name that has a dot in it."
        )
    allowed = [field.name for field in fields(kind)]
    if unknown := [key for key in table if key not in allowed]:
        raise ProviderError(f"{listing(unknown)} is not a setting. The settings are: {', '.join(allowed)}.")
    provider = msgspec.convert(table, kind)
    return _imported(provider.function) if isinstance(provider, _Function) else provider
