"""How a drawer, memory or tunnel is fetched, listed and described, in whichever view it appears."""

import contextlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from textual.content import Content

from tallboy import AsyncClient
from tallboy.errors import NotFound
from tallboy.records import Hit, Item, Tunnel
from tallboy.times import full_time
from tallboy.wording import short_path
from tallboy_tui.core.text import Highlighter, bar, dotted, facts, fine_print, fit, muted, short_time, styled
from tallboy_tui.widgets.rows import Row

ALL_WINGS = "all wings"


async def fetch_items(client: AsyncClient, ids: Iterable[str], session: str | None = None) -> list[Item]:
    """Those of the items that still exist."""
    found: list[Item] = []
    for item_id in ids:
        with contextlib.suppress(NotFound):
            found.append(await client.get(id=item_id, session=session))
    return found


def item_row(item: Item, highlighter: Highlighter | None = None) -> Row:
    wing, words = item.wing or ALL_WINGS, highlighter or Highlighter()
    notes = (
        f"+{len(item.twins)} folded" if item.twins else None,
        "via a tunnel" if isinstance(item, Hit) and item.via else None,
        "superseded" if item.superseded_by else None,
    )
    about = (wing, item.author and f"by {item.author}", item.agent, _kind(item), *notes)
    return Row(
        icon=styled(("◆" if item.kind == "memory" else "●", f"${item.room}")),
        text=lambda width: words.excerpt(words.passage(item), width),
        label=muted(wing),
        detail=fine_print(*about),
        aside=muted(short_time(item.time)),
    )


def _kind(item: Item) -> str:
    return (item.type or item.role or "document").replace("_", " ")


def item_title(item: Item) -> Content:
    return dotted(item.wing or ALL_WINGS, (item.room, f"${item.room}"), _kind(item), full_time(item.time))


def provenance(item: Item) -> Content:
    hit = item if isinstance(item, Hit) else None
    flags = ("pinned" * bool(item.pinned), "archived" * item.archived)
    return facts(
        (
            ("summary", (item.summary or "")[:2000]),
            ("salience", gauge(item.salience) if item.salience is not None else None),
            ("score", gauge(hit.score) if hit else None),
            ("via tunnel", hit.via if hit else None),
            ("state", ", ".join(filter(None, flags))),
            ("superseded by", item.superseded_by),
            ("tags", ", ".join(item.tags or ())),
            ("metadata", json.dumps(item.metadata, ensure_ascii=False)[:2000] if item.metadata else None),
            ("teammate", item.author),
            ("agent", item.agent),
            ("session", item.session),
            ("scope", item.scope),
            ("id", item.id),
            ("source", short_path(item.source or "")),
        )
    )


def gauge(share: float, width: int = 10) -> Content:
    return styled(bar(share, width, "$primary", track=True), f" {share:.2f}")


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
    return fit(wing + " " + Highlighter().excerpt(Highlighter().passage(item), width), width)
