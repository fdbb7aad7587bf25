"""The filters in force in a view, and the options that change them."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial
from typing import Any

from textual.content import Content

from tallboy import AsyncClient
from tallboy.display import shorten
from tallboy.methods.organising import Wing
from tallboy.times import day_start
from tallboy.wire import MAX_LIMIT
from tallboy.wording import count
from tallboy_tui.dialogs.choose import Option
from tallboy_tui.text import styled

PERIODS = {"today": 0, "last 7 days": 7, "last 30 days": 30}


class Filters:
    """Values by the name of their parameter. `on_change` is called after each change."""

    def __init__(self, on_change: Callable[[], object]) -> None:
        self.values: dict[str, Any] = {}
        self._on_change = on_change

    def set(self, **values: Any) -> None:
        """A value of None or False removes its filter."""
        self.values = {name: value for name, value in (self.values | values).items() if value}
        self._on_change()

    def clear(self) -> None:
        self.set(**dict.fromkeys(self.values))

    def parameters(self) -> dict[str, Any]:
        if "since" not in self.values:
            return dict(self.values)
        first_day = date.today() - timedelta(PERIODS[self.values["since"]])
        return self.values | {"since": day_start(first_day).isoformat()}

    def chips(self) -> Content:
        def chip(name: str, value: Any) -> Content:
            label = name if value is True else shorten(value, 20)
            return styled((f" {label} ", f"reverse ${value if name == 'room' else 'primary'}"))

        return Content(" ").join(chip(name, value) for name, value in self.values.items())

    def options(self, name: str, values: Iterable[str], label: str | None = None) -> list[Option]:
        """Choosing the value in force removes the filter."""
        return [self.switch(name, f"{label or name}: {value}", value) for value in values]

    def switch(self, name: str, label: str, value: Any = True) -> Option:
        on = self.values.get(name) == value
        return Option(label, partial(self.set, **{name: None if on else value}), "on" if on else "")


async def all_wings(client: AsyncClient) -> list[Wing]:
    """The largest first."""
    page = await client.wings(limit=MAX_LIMIT)
    wings = page.items
    while page.cursor:
        page = await client.wings(limit=MAX_LIMIT, cursor=page.cursor)
        wings += page.items
    return sorted(wings, key=lambda wing: -wing.drawers)


async def wing_options(client: AsyncClient, choose: Callable[[str], object]) -> list[Option]:
    wings = await all_wings(client)
    return [Option(wing.name, partial(choose, wing.name), count(wing.drawers, "drawer")) for wing in wings]
