"""Ask for one line of text."""

from collections.abc import Callable
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.widgets import Static

from tallboy_tui.dialogs.base import Dialog
from tallboy_tui.text import styled
from tallboy_tui.widgets.fields import Field


class Ask(Dialog[None]):
    BINDINGS = [Binding("enter", "answer")]

    def __init__(self, heading: str, question: str, then: Callable[[str], object], value: str = "") -> None:
        super().__init__(heading, "enter continue · esc cancel")
        self._question, self._then = question, then
        self._field = Field(value)

    def contents(self) -> ComposeResult:
        yield from (Static(styled(self._question), classes="paragraph"), self._field)

    def on_mount(self) -> None:
        self.set_focus(self._field)

    def action_answer(self) -> None:
        if self._field.value.strip():
            self.dismiss(None)
            self.app.after_dialog(partial(self._then, self._field.value))
