"""A view whose list follows what is typed above it."""

from typing import Any

from textual.widget import Widget

from tallboy_tui.views.base import View
from tallboy_tui.widgets.fields import Field, SearchBar
from tallboy_tui.widgets.paged import PagedList

TYPING_SECONDS = 0.12


class Searchable(View):
    rows: PagedList[Any]

    def __init__(self, placeholder: str) -> None:
        super().__init__()
        self.bar = SearchBar("/", Field(placeholder=placeholder))

    def first_focus(self) -> Widget:
        return self.rows

    def reload(self, delay: float = 0) -> None:
        """The next key may come within `delay`, which then saves the call."""

    def on_input_changed(self) -> None:
        self.reload(TYPING_SECONDS)

    def back(self) -> bool:
        if self.screen.focused is self.rows and self.bar.field.value:
            self.bar.field.clear()
            return True
        return super().back()

    def action_search(self) -> None:
        self.screen.set_focus(self.bar.field)
        self.bar.field.select_all()

    def action_results(self) -> None:
        self.screen.set_focus(self.rows)
