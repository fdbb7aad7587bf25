"""A list with a cursor."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from tallboy_tui.core.text import fit, spread, styled
from tallboy_tui.widgets.lines import Lines

T = TypeVar("T")
NOTHING = Content()


@dataclass
class Row:
    """One line, `icon label text aside`; with room to spare, `icon text` above `detail aside`."""

    text: Content | Callable[[int], Content]
    """A function is given the width that is left for it."""
    icon: Content = NOTHING
    label: Content = NOTHING
    detail: Content = NOTHING
    aside: Content = NOTHING

    def lines(self, width: int, height: int) -> list[Content]:
        lead = self.icon + " " if self.icon else NOTHING
        if height > 1:
            indent = Content.blank(lead.cell_length)
            return [self._line(lead, NOTHING, width), spread(indent + self.detail, self.aside, width)]
        if self.label and width >= 48:
            lead += fit(self.label, min(16, width // 6)) + " "
        return [self._line(lead, self.aside, width)]

    def _line(self, lead: Content, aside: Content, width: int) -> Content:
        room = width - lead.cell_length - (aside.cell_length + 1 if aside else 0)
        return spread(lead + (self.text(room) if callable(self.text) else self.text), aside, width)


class RowList(Lines, Generic[T]):
    COMPONENT_CLASSES = {"rows--cursor"}

    class Moved(Message):
        """The cursor is on another entry, or its entry has changed."""

        def __init__(self, rows: "RowList[Any]") -> None:
            super().__init__()
            self.rows = rows

    def __init__(
        self,
        row: Callable[[T], Row],
        key: Callable[[T], Hashable],
        *,
        empty: Callable[[], Content] = Content,
        roomy: bool = False,
        id: str | None = None,
    ) -> None:
        """`key` identifies an entry across reloads. A `roomy` list takes two lines a row on a large screen."""
        super().__init__(id=id)
        self.entries: list[T] = []
        self.cursor = 0
        self.row, self.key, self.empty, self.roomy = row, key, empty, roomy

    @property
    def current(self) -> T | None:
        return self.entries[self.cursor] if self.entries else None

    @property
    def row_height(self) -> int:
        return 2 if self.roomy and self.page_height >= 22 else 1

    def position(self, entry: T | None, entries: Sequence[T]) -> int | None:
        keys = [self.key(other) for other in entries]
        return keys.index(self.key(entry)) if entry is not None and self.key(entry) in keys else None

    def show(self, entries: Sequence[T], *, keep: bool = True) -> None:
        """Replace the entries. With `keep`, the cursor stays on its entry, or in its place if that is gone."""
        before, cursor, top = self.current, self.cursor, self.top
        found = self.position(before, entries)
        if keep and self.entries and self.entries == list(entries):
            return
        self.entries = list(entries)
        self.cursor = max(0, min(cursor if found is None else found, len(entries) - 1)) if keep else 0
        self._measure()
        if not keep:
            self.jump(0)
        elif self.cursor != cursor:
            # At the top of the list, new entries come into sight; elsewhere, nothing on the screen moves.
            self.jump(top and top + (self.cursor - cursor) * self.row_height)
            self._reveal()
        if self.current != before or not keep:
            self.post_message(self.Moved(self))

    def move_to(self, index: int) -> None:
        index = max(0, min(index, len(self.entries) - 1))
        if index != self.cursor:
            self.cursor = index
            self.refresh()
            self.post_message(self.Moved(self))
        self._reveal()

    def action_move(self, step: int) -> None:
        self.move_to(self.cursor + step)

    def action_page(self, step: int) -> None:
        self.action_move(step * (self.page_height // self.row_height))

    def action_first(self) -> None:
        self.move_to(0)

    def action_last(self) -> None:
        self.move_to(len(self.entries))

    async def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self.move_to((self.top + offset.y) // self.row_height)
            if event.chain == 2:
                self.app.simulate_key("enter")

    def on_resize(self) -> None:
        self._measure()
        self._reveal()

    def _measure(self) -> None:
        self.virtual_size = Size(0, len(self.entries) * self.row_height)
        self.refresh()

    def _reveal(self) -> None:
        y = self.cursor * self.row_height
        if self.page_height:
            self.jump(min(y, max(self.top, y + self.row_height - self.page_height)))

    def notice(self) -> Content:
        return self.empty()

    def render_line(self, y: int) -> Strip:
        if not self.entries:
            return self.paint_notice(self.notice(), y)
        index, offset = divmod(self.top + y, self.row_height)
        if index >= len(self.entries):
            return self.paint(NOTHING)
        entry, here = self.entries[index], index == self.cursor
        row = self.row(entry)
        if self.key(entry) in self.app.marked:
            row.icon = styled(("✓", "bold $primary"))
        line = row.lines(self.columns - 2, self.row_height)[offset]
        active = here and (self.has_focus or not self.can_focus)
        line = styled(("▌" if active else " ", "$primary")) + line
        if active and self.app.current_theme.ansi:
            line = line.stylize("reverse", 1)
        return self.paint(line, self.get_visual_style("rows--cursor") if here else None)
