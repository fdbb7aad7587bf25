"""How much is stored, where it came from, and what is arriving now."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.content import Content

from tallboy.methods.reading import Statistics
from tallboy.records import Item
from tallboy.wire import MAX_LIMIT
from tallboy.wording import count, size
from tallboy.words import ROOMS
from tallboy_tui.core.base_app import Subject, of_item
from tallboy_tui.core.link import Changes, writes
from tallboy_tui.core.text import muted
from tallboy_tui.dialogs.base import Ask, Tell
from tallboy_tui.views import health, peer_health
from tallboy_tui.views.base import FORGET, TAKE, View
from tallboy_tui.widgets import empty
from tallboy_tui.widgets.charts import Activity, Bars, Card, Share
from tallboy_tui.widgets.items import fetch_items, item_row
from tallboy_tui.widgets.rows import RowList

FEED = 40

CARDS = ("Drawers", "Wings", "Rooms", "Memories", "Tunnels", "Dedup")


class Overview(View):
    TITLE = "Overview"
    ABOUT = (
        "A drawer is a verbatim piece of a conversation or document. A wing is a project, and a room is a "
        "kind of knowledge. Dedup is the share of drawers that repeat or nearly repeat another."
    )
    BINDINGS = [
        Binding("enter", "open", "open", tooltip="Open this wing, room, source or drawer"),
        FORGET,
        *TAKE,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._cards = [Card(title) for title in CARDS]
        self._wings = Bars(lambda: self._empty(muted("No wings yet")), "wings")
        self._rooms = Bars(Content, "rooms")
        self._activity = Activity()
        self._sources: RowList[health.Health] = RowList(health.health_row, lambda row: row.key, id="sources")
        self._feed: RowList[Item] = RowList(
            item_row,
            lambda item: item.id,
            empty=lambda: self._empty(empty.nothing_recorded(self.app.link)),
            id="feed",
        )
        self._most_pending = 0
        self._counted = False
        self._clones: list[health.Health] = []

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._cards, id="cards")
        panes = {"Wings": self._wings, "Rooms": self._rooms, "Activity": self._activity}
        panes |= {"Sources": self._sources, "Live": self._feed}
        for title, pane in panes.items():
            pane.border_title = title
        yield Container(self._wings, self._rooms, self._activity, id="shares")
        yield Horizontal(self._sources, self._feed, id="recording")

    def _empty(self, notice: Content) -> Content:
        return (
            empty.unreachable() if self.app.link.trouble else notice if self._counted else muted("Loading…")
        )

    async def update(self, changes: Changes) -> None:
        if changes.removals or not self._counted:
            self._clones = health.of_clones((await self.client.wings(limit=MAX_LIMIT)).items)
        if status := self.app.link.status:
            self._most_pending = status.pending_embeddings and max(
                self._most_pending, status.pending_embeddings
            )
            peers = peer_health.of_peers(self.app.link.peers, status)
            self._sources.show(peers + health.of_daemon(status, self._most_pending) + self._clones)
        if changes.stored or not self._counted:
            await self._feed_on(changes)
        if changes.types - {"served", "activity"} or not self._counted:
            self._show(await self.client.stats())

    async def _feed_on(self, changes: Changes) -> None:
        """Items in the order of their arrival, which for an old log is not the order of their times."""
        if changes.removals or not self._feed.entries:
            items = (await self.client.list(limit=FEED)).items
        else:
            items = await fetch_items(self.client, reversed(changes.recorded)) + self._feed.entries
        by_message: dict[str, Item] = {}
        for item in items:
            by_message.setdefault(item.message or item.id, item)
        reading = self._feed.has_focus
        self._feed.show(list(by_message.values())[: FEED + self._feed.cursor * reading], keep=reading)

    def _show(self, stats: Statistics) -> None:
        self._counted = True
        for card, (value, caption) in zip(self._cards, _figures(stats), strict=True):
            card.show(value, caption)
        wings = sorted(stats.wings.items(), key=lambda wing: (-wing[1], wing[0]))
        self._wings.show([Share(*wing) for wing in wings])
        self._rooms.show([Share(room, stats.rooms.get(room, 0), f"${room}") for room in ROOMS])
        self._activity.show(stats.activity)

    def subject(self) -> Subject | None:
        focused = self.screen.focused
        if focused is self._wings and (wing := self._wings.current):
            return Subject("wing", wing.name, wing=wing.name)
        return of_item(self._feed.current) if focused is self._feed else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("copy", "save"):
            return self.screen.focused is self._feed and self._feed.current is not None
        return action == "open" or super().check_action(action, parameters)

    async def action_open(self) -> None:
        focused = self.screen.focused
        if isinstance(focused, Bars) and focused.current:
            await self.home.browse(**{"wing" if focused is self._wings else "room": focused.current.name})
        elif focused is self._sources and (source := self._sources.current):
            self.app.push_screen(
                self._offer_merge(*source.merge) if source.merge else Tell(source.name, source.details)
            )
        elif focused is self._feed and (item := self._feed.current):
            await self.home.open_item(item)

    def _offer_merge(self, wing: str, into: str) -> Ask:
        question = (
            f"{wing} and {into} have one git remote. A merge cannot be undone. Move all of {wing} into:"
        )
        return Ask("Merge these wings?", question, partial(self._merge, wing), into)

    @writes
    async def _merge(self, wing: str, into: str) -> None:
        await self.client.merge_wings(wing=wing, into=into)
        self.app.link.changed("changed")


def _figures(stats: Statistics) -> list[tuple[str, str]]:
    rooms = sum(drawers > 0 for drawers in stats.rooms.values())
    return [
        (f"{stats.drawers:,}", f"{size(stats.bytes)} on disk" if stats.bytes else "word for word"),
        (f"{len(stats.wings):,}", count(stats.sessions, "session")),
        (str(rooms), f"of {len(ROOMS)} in use"),
        (f"{stats.memories:,}", "kept on purpose"),
        (f"{stats.tunnels:,}", "between items"),
        (f"{stats.hit_rate:.0%}", f"{stats.exact_duplicates:,} exact, {stats.near_duplicates:,} near"),
    ]
