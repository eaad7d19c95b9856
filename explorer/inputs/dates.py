"""Whether one file writes 03/04/2026 day first or month first, as far as its own times show.

Only values that are read as times count. A date in a question or an input may have another author.
"""

from dataclasses import dataclass, field
from datetime import datetime

from explorer.times import DateOrder, date_orders, parse_time


@dataclass
class FileDates:
    order: DateOrder | None = None
    """What an earlier reading of the file settled."""
    _shown: dict[DateOrder, str] = field(default_factory=dict)
    """For each order, the first time that can be read in no other."""
    _open: tuple[int | None, str] | None = None
    """The first time that can be read in both."""

    def parse(self, line: int | None, value: object) -> datetime:
        if isinstance(value, str) and (orders := date_orders(value)):
            if len(orders) == 1:
                moment = parse_time(value)
                self._shown.setdefault(orders[0], value)
                return moment
            self._open = self._open or (line, value)
        return parse_time(value, self.order)

    def settled(self) -> DateOrder | None:
        """The order, if some time needs one and the others all agree on it."""
        return next(iter(self._shown)) if self._open and len(self._shown) == 1 else None

    def assumption(self) -> tuple[int | None, str] | None:
        """The line and wording of the warning that is due if `order` was used."""
        if not (self.order and self._open):
            return None
        line, example = self._open
        return line, (
            f"Dates such as {example!r} were read as {self.order}, because this file also has "
            f"{self._shown[self.order]!r}. Write dates as 2026-03-04 to leave no doubt."
        )
