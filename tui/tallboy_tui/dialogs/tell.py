"""Show some text until it is closed."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content

from tallboy_tui.dialogs.base import Dialog
from tallboy_tui.widgets.pane import Pane


class Tell(Dialog[None]):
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
