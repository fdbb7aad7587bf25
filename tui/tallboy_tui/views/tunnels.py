"""Which wings are linked, and the two ends of each link."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.widget import Widget

from tallboy.records import Page, Tunnel
from tallboy.wire import MAX_LIMIT
from tallboy_tui.core.base_app import Subject, of_item
from tallboy_tui.core.link import Changes, reads, writes
from tallboy_tui.core.text import dotted, hint, muted, notice, styled
from tallboy_tui.dialogs.auto_tunnel import AutoTunnel
from tallboy_tui.dialogs.choose import Chooser, Option
from tallboy_tui.views.base import FORGET, OPEN, TAKE, WING, View
from tallboy_tui.widgets.items import ALL_WINGS, TunnelEnds, gauge, tunnel_row, with_ends
from tallboy_tui.widgets.paged import PagedList
from tallboy_tui.widgets.pane import Preview
from tallboy_tui.widgets.rows import Row, RowList


@dataclass
class WingPair:
    wings: tuple[str, ...]
    weights: list[float]


class Tunnels(View):
    TITLE = "Tunnels"
    ABOUT = (
        "A tunnel links two items, and is the only way for one wing's content to reach another wing's context. "
        "To make one, mark two items with space in Drawers or Memories and press t. Tab reaches each end."
    )
    BINDINGS = [
        Binding("A", "auto", "auto-tunnel", tooltip="Link similar items, after a preview"),
        Binding("d", "remove", "remove", tooltip="Remove this tunnel; its items stay"),
        Binding("plus,equals_sign", "weigh(0.1)", "stronger", tooltip="Raise the weight"),
        Binding("minus", "weigh(-0.1)", "weaker", tooltip="Lower the weight"),
        OPEN,
        WING,
        FORGET,
        *TAKE,
    ]

    def __init__(self) -> None:
        super().__init__()
        self._pairs: RowList[WingPair] = RowList(_pair_row, lambda pair: pair.wings, id="pairs")
        self.rows: PagedList[TunnelEnds] = PagedList(tunnel_row, lambda ends: ends.tunnel.id, empty=_empty)
        self._previews = (Preview(), Preview())

    def compose(self) -> ComposeResult:
        yield Container(self._pairs, self.rows, id="links")
        yield Horizontal(*self._previews, id="ends")

    def first_focus(self) -> Widget:
        return self.rows

    def reload(self) -> None:
        self.rows.border_title = dotted("Tunnels", self.filters.chips())
        self.rows.load(self._fetch)
        self._count_pairs()

    async def _fetch(self, cursor: str | None, limit: int) -> Page[TunnelEnds]:
        page = await self.client.tunnels(**self.filters.parameters(), cursor=cursor, limit=limit)
        return Page(await with_ends(self.client, page.items), page.cursor)

    @reads
    async def _count_pairs(self) -> None:
        page = await self.client.tunnels(limit=MAX_LIMIT)
        weights = defaultdict(list)
        for tunnel in page.items:
            wings = sorted((tunnel.a_wing or ALL_WINGS, tunnel.b_wing or ALL_WINGS))
            weights[tuple(wings)].append(tunnel.weight)
        self._pairs.border_title = dotted(
            "Linked wings", muted(f"newest {MAX_LIMIT:,}") if page.cursor else None
        )
        self._pairs.show(
            sorted((WingPair(*pair) for pair in weights.items()), key=lambda pair: -sum(pair.weights))
        )

    async def update(self, changes: Changes) -> None:
        if changes.removals:
            await self.rows.update(removals=True)
            self._count_pairs()

    def on_row_list_moved(self, moved: RowList.Moved) -> None:
        ends = self.rows.current
        self._previews[0].show_item(ends.a if ends else None)
        self._previews[1].show_item(ends.b if ends else None)

    def subject(self) -> Subject | None:
        focused = self.screen.focused
        return of_item(focused.item) if isinstance(focused, Preview) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("remove", "weigh", "open"):
            return self.rows.current is not None
        return super().check_action(action, parameters)

    async def action_open(self) -> None:
        focused = self.screen.focused
        if focused is self._pairs and (pair := self._pairs.current):
            self.filters.set(wing=next((wing for wing in pair.wings if wing != ALL_WINGS), None))
            self.screen.set_focus(self.rows)
        elif focused is self.rows and self.rows.current:
            self.screen.set_focus(self._previews[0])
        elif isinstance(focused, Preview):
            await super().action_open()

    def action_auto(self) -> None:
        self.app.push_screen(AutoTunnel())

    def action_remove(self) -> None:
        if ends := self.rows.current:
            remove = Option("Remove it", partial(self._remove, ends.tunnel), "both items stay")
            self.app.push_screen(Chooser("Remove this tunnel?", [Option("Keep it", lambda: None), remove]))

    @writes
    async def _remove(self, tunnel: Tunnel) -> None:
        await self.client.untunnel(id=tunnel.id)
        self.app.link.changed("changed")

    def action_weigh(self, step: float) -> None:
        if ends := self.rows.current:
            ends.tunnel.weight = round(max(0, min(1, ends.tunnel.weight + step)), 2)
            self._weigh(ends.tunnel)

    @writes
    async def _weigh(self, tunnel: Tunnel) -> None:
        await self.client.tunnel(a=tunnel.a, b=tunnel.b, weight=tunnel.weight)
        self.app.link.changed("changed")


def _pair_row(pair: WingPair) -> Row:
    names = styled(pair.wings[0], muted(" ⇄ "), pair.wings[1])
    return Row(names, aside=muted(f"×{len(pair.weights):,} ") + gauge(fmean(pair.weights), 5))


def _empty() -> Content:
    by_hand = hint("space", "on two items in Drawers, then ") + hint("t", "links them")
    return notice("No tunnels yet", hint("A", "links similar items across wings"), by_hand)
