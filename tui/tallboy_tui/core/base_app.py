"""What any widget may ask of its app: the link to the daemon, the marks and the clipboard."""

from dataclasses import dataclass
from typing import Any

from tallboy.display import harmless
from tallboy.records import Item
from tallboy_tui.core.link import Link
from tallboy_tui.core.ordered_keys import OrderedKeysApp

MAX_COPIED = 70_000
"""Many terminals drop a longer OSC 52 sequence without a word."""


@dataclass(frozen=True)
class Subject:
    """The thing under the cursor, as copying, saving and erasing need to know it."""

    noun: str
    text: str
    id: str | None = None
    """Of a drawer, memory or message: what `forget` takes."""
    item: Item | None = None
    session: str | None = None
    wing: str | None = None
    source: str | None = None


def of_item(item: Item | None) -> Subject | None:
    return (
        Subject(item.kind, item.text, item.id, item, item.session, item.wing, item.source) if item else None
    )


class BaseApp(OrderedKeysApp):
    def __init__(self, link: Link, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self.link = link
        self.marked: dict[str, Subject] = {}

    def notify(self, message: str, **options: Any) -> None:
        options["markup"] = False
        super().notify(harmless(message), **options)

    def copy(self, text: str) -> None:
        if len(text.encode(errors="replace")) > MAX_COPIED:
            self.notify("That is too long for the clipboard. Press s to save it.", severity="warning")
            return
        self.copy_to_clipboard(text)
        self.notify("Copied. If your terminal ignores that, s saves to a file.")

    def toggle_mark(self, subject: Subject) -> None:
        if subject.id and not self.marked.pop(subject.id, None):
            self.marked[subject.id] = subject
        self.show_marks()

    def unmark(self) -> None:
        self.marked.clear()
        self.show_marks()

    def show_marks(self) -> None:
        raise NotImplementedError
