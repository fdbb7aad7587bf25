"""The filters in force in a view, and the options and lists that change them."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from functools import partial
from typing import Any

from textual import events
from textual.binding import Binding
from textual.content import Content

from tallboy.display import shorten
from tallboy.times import day_start
from tallboy_tui.core.text import muted, styled
from tallboy_tui.dialogs.choose import Option
from tallboy_tui.widgets.rows import Row, RowList

PERIODS = {"today": 0, "last 7 days": 7, "last 30 days": 30}
EVERYTHING = ""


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


class Facets(RowList[tuple[str, int]]):
    """A list of wings or rooms that sets a filter."""

    BINDINGS = [Binding("enter", "choose", "show only this")]

    def __init__(self, parameter: str, filters: Filters) -> None:
        super().__init__(self._row, lambda facet: facet[0], id=f"{parameter}s")
        self.parameter, self._filters = parameter, filters
        self.border_title = f"{parameter.capitalize()}s"

    @property
    def chosen(self) -> str:
        return self.current[0] if self.current else EVERYTHING

    def show_counts(self, counts: dict[str, int]) -> None:
        self.show([(EVERYTHING, sum(counts.values())), *counts.items()])

    def _row(self, facet: tuple[str, int]) -> Row:
        name, drawers = facet
        on = self._filters.values.get(self.parameter, EVERYTHING) == name
        colour = f"${name}" if name and self.parameter == "room" else "$primary" if on else "$muted"
        return Row(
            styled((name or "all", "bold" if on else "")),
            icon=styled(("●" if on else "○", colour)),
            aside=muted(f"{drawers:,}"),
        )

    def action_choose(self) -> None:
        self._filters.set(**{self.parameter: self.chosen})

    async def on_click(self, event: events.Click) -> None:
        self.call_next(self.action_choose)
