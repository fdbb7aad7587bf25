"""What all views share: how they keep up with the store, and the keys that act on the thing shown."""

import os
from functools import partial
from typing import ClassVar, Protocol

from textual.binding import Binding
from textual.containers import Container
from textual.widget import Widget

from tallboy import AsyncClient
from tallboy.records import Item
from tallboy.wording import count
from tallboy_tui.core.base_app import BaseApp, Subject
from tallboy_tui.core.link import Changes, reads, writes
from tallboy_tui.dialogs import erasing
from tallboy_tui.dialogs.base import Ask
from tallboy_tui.dialogs.choose import Chooser, Option, wing_options
from tallboy_tui.views.filters import Filters
from tallboy_tui.widgets.pane import Preview
from tallboy_tui.widgets.reader import Place
from tallboy_tui.widgets.rows import RowList

OPEN = Binding("enter", "open", "open", tooltip="Open in its conversation")
WING = Binding("w", "wing", "wing", tooltip="Choose a wing")
FORGET = Binding("x,delete", "forget", "forget", tooltip="Forget this, or the marked items")
TAKE = [
    Binding("y", "copy", "copy", tooltip="Copy the exact text"),
    Binding("s", "save", "save", tooltip="Save to a file"),
]
ON_ITEMS = [
    FORGET,
    Binding("space", "mark", "mark", tooltip="Mark, to forget several or link two"),
    Binding("a", "archive", "archive", tooltip="Archive or restore"),
    *TAKE,
]


class Navigator(Protocol):
    """What a view may ask of the screen that holds it. Not messages: each must end before the next key."""

    async def read(self, session: str, hit: Item | Place | None = None, *, follow: bool = False) -> None: ...
    async def open_item(self, item: Item) -> None: ...
    async def browse(self, **filters: str) -> None: ...
    def zoom(self, pane: Widget) -> None: ...


class View(Container):
    app: BaseApp
    home: Navigator
    TITLE: ClassVar[str]
    ABOUT: ClassVar[str]
    BINDINGS = [Binding("t", "link", "link", tooltip="Link the two marked items with a tunnel")]

    def __init__(self) -> None:
        super().__init__()
        self.filters = Filters(self.reload)
        self._pending: Changes | None = None
        self._updating = False
        self._last_focused: Widget | None = None

    @property
    def client(self) -> AsyncClient:
        return self.app.link.client

    def subject(self) -> Subject | None:
        """The thing under the cursor."""
        return None

    def reload(self) -> None:
        """Load the view from the start, as its filters now say."""

    async def update(self, changes: Changes) -> None:
        """Catch up with the store, without moving the reader."""

    def first_focus(self) -> Widget:
        return self.query(".pane").first()

    def on_mount(self) -> None:
        self.reload()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.rows is self.first_focus():
            self.set_class(bool(moved.rows.entries), "-filled")

    def enter(self) -> None:
        self.display = True
        self.screen.set_focus(self._last_focused or self.first_focus())
        self.changed(Changes())

    def leave(self) -> None:
        focused = self.screen.focused
        self._last_focused = focused if focused and focused.has_class("pane") else None
        self.screen.set_focus(None)
        self.display = False

    def changed(self, changes: Changes) -> None:
        """Changes pile up while the view is hidden or busy, so a slow store is never asked twice at once."""
        self._pending = self._pending or Changes()
        self._pending.add(changes)
        if self.display and not self._updating:
            self._updating = True
            self._work_off()

    @reads
    async def _work_off(self) -> None:
        try:
            while self._pending and self.display:
                changes, self._pending = self._pending, None
                self._refresh_notices()
                await self.update(changes)
        finally:
            self._updating = False

    def _refresh_notices(self) -> None:
        """What an empty list says depends on the daemon's status, which can change with nothing stored."""
        for rows in self.query(RowList):
            if not rows.entries:
                rows.refresh()

    def back(self) -> bool:
        """Escape was pressed: undo one step, and say whether there was one."""
        if self.screen.focused is not self.first_focus():
            self.screen.set_focus(self.first_focus())
        elif self.filters.values:
            self.filters.clear()
        else:
            return False
        return True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        subject = self.subject()
        if action == "link":
            return len(self.app.marked) == 2
        if action in ("mark", "archive"):
            return bool(subject and subject.item)
        if action == "forget":
            return bool(subject or self.app.marked)
        return subject is not None or action not in ("open", "copy", "save")

    async def action_open(self) -> None:
        subject = self.subject()
        if subject and subject.item and subject.item.kind == "drawer" and subject.session:
            await self.home.read(subject.session, subject.item)
        elif previews := self.query(Preview):
            focused = self.screen.focused
            self.home.zoom(focused if isinstance(focused, Preview) else previews.first())

    def action_wing(self) -> None:
        async def options() -> list[Option]:
            wings = await wing_options(self.client, lambda wing: self.filters.set(wing=wing))
            return [Option("All wings", partial(self.filters.set, wing=None)), *wings]

        self.app.push_screen(Chooser("Wing", options))

    def offer_filters(self, *options: Option) -> None:
        reset = [Option("Clear all filters", self.filters.clear)] if self.filters.values else []
        self.app.push_screen(Chooser("Filter", [*reset, *options]))

    def action_forget(self) -> None:
        subject = self.subject()
        if subject and subject.noun == "wing":
            erasing.ask(self.app, erasing.of_wing(subject.text))
        elif subjects := list(self.app.marked.values()) or ([subject] if subject and subject.id else []):
            erasing.ask(self.app, erasing.of_subjects(subjects))

    async def action_mark(self) -> None:
        if subject := self.subject():
            self.app.toggle_mark(subject)

    def action_link(self) -> None:
        self._link(*self.app.marked)

    @writes
    async def _link(self, a: str, b: str) -> None:
        await self.client.tunnel(a=a, b=b)
        self.app.unmark()
        self.app.notify("Linked. The tunnel is in view 5.")
        self.app.link.changed("changed")

    def action_archive(self) -> None:
        if (subject := self.subject()) and subject.item:
            self._archive(list(self.app.marked.values()) or [subject], restore=subject.item.archived)

    @writes
    async def _archive(self, subjects: list[Subject], *, restore: bool) -> None:
        call = self.client.restore if restore else self.client.archive
        result = await call(
            ids=[subject.id for subject in subjects if subject.id], session=subjects[0].session
        )
        self.app.unmark()
        items = count(result.changed, "item")
        self.app.notify(
            f"Restored {items}." if restore else f"Archived {items}. The filter “archived” shows it."
        )
        self.app.link.changed("changed")

    def action_copy(self) -> None:
        if subject := self.subject():
            self.app.copy(subject.text)

    def action_save(self) -> None:
        if subject := self.subject():
            name = (
                f"~/tallboy-{subject.noun.replace(' ', '-')}.{'md' if subject.noun == 'session' else 'txt'}"
            )
            question = "A new file on the machine that Tallboy runs on. Forgetting will not reach this copy."
            self.app.push_screen(
                Ask(f"Save this {subject.noun}", question, partial(self._save_to_file, subject), name)
            )

    @writes
    async def _save_to_file(self, subject: Subject, name: str) -> None:
        path = os.path.abspath(os.path.expanduser(name))
        try:
            if subject.noun == "session":
                await self.client.export(path=path, format="markdown", session=subject.session)
            else:
                with open(path, "xb", opener=partial(os.open, mode=0o600)) as file:
                    file.write(subject.text.encode(errors="replace"))
        except OSError as error:
            self.app.notify(f"Cannot save {path}: {error.strerror}.", severity="error")
        else:
            self.app.notify(f"Saved {path}")
