"""A list that asks the daemon only for the entries near its cursor."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from textual.content import Content

from tallboy import TallboyError
from tallboy.records import Page
from tallboy.wire import MAX_LIMIT
from tallboy_tui.core.link import reads
from tallboy_tui.core.text import dotted, muted
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.rows import RowList

T = TypeVar("T")
Fetch = Callable[[str | None, int], Awaitable[Page[T]]]
"""Given a cursor and a limit, returns a page."""

PAGE = 50


@dataclass
class _Listing(Generic[T]):
    fetch: Fetch[T]
    cursor: str | None = None
    busy: asyncio.Lock = field(default_factory=asyncio.Lock)


class PagedList(RowList[T]):
    _listing: _Listing[T] | None = None
    _failure: str | None = None
    _waiting = True
    _behind = False
    """So much has arrived above the cursor that it is not shown until the reader asks."""

    def load(self, fetch: Fetch[T], delay: float = 0) -> None:
        """Start again from the top. The old entries stay until the new ones are here."""
        self._listing, self._waiting = _Listing(fetch), True
        self._label()
        self._load(self._listing, delay)

    @reads
    async def _load(self, listing: _Listing[T], delay: float) -> None:
        async with listing.busy:
            await asyncio.sleep(delay)
            try:
                page = await listing.fetch(None, PAGE)
            except TallboyError as error:
                self._accept(listing, Page([], None), keep=False)
                self._failure = str(error)
            else:
                self._accept(listing, page, keep=False)

    async def update(self, removals: bool) -> None:
        """Catch up with the store, leaving the cursor on its entry."""
        if (listing := self._listing) is None:
            return
        async with listing.busy:
            page = await listing.fetch(None, min(MAX_LIMIT, self._reach + PAGE))
            while removals and page.cursor and len(page.items) < self._reach + PAGE // 2:
                more = await listing.fetch(page.cursor, MAX_LIMIT)
                page = Page(page.items + more.items, more.cursor)
            if removals or not self.entries or self.position(self.current, page.items) is not None:
                self._accept(listing, page)
            elif listing is self._listing:
                self._behind = True
                self._label()

    @property
    def _reach(self) -> int:
        """How far down the reader is."""
        return max(self.cursor, min(len(self.entries), (self.top + self.page_height) // self.row_height))

    def _accept(self, listing: _Listing[T], page: Page[T], *, keep: bool = True) -> None:
        if listing is self._listing:
            listing.cursor = page.cursor
            self._waiting, self._behind, self._failure = False, False, None
            self.show(page.items, keep=keep)
            self._label()

    @reads
    async def _extend(self, listing: _Listing[T]) -> None:
        async with listing.busy:
            if listing.cursor and listing is self._listing:
                page, behind = await listing.fetch(listing.cursor, PAGE), self._behind
                self._accept(listing, Page(self.entries + page.items, page.cursor))
                self._behind = behind
                self._label()

    def _look_ahead(self) -> None:
        listing = self._listing
        if listing and listing.cursor and not listing.busy.locked() and self._reach + 15 > len(self.entries):
            self._extend(listing)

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
        if self._behind and self._listing:
            self.load(self._listing.fetch)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._look_ahead()

    def _label(self) -> None:
        more = "+" if self._listing and self._listing.cursor else ""
        place = muted(f"{self.cursor + 1:,} of {len(self.entries):,}{more}") if self.entries else None
        outdated = muted("loading…") if self._waiting and self.entries else None
        self.border_subtitle = dotted(("newer above: g", "$primary") if self._behind else outdated, place)

    def notice(self) -> Content:
        if self.app.link.trouble:
            return empty.unreachable()
        if self._failure:
            return empty.failed(self._failure)
        return muted("Loading…") if self._waiting else self.empty()
