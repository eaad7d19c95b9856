"""What tokens cost in US dollars: by the list that genai-prices ships, or by the user's own."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from explorer.errors import InputError, check_version
from explorer.inputs import decode
from explorer.inputs.files import read_file
from explorer.traces.calls.usage import Used, total_of

PRICES_VERSION = 1
_Price = Annotated[float, Meta(ge=0, le=1e9)]


class OwnPrice(Struct, frozen=True, forbid_unknown_fields=True):
    """For a million tokens. Cached ones cost as much as others, unless they have a price."""

    input: _Price
    output: _Price
    cache_write: _Price | None = None
    cache_read: _Price | None = None

    def of(self, calls: Sequence[Used]) -> float:
        usage = total_of(call.usage for call in calls)
        write, read = (
            self.input if price is None else price for price in (self.cache_write, self.cache_read)
        )
        cached = usage.cache_write * write + usage.cache_read * read
        return (usage.input * self.input + cached + usage.output * self.output) / 1e6


class _PriceFile(Struct, forbid_unknown_fields=True):
    format_version: int = PRICES_VERSION
    models: dict[str, OwnPrice] = {}


class Prices:
    def __init__(self, own: Mapping[str, OwnPrice] | None = None) -> None:
        self.own = dict(own or {})
        self._listed: dict[tuple[str, date | None], Any] = {}

    def __repr__(self) -> str:
        return f"Prices({self.own!r})"

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None) -> "Prices":
        if path is None:
            return cls()
        try:
            content = tomllib.loads(decode(read_file(path)))
            check_version(os.fspath(path), content.get("format_version", PRICES_VERSION), PRICES_VERSION)
            return cls(msgspec.convert(content, _PriceFile).models)
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            remedy = 'Write [models."NAME"], and below it `input` and `output` in dollars a million tokens.'
            raise InputError(f"{os.fspath(path)}: it is no price list ({error}). {remedy}") from None

    def cost_of(self, model: str | None, day: date | None, calls: Sequence[Used]) -> float | None:
        """None for a model without a price, or calls whose tokens are not all recorded."""
        if model is None or not all(call.has_input and call.has_output for call in calls):
            return None
        if model in self.own:
            return self.own[model].of(calls)
        if (model, day) not in self._listed:
            self._listed[model, day] = _listed_price(model, day)
        price = self._listed[model, day]
        return None if price is None else _at(price, calls)


def _listed_price(model: str, day: date | None) -> Any:
    """Routers put a path before the name that the model's maker gives it."""
    from genai_prices import Usage, calc_price

    noon = datetime.combine(day, time(12), UTC) if day else None
    for name, host in (
        (model, None),
        (model.rpartition("/")[2], None),
        (model, "aws"),
        (model, "openrouter"),
    ):
        with suppress(LookupError):
            return calc_price(Usage(), name, provider_id=host, genai_request_timestamp=noon).model_price
    return None


def _at(price: Any, calls: Sequence[Used]) -> float:
    """Where a long prompt costs more a token, each call is priced by itself."""
    from genai_prices import Usage
    from genai_prices.types import TieredPrices

    is_tiered = any(isinstance(part, TieredPrices) for part in vars(price).values())
    cost = 0.0
    for together in [[call] for call in calls] if is_tiered else [calls]:
        usage = total_of(call.usage for call in together)
        counted = Usage(
            input_tokens=usage.prompt,
            cache_write_tokens=usage.cache_write,
            cache_write_1h_tokens=sum(call.cached_for_an_hour for call in together),
            cache_read_tokens=usage.cache_read,
            output_tokens=usage.output,
        )
        cost += float(price.calc_price(counted)["total_price"])
    return cost
