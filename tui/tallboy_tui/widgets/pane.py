"""Bordered panes of text: a plain one, and the preview of an item."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from tallboy.records import Item
from tallboy.times import full_time
from tallboy.wording import count
from tallboy_tui.core.base_app import BaseApp
from tallboy_tui.core.link import reads
from tallboy_tui.core.text import Highlighter, Part, lines, muted, styled
from tallboy_tui.widgets.items import fetch_items, item_title, provenance
from tallboy_tui.widgets.lines import MOVEMENT

MAX_TWINS = 5


class Pane(VerticalScroll, inherit_bindings=False):
    app: BaseApp
    BINDINGS = [*MOVEMENT]
    DEFAULT_CLASSES = "pane"
    ALLOW_MAXIMIZE = True

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.body = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield self.body

    def show(self, content: Content, title: Part = "") -> None:
        self.body.update(content)
        self.border_title = styled(title)
        self.remove_class("-notice")

    def show_notice(self, notice: Content, title: Part = "") -> None:
        self.show(notice, title)
        self.add_class("-notice")

    def action_move(self, step: int) -> None:
        self.scroll_relative(y=step, animate=False)

    def action_page(self, step: int) -> None:
        self.action_move(step * self.size.height)

    def action_first(self) -> None:
        self.scroll_home(animate=False)

    def action_last(self) -> None:
        self.scroll_end(animate=False)


class Preview(Pane):
    """An item's exact text, where it came from, and the near-duplicates folded into it."""

    item: Item | None = None

    @reads
    async def show_item(self, item: Item | None, highlighter: Highlighter | None = None) -> None:
        if item is None or self.item is None or item.id != self.item.id:
            self.action_first()
        self.item = item
        if item is None:
            self.show(Content())
            return
        highlighter = highlighter or Highlighter()
        content = lines(highlighter.preview(highlighter.passage(item)), "", provenance(item))
        self.show(content, item_title(item))
        if twins := await fetch_items(self.app.link.client, item.twins[:MAX_TWINS]):
            heading = (f"{count(len(item.twins), 'twin')} folded into this one", "bold")
            folded = (
                lines(muted(full_time(twin.time)), highlighter.preview(highlighter.passage(twin)))
                for twin in twins
            )
            self.show(lines(content, "", heading, *folded), item_title(item))
