"""A transcript that fetches its session's pages as the reader nears them, and can follow a live one."""

import asyncio
from typing import NamedTuple

from textual.content import Content

from tallboy import TallboyError
from tallboy.errors import NotFound, Unavailable
from tallboy.methods.reading import TranscriptPage
from tallboy_tui.core.link import reads
from tallboy_tui.core.text import dotted, hint, muted, notice
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.transcript import Transcript

PAGE = 30
MAX_LOADED = 10 * PAGE


class Place(NamedTuple):
    id: str
    """Of a message, or of one of its drawers."""
    text: str = ""
    """The part of it to bring into sight."""
    opened: bool = True


class Reader(Transcript):
    def __init__(self) -> None:
        super().__init__()
        self.session: str | None = None
        self.following = False
        self.tools = True
        self.note = Content()
        """Shown in the border."""
        self._pages: list[TranscriptPage] = []
        self._unseen = False
        self._busy = asyncio.Lock()

    def open(self, session: str | None, hit: Place | None = None, *, tail: bool = False) -> None:
        self.session, self.following, self._unseen, self.notice = session, tail, False, Content()
        self._show_pages([], keep=False)
        self._open(hit)

    @reads
    async def _open(self, hit: Place | None) -> None:
        if self.session is None:
            return
        async with self._busy:
            try:
                pages = await self._around(hit.id) if hit else [await self._page(tail=self.following)]
            except TallboyError as error:
                self._fail(error)
                return
            self._show_pages(pages, keep=False)
            if hit and pages[-1].items:
                self.reveal(len(self.blocks) - len(pages[-1].items), hit.text, hit.opened)
        self._look_ahead()

    async def _page(
        self, cursor: str | None = None, at: str | None = None, tail: bool = False
    ) -> TranscriptPage:
        session = self.session or ""
        page = await self.app.link.client.transcript(
            session=session, cursor=cursor, at=at, tail=tail, limit=PAGE, tools=self.tools
        )
        if session != self.session:
            raise asyncio.CancelledError
        return page

    async def _around(self, at: str) -> list[TranscriptPage]:
        page = await self._page(at=at)
        if not page.items:  # Only folded tool traffic follows.
            return [await self._page(tail=True)]
        return [await self._page(page.earlier), page] if page.earlier else [page]

    def _show_pages(self, pages: list[TranscriptPage], *, keep: bool = True) -> None:
        self._pages = pages
        messages = {message.id: message for page in pages for message in page.items}
        self.show(list(messages.values()), keep=keep)
        if self.following:
            self.cursor = max(0, len(self.blocks) - 1)
            self.jump(self.max_scroll_y)
        self._label()

    def _fail(self, error: TallboyError) -> None:
        gone = notice("This conversation is gone", hint("esc", "goes back"))
        other = empty.unreachable() if isinstance(error, Unavailable) else empty.failed(error)
        self.notice = gone if isinstance(error, NotFound) else other
        self._show_pages([], keep=False)

    def _look_ahead(self) -> None:
        if self._pages and self.page_height and not self._busy.locked():
            if self._pages[-1].cursor and self.max_scroll_y - self.top < self.page_height:
                self._extend(1)
            elif self._pages[0].earlier and self.top < self.page_height:
                self._extend(-1)

    @reads
    async def _extend(self, step: int) -> None:
        """Add a page at one end. Far ones at the other are dropped, so a long read stays as quick."""
        async with self._busy:
            pages = self._pages
            if not pages or not (cursor := pages[-1].cursor if step > 0 else pages[0].earlier):
                return
            page, full = await self._page(cursor), len(self.blocks) > MAX_LOADED
            if pages is self._pages:
                self._show_pages([*pages[full:], page] if step > 0 else [page, *pages[: len(pages) - full]])
        self._look_ahead()

    async def update(self, removals: bool) -> None:
        """Catch up with the store. Only a reader who follows is moved."""
        if self.session is None:
            return
        async with self._busy:
            try:
                if self.following:
                    self._show_pages([await self._page(tail=True)])
                elif removals or not self.blocks:
                    await self._read_again()
                elif not self._pages[-1].cursor:
                    await self._read_on()
            except NotFound as error:
                self._fail(error)
        self._look_ahead()

    async def _read_again(self) -> None:
        """From the message under the cursor or, if that is gone, a neighbour."""
        for index in (self.cursor, self.cursor + 1, self.cursor - 1):
            if 0 <= index < len(self.blocks):
                try:
                    pages = await self._around(self.blocks[index].message.id)
                except NotFound:
                    continue
                self.cursor = index
                self._show_pages(pages)
                return
        self._show_pages([await self._page()])

    async def _read_on(self) -> None:
        page = await self._page(self._pages[-1].latest)
        if page.items:
            self._unseen = True
            self._show_pages([*self._pages, page])

    def follow(self, following: bool) -> None:
        self.open(self.session, tail=True) if following else self._stop_following()

    def _stop_following(self) -> None:
        self.following = False
        self._label()

    def action_first(self) -> None:
        self.open(self.session)

    def action_last(self) -> None:
        self.follow(True)

    def action_move(self, step: int) -> None:
        super().action_move(step)
        self._moved()

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self._moved()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if not self._busy.locked():
            self._moved()

    def _moved(self) -> None:
        at_end = self.top >= self.max_scroll_y and self.cursor >= len(self.blocks) - 1
        self.following &= at_end
        self._unseen &= not at_end
        self._label()
        self._look_ahead()

    def on_resize(self) -> None:
        self.call_next(self._look_ahead)

    def _label(self) -> None:
        self.border_subtitle = dotted(
            self.note,
            None if self.tools else muted("tools folded"),
            ("● following", "$success") if self.following else None,
            ("new below: G", "$primary") if self._unseen else None,
            muted("exact text") if self.exact else None,
        )

    def redraw(self) -> None:
        super().redraw()
        self._label()
