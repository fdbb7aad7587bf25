"""A list that asks the daemon only for the entries near its cursor."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from textual.content import Content

from tallboy import TallboyError
from tallboy.records import Page
from tallboy_tui import empty
from tallboy_tui.background import reads
from tallboy_tui.text import dotted, muted, notice
from tallboy_tui.widgets.rows import RowList

T = TypeVar("T")
Fetch = Callable[[str | None, int], Awaitable[Page[T]]]
"""Given a cursor and a limit, returns a page."""

PAGE = 50
MAX_LIMIT = 1000


@dataclass
class _Source(Generic[T]):
    fetch: Fetch[T]
    cursor: str | None = None
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)


class PagedList(RowList[T]):
    _source: _Source[T] | None = None
    _failure: str | None = None
    _waiting = True
    _behind = False
    """So much has arrived above the cursor that it is not shown until the reader asks."""

    def load(self, fetch: Fetch[T], delay: float = 0) -> None:
        """Start again from the top. The old entries stay until the new ones are here."""
        self._source, self._waiting = _Source(fetch), True
        self._load(self._source, delay)

    @reads
    async def _load(self, source: _Source[T], delay: float) -> None:
        async with source.busy:
            await asyncio.sleep(delay)
            try:
                page = await source.fetch(None, PAGE)
            except TallboyError as error:
                self._accept(source, Page([], None), keep=False)
                self._failure = str(error)
            else:
                self._accept(source, page, keep=False)

    async def update(self, removals: bool) -> None:
        """Catch up with the store, leaving the cursor on its entry."""
        if (source := self._source) is None:
            return
        async with source.busy:
            page = await source.fetch(None, min(MAX_LIMIT, self._reach + PAGE))
            while removals and page.cursor and len(page.items) < self._reach + PAGE // 2:
                more = await source.fetch(page.cursor, MAX_LIMIT)
                page = Page(page.items + more.items, more.cursor)
            if removals or not self.entries or self.position(self.current, page.items) is not None:
                self._accept(source, page)
            elif source is self._source:
                self._behind = True
                self._label()

    @property
    def _reach(self) -> int:
        """How far down the reader is."""
        return max(self.cursor, min(len(self.entries), (self.top + self.page_height) // self.row_height))

    def _accept(self, source: _Source[T], page: Page[T], *, keep: bool = True) -> None:
        if source is self._source:
            source.cursor = page.cursor
            self._waiting, self._behind, self._failure = False, False, None
            self.show(page.items, keep=keep)
            self._label()

    @reads
    async def _extend(self, source: _Source[T]) -> None:
        async with source.busy:
            if source.cursor and source is self._source:
                page, behind = await source.fetch(source.cursor, PAGE), self._behind
                self._accept(source, Page(self.entries + page.items, page.cursor))
                self._behind = behind
                self._label()

    def _look_ahead(self) -> None:
        source = self._source
        if source and source.cursor and not source.busy.locked() and self._reach + 15 > len(self.entries):
            self._extend(source)

    def move_to(self, index: int) -> None:
        if index <= 0 and self.cursor == 0:
            self._catch_up()
        super().move_to(index)
        self._look_ahead()
        self._label()

    def action_first(self) -> None:
        super().action_first()
        self._catch_up()

    def _catch_up(self) -> None:
        if self._behind and self._source:
            self.load(self._source.fetch)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._look_ahead()

    def _label(self) -> None:
        more = "+" if self._source and self._source.cursor else ""
        place = muted(f"{self.cursor + 1:,} of {len(self.entries):,}{more}") if self.entries else None
        self.border_subtitle = dotted(("newer above: g", "$primary") if self._behind else None, place)

    def notice(self) -> Content:
        if self.app.link.trouble:
            return empty.unreachable()
        if self._failure:
            return notice("That did not work", self._failure)
        return muted("Loading…") if self._waiting else self.empty()
