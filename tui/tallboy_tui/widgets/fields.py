"""Places to type."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widgets import Input, Static

from tallboy.display import harmless
from tallboy_tui.core.text import styled


class Field(Input):
    """One line of text. Enter, up and down are left to what is around it, and the cursor does not blink."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return harmless(value, one_line=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action not in ("submit", "scroll_up", "scroll_down", "page_up", "page_down")


class SearchBar(Horizontal):
    """A field with a symbol before it and the filters in force after it."""

    def __init__(self, symbol: str, field: Field) -> None:
        super().__init__()
        self.field = field
        self._symbol = Static(styled((symbol, "bold $primary")), classes="symbol")
        self._chips = Static(classes="chips")

    def compose(self) -> ComposeResult:
        yield from (self._symbol, self.field, self._chips)

    def show_filters(self, chips: Content) -> None:
        self._chips.update(chips)
