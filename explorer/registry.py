"""The providers that the operator has made available."""

from collections.abc import Iterable

from explorer.demos.providers import DEMO_PROVIDERS
from explorer.drift.providers import FAKES, Provider, import_providers


def registered_providers(specs: Iterable[str] = ()) -> dict[str, Provider]:
    """The built-in providers, and those given as `NAME=module:function`."""
    return FAKES | DEMO_PROVIDERS | import_providers(specs)
