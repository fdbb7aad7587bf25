"""The frame that every dialog shares."""

from typing import TYPE_CHECKING, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from tallboy_tui.text import Part, muted, styled

if TYPE_CHECKING:
    from tallboy_tui.app import Dashboard

R = TypeVar("R")


class Dialog(ModalScreen[R]):
    app: "Dashboard"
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
