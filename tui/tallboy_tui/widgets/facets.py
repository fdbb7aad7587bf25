"""A list of wings or rooms that sets a filter."""

from textual import events
from textual.binding import Binding

from tallboy_tui.filters import Filters
from tallboy_tui.text import muted, styled
from tallboy_tui.widgets.rows import Row, RowList

EVERYTHING = ""


class Facets(RowList[tuple[str, int]]):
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
