"""The frame that every dialog shares, its buttons, and the two simplest dialogs."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

from tallboy_tui.core.base_app import BaseApp
from tallboy_tui.core.text import Part, muted, styled
from tallboy_tui.widgets.fields import Field
from tallboy_tui.widgets.pane import Pane

R = TypeVar("R")


class Dialog(ModalScreen[R]):
    app: BaseApp
    BINDINGS = [Binding("escape", "cancel"), Binding("pagedown", "page(1)"), Binding("pageup", "page(-1)")]

    def __init__(self, heading: Part, keys: str = "") -> None:
        super().__init__()
        self.frame = Vertical(classes="frame")
        self.frame.border_title = styled(heading)
        self.frame.border_subtitle = muted(keys)

    def compose(self) -> ComposeResult:
        with self.frame:
            yield from self.contents()

    def contents(self) -> ComposeResult:
        raise NotImplementedError

    def action_page(self, step: int) -> None:
        for text in self.query(VerticalScroll):
            text.scroll_relative(y=step * text.size.height, animate=False)

    def action_cancel(self) -> None:
        self.dismiss(None)


class Choice(Static, can_focus=True):
    """A button that runs one of its dialog's actions."""

    ALLOW_SELECT = False
    BINDINGS = [
        Binding("enter,space", "press"),
        Binding("right,l,down,j", "app.focus_next"),
        Binding("left,h,up,k", "app.focus_previous"),
    ]

    def __init__(self, label: str, action: str, classes: str | None = None) -> None:
        super().__init__(styled(label), classes=classes)
        self._action = action

    async def action_press(self) -> None:
        await self.screen.run_action(self._action)

    def on_click(self) -> None:
        self.app.call_later(self.action_press)


class Ask(Dialog[None]):
    """Asks for one line of text."""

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


class Tell(Dialog[None]):
    """Shows some text until it is closed."""

    BINDINGS = [Binding("enter,question_mark,q", "cancel")]

    def __init__(self, heading: str, text: Content) -> None:
        super().__init__(heading, "j k scroll · esc close")
        self._text = text
        self._pane = Pane()

    def contents(self) -> ComposeResult:
        yield self._pane

    def on_mount(self) -> None:
        self._pane.show(self._text)
        self.set_focus(self._pane)
