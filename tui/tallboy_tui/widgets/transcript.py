"""A conversation on the screen: the pages of it that are loaded, and a cursor on one message."""

from bisect import bisect_right
from dataclasses import dataclass, field

from rich.cells import chop_cells
from textual import events
from textual.content import Content
from textual.geometry import Size
from textual.strip import Strip
from textual.theme import Theme

from tallboy.display import harmless, shorten
from tallboy.records import Message
from tallboy.times import full_time
from tallboy.wording import count
from tallboy_tui.core.text import Highlighter, dotted, left_out, muted, spread, styled
from tallboy_tui.widgets.lines import Lines
from tallboy_tui.widgets.markdown import markdown_lines

MAX_RENDERED = 20_000
"""A longer message starts collapsed, and opens as plain text."""
MAX_SHOWN = 2_000_000
_SPEAKERS = {"user": "bold $episodic", "assistant": "bold $semantic"}
MAX_WIDTH = 120
STEP_LINES = 3


@dataclass(frozen=True)
class Look:
    width: int
    exact: bool
    theme: Theme


def is_speech(message: Message) -> bool:
    return message.role in _SPEAKERS


def starts_open(message: Message) -> bool:
    return is_speech(message) and len(message.text) <= MAX_RENDERED


def message_lines(message: Message, is_open: bool, look: Look) -> list[Content]:
    fold = [muted(f"⋯ {count(message.folded, 'tool message')}")] if message.folded else []
    return fold + [Content()] * (is_open and bool(fold)) + _own_lines(message, is_open, look)


def _own_lines(message: Message, is_open: bool, look: Look) -> list[Content]:
    if not is_open:
        return [_collapsed(message, look.width)]
    rendered = is_speech(message) and len(message.text) <= MAX_RENDERED and not look.exact
    body = (
        markdown_lines(message.text, look.width, look.theme) if rendered else _exact(message.text, look.width)
    )
    name = _name(message) if is_speech(message) else muted("▾ ") + _name(message)
    return [dotted(name, muted(full_time(message.time))), *body]


def _name(message: Message) -> Content:
    name = "subagent " * message.subagent + message.role.replace("_", " ")
    return styled((name, _SPEAKERS.get(message.role, "$muted")))


def _collapsed(message: Message, width: int) -> Content:
    line_count = message.text.strip().count("\n") + 1
    length = count(line_count, "line") if line_count > 1 else ""
    start = styled(muted("▸ "), _name(message), "  ", muted(shorten(message.text, width)))
    return spread(start, muted(length), width)


def _exact(text: str, width: int) -> list[Content]:
    shown = harmless(text[:MAX_SHOWN] + left_out(text, MAX_SHOWN)).expandtabs(4)
    if len(shown) <= MAX_RENDERED:
        return Content(shown).wrap(width)
    # Finding the gaps between words is too slow for a megabyte.
    return [Content(piece) for line in shown.split("\n") for piece in chop_cells(line, width) or [""]]


@dataclass
class Block:
    message: Message
    is_open: bool
    lines: list[Content] = field(default_factory=list)
    look: Look | None = None
    """What `lines` were made for."""


class Transcript(Lines):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self.cursor = 0
        self.exact = False
        self.highlighter = Highlighter()
        self.notice = Content()
        self._starts: list[int] = []

    @property
    def current(self) -> Message | None:
        return self.blocks[self.cursor].message if self.blocks else None

    def show(self, messages: list[Message], *, keep: bool = True) -> None:
        """Replace the messages. With `keep`, the one under the cursor stays where it is on the screen."""
        known = {block.message.id: block for block in self.blocks} if keep else {}
        current, offset = self.current, self._offset()
        self.blocks = [self._block(message, known.get(message.id)) for message in messages]
        ids = [message.id for message in messages]
        kept = keep and current is not None and current.id in ids
        self.cursor = ids.index(current.id) if current and kept else 0
        self._lay_out(offset if kept else 0)

    @staticmethod
    def _block(message: Message, known: Block | None) -> Block:
        if known and known.message == message:
            return known
        return Block(message, known.is_open if known else starts_open(message))

    def _offset(self) -> int:
        return self.top - self._starts[self.cursor] if self._starts else 0

    def _lay_out(self, offset: int) -> None:
        self._starts, height = [], 0
        for index in range(len(self.blocks)):
            self._starts.append(height + self._has_gap(index))
            height = self._starts[-1] + len(self._lines(index))
        self.virtual_size = Size(0, height)
        self.jump(self._starts[self.cursor] + offset if self.blocks else 0)
        self.refresh()

    def _has_gap(self, index: int) -> bool:
        """Collapsed steps stand close together; everything else has a blank line around it."""
        return index > 0 and (self.blocks[index].is_open or self.blocks[index - 1].is_open)

    def _lines(self, index: int) -> list[Content]:
        block = self.blocks[index]
        look = Look(max(20, min(MAX_WIDTH, self.columns - 3)), self.exact, self.app.current_theme)
        if block.look != look:
            block.lines, block.look = message_lines(block.message, block.is_open, look), look
        return block.lines

    def redraw(self) -> None:
        self._lay_out(min(0, self._offset()))

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_resize(self) -> None:
        if self.columns:
            self._lay_out(min(self._offset(), len(self._lines(self.cursor)) - 1) if self.blocks else 0)

    def toggle(self) -> None:
        """Open or collapse the message under the cursor."""
        if self.blocks:
            block = self.blocks[self.cursor]
            block.is_open, block.look = not block.is_open, None
            self.redraw()
            self.move_to(self.cursor)

    def reveal(self, index: int, passage: str, opened: bool) -> None:
        """Put the cursor on a message, with `passage` of it in sight."""
        self.cursor, block = index, self.blocks[index]
        block.is_open, block.look = block.is_open or opened, None
        share = max(0, block.message.text.find(passage)) / max(1, len(block.message.text))
        lines = self._lines(index)
        self._lay_out(self._line_of(passage, lines, round(share * len(lines))) - self.page_height // 4)

    def _line_of(self, passage: str, lines: list[Content], guess: int) -> int:
        """The first line from about `guess` on that holds a match, else the one that starts `passage`."""
        if guess < self.page_height // 2 and len(lines) < self.page_height:
            return 0
        nearby = range(max(0, guess - 3), min(len(lines), guess + passage.count("\n") + 40))
        return next((y for y in nearby if self.highlighter.mark(lines[y].without_spans).spans), guess)

    def move_to(self, index: int) -> None:
        """Move the cursor, and scroll no further than it takes to read that message from its start."""
        if self.blocks:
            self.cursor = max(0, min(index, len(self.blocks) - 1))
            start, end = self._extent(self.cursor)
            self.jump(min(start, max(self.top, end - self.page_height)))
            self.refresh()

    def _extent(self, index: int) -> tuple[int, int]:
        return self._starts[index], self._starts[index] + len(self.blocks[index].lines)

    def action_move(self, step: int) -> None:
        """Scroll through a message that is longer than the pane; then go on to the next."""
        if not self.blocks:
            return
        start, end = self._extent(self.cursor)
        hidden = end - self.top - self.page_height if step > 0 else self.top - start
        if hidden > 0:
            self.jump(self.top + step * min(hidden, STEP_LINES))
        elif step > 0 and self.cursor + 1 < len(self.blocks):
            self.move_to(self.cursor + 1)
        elif step < 0 and self.cursor > 0:
            self.cursor -= 1
            start, end = self._extent(self.cursor)
            self.jump(min(self.top, max(start, end - self.page_height)))
            self.refresh()

    def action_page(self, step: int) -> None:
        top = self.top
        self.jump(top + step * (self.page_height - 1))
        if self.top == top:
            self.move_to(len(self.blocks) if step > 0 else 0)

    def turn(self, step: int) -> None:
        """Go to the next or previous thing said, past the tool steps."""
        index = self.cursor + step
        while 0 < index < len(self.blocks) - 1 and not is_speech(self.blocks[index].message):
            index += step
        self.move_to(index)

    def _at(self, y: int) -> int:
        return max(0, bisect_right(self._starts, y) - 1)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """The cursor never stays behind on a message that is out of sight."""
        super().watch_scroll_y(old_value, new_value)
        if self.blocks and self.page_height:
            first, last = self._at(self.top + 1), self._at(self.top + self.page_height - 1)
            start, end = self._extent(self.cursor)
            if end <= self.top or start >= self.top + self.page_height:
                self.cursor = max(first, min(self.cursor, last))

    def on_click(self, event: events.Click) -> None:
        if self.blocks and (offset := event.get_content_offset(self)):
            self.cursor = self._at(self.top + offset.y)
            self.toggle() if event.chain == 2 else self.refresh()

    def render_line(self, y: int) -> Strip:
        if not self.blocks:
            return self.paint_notice(self.notice, y)
        index = self._at(self.top + y)
        lines, offset = self.blocks[index].lines, self.top + y - self._starts[index]
        if not 0 <= offset < len(lines):
            return self.paint(Content())
        gutter = styled(("▌ " if index == self.cursor and self.has_focus else "  ", "$primary"))
        return self.paint(
            gutter
            + (self.highlighter.mark(lines[offset]) if offset or not self.blocks[index].is_open else lines[0])
        )
