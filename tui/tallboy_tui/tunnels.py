"""A tunnel together with the items at its two ends."""

from collections.abc import Iterable
from dataclasses import dataclass

from textual.content import Content

from tallboy import AsyncClient
from tallboy.records import Item, Tunnel
from tallboy_tui.items import ALL_WINGS, fetch_items, gauge
from tallboy_tui.text import Highlighter, fit, muted, styled
from tallboy_tui.widgets.rows import Row


@dataclass
class TunnelEnds:
    tunnel: Tunnel
    a: Item | None
    b: Item | None


async def with_ends(client: AsyncClient, tunnels: Iterable[Tunnel]) -> list[TunnelEnds]:
    tunnels = list(tunnels)
    ids = {end for tunnel in tunnels for end in (tunnel.a, tunnel.b)}
    items = {item.id: item for item in await fetch_items(client, ids)}
    return [TunnelEnds(tunnel, items.get(tunnel.a), items.get(tunnel.b)) for tunnel in tunnels]


def tunnel_row(ends: TunnelEnds) -> Row:
    def both(width: int) -> Content:
        half = (width - 3) // 2
        return styled(_end(ends.a, half), muted(" ⇄ "), _end(ends.b, half))

    return Row(both, aside=gauge(ends.tunnel.weight, 5))


def _end(item: Item | None, width: int) -> Content:
    if item is None:
        return fit(muted("hidden"), width)
    wing = fit(styled((item.wing or ALL_WINGS, f"${item.room}")), width // 3, pad=False)
    return fit(wing + " " + Highlighter().excerpt(item.text, width), width)
