"""Browse the drawers, and search them and the memories as you type."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content

from tallboy.errors import NotFound
from tallboy.records import Item, Page
from tallboy.wire import MAX_LIMIT
from tallboy.words import KINDS, ROLES, ROOMS
from tallboy_tui.core.base_app import Subject, of_item
from tallboy_tui.core.link import Changes, reads
from tallboy_tui.core.text import Highlighter, dotted, hint, muted
from tallboy_tui.dialogs.choose import Chooser, Option
from tallboy_tui.views.base import ON_ITEMS, OPEN, WING
from tallboy_tui.views.filters import PERIODS, Facets
from tallboy_tui.views.searchable import Searchable
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.items import item_row
from tallboy_tui.widgets.paged import PagedList
from tallboy_tui.widgets.pane import Preview
from tallboy_tui.widgets.rows import RowList

ID = re.compile(r"(?=.*[0-9])[\w.:-]{8,100}|[a-f]{8,16}")


class Drawers(Searchable):
    TITLE = "Drawers"
    ABOUT = (
        "Everything recorded, word for word, newest first. Typing searches drawers and memories by meaning "
        "and keyword; the filter “exact text” finds a literal string. The start of an id finds its item or session."
    )
    BINDINGS = [
        Binding("enter", "results", "go to results"),
        Binding("down", "peek(1)"),
        Binding("up", "peek(-1)"),
        OPEN,
        WING,
        Binding("r", "room", "room", tooltip="Choose a room"),
        Binding("f,ctrl+f", "filter", "filter", tooltip="Filter by role, agent, time or exact text"),
        *ON_ITEMS,
    ]

    def __init__(self) -> None:
        super().__init__("Search everything")
        self._asked = self.highlighter = Highlighter()
        """What was last typed, and what the rows in sight were found by."""
        self.rows: PagedList[Item] = PagedList(
            lambda item: item_row(item, self.highlighter), lambda item: item.id, empty=self._empty, roomy=True
        )
        self._preview = Preview()
        self._stocked = False
        self._facets = [Facets("wing", self.filters), Facets("room", self.filters)]

    def compose(self) -> ComposeResult:
        yield self.bar
        with Horizontal():
            yield Vertical(*self._facets, id="facets")
            yield Container(self.rows, self._preview, classes="split")

    def subject(self) -> Subject | None:
        focused = self.screen.focused
        if isinstance(focused, Facets) and focused.parameter == "wing" and (wing := focused.chosen):
            return Subject("wing", wing, wing=wing)
        return of_item(self.rows.current)

    def on_mount(self) -> None:
        self._count()

    def reload(self, delay: float = 0) -> None:
        parameters, query = self.filters.parameters(), self.bar.field.value
        exact = parameters.pop("exact", False)
        self.bar.show_filters(self.filters.chips())
        for facets in self._facets:
            facets.refresh()
        team = parameters.pop("team", False)
        searching = query if exact else query.strip()
        self._asked = Highlighter(query, exact) if searching else Highlighter()
        fetch = partial(self._search, self._asked, team) if searching else self._browse
        self.rows.load(partial(fetch, parameters), delay)

    async def _browse(self, parameters: dict[str, Any], cursor: str | None, limit: int) -> Page[Item]:
        page = await self.client.list(**{"kind": "drawer", **parameters}, cursor=cursor, limit=limit)
        self._answered(Highlighter(), dotted("Newest first"))
        return page

    async def _search(
        self, words: Highlighter, team: bool, parameters: dict[str, Any], cursor: str | None, limit: int
    ) -> Page[Item]:
        """A search has no pages, so a later one is the tail of a longer search."""
        if not words.exact and not cursor and (item := await self._named(words.query.strip())):
            self._answered(words, dotted("By its id"))
            return Page([item], None)
        start = int(cursor or 0)
        end = min(MAX_LIMIT, start + limit)
        found = await self.client.search(
            query=words.query, exact=words.exact, team=team, limit=end, preview=True, **parameters
        )
        keywords = muted("by keyword only") if found.degraded and not words.exact else None
        weak = ("only weak matches", "$warning") if found.weak else None
        order = "Exact matches" if words.exact else "Best on the hub first" if team else "Best first"
        self._answered(words, dotted(order, weak, keywords))
        return Page(list(found.hits[start:]), str(end) if len(found.hits) == end < MAX_LIMIT else None)

    async def _named(self, query: str) -> Item | None:
        """The item whose id begins so, or the last of the session whose id does."""
        if not ID.fullmatch(query):
            return None
        with suppress(NotFound):
            return await self.client.get(id=query)
        with suppress(NotFound):
            for message in (await self.client.transcript(session=query, limit=1, tail=True)).items:
                return await self.client.get(id=message.id)
        return None

    def _answered(self, words: Highlighter, title: Content) -> None:
        """The list drops a late answer to an earlier query, so that must not be its title either."""
        if words == self._asked:
            self.highlighter, self.rows.border_title = words, title

    def _empty(self) -> Content:
        if self.filters.values:
            return empty.no_matches(self.app.link, hint("f", "changes the filters"))
        if self.highlighter.query and self._stocked:
            return empty.no_matches(self.app.link, "Try other words.", hint("esc", "clears the search"))
        return empty.nothing_recorded(self.app.link)

    async def update(self, changes: Changes) -> None:
        # New drawers would reorder the hits under the reader's eyes.
        if changes.removals or (changes.stored and not (self.highlighter.query and self.rows.entries)):
            await self.rows.update(changes.removals)
        if changes.stored:
            await self._show_counts()

    @reads
    async def _count(self) -> None:
        await self._show_counts()

    async def _show_counts(self) -> None:
        stats = await self.client.stats()
        self._stocked = bool(stats.drawers or stats.memories)
        self._facets[0].show_counts(dict(sorted(stats.wings.items(), key=lambda wing: -wing[1])))
        self._facets[1].show_counts({room: stats.rooms.get(room, 0) for room in ROOMS})
        self.rows.refresh()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        if moved.rows is self.rows:
            self._preview.show_item(self.rows.current, self.highlighter)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        typing = self.screen.focused is self.bar.field
        if action in ("results", "peek"):
            return typing
        return action == "filter" if typing else super().check_action(action, parameters)

    def action_peek(self, step: int) -> None:
        self.rows.action_move(step)

    def action_room(self) -> None:
        rooms = [Option(room, partial(self.filters.set, room=room), style=f"${room}") for room in ROOMS]
        self.app.push_screen(
            Chooser("Room", [Option("All rooms", partial(self.filters.set, room=None)), *rooms])
        )

    def action_filter(self) -> None:
        self.offer_filters(
            self.filters.switch("exact", "exact text"),
            self.filters.switch("team", "the team's hub"),
            self.filters.switch("archived", "archived"),
            *self.filters.options("since", PERIODS, "time"),
            *self.filters.options("role", ROLES),
            *self.filters.options("kind", KINDS),
            *self.filters.options("agent", self.app.link.agents),
        )
