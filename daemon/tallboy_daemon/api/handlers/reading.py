"""`search`, `get`, `list`, `sessions`, `transcript` and `stats`."""

import asyncio

import msgspec

from tallboy.methods.reading import (
    Found,
    Get,
    ItemInContext,
    ItemPage,
    List,
    Search,
    Sessions,
    Statistics,
    Stats,
    Transcript,
    TranscriptPage,
)
from tallboy.records import Hit, Page, Session
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.recall import blocks
from tallboy_daemon.recall import search as searching
from tallboy_daemon.store import filters, reading, statistics, transcripts
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Search)
async def search(call: Call, asked: Search) -> Found:
    embeddings, catalogue = call.services.embeddings, call.services.catalogue
    if asked.exact or not asked.query.strip():
        hits = await call.read(lambda db, seen: searching.exact(db, seen, asked)) if asked.exact else {}
        degraded = embeddings.status.state != "ready"
    else:
        vector, lookup = await asyncio.gather(
            embeddings.query(asked.query),
            call.read(lambda db, seen: searching.look_up(db, seen, asked, catalogue)),
        )
        hits = await call.read(lambda db, seen: searching.ranked(db, seen, asked, lookup, vector))
        degraded = vector is None
    if not asked.preview:
        await call.services.usage.note([id for id, hit in hits.items() if _is_use(hit)])
        await call.announce("served", hits.values())
    found = list(hits.values())
    return Found(
        found,
        degraded=degraded,
        framed=await asyncio.to_thread(blocks.of_items, found, asked.query) if asked.framed else None,
    )


def _is_use(hit: Hit) -> bool:
    return hit.kind == "memory" and not hit.archived and not hit.superseded_by


@handles(Get)
async def get(call: Call, asked: Get) -> ItemInContext:
    def read(db: Db, seen: Visibility) -> ItemInContext:
        id = reading.find(db, seen, asked.id)[0]
        item = ItemInContext(**msgspec.structs.asdict(reading.load(db, seen, [id])[id]))
        item.twins = reading.twins(db, seen, id)
        if asked.around:
            sides = reading.neighbours(db, seen, id, asked.around)
            item.before, item.after = (list(reading.load(db, seen, side).values()) for side in sides)
        if asked.framed:
            item.framed = blocks.of_items([*item.before, item, *item.after], centre=len(item.before))
        return item

    return await call.read(read)


@handles(List)
async def list_items(call: Call, asked: List) -> ItemPage:
    def read(db: Db, seen: Visibility) -> ItemPage:
        page = reading.newest(db, seen, filters.select(db, seen, asked).where, asked.limit, asked.cursor)
        return ItemPage(page.items, page.cursor, blocks.of_items(page.items) if asked.framed else None)

    return await call.read(read)


@handles(Sessions)
async def sessions(call: Call, asked: Sessions) -> Page[Session]:
    return await call.read(lambda db, seen: transcripts.latest(db, seen, asked))


@handles(Transcript)
async def transcript(call: Call, asked: Transcript) -> TranscriptPage:
    return await call.read(lambda db, seen: transcripts.read(db, seen, asked))


@handles(Stats)
async def stats(call: Call, asked: Stats) -> Statistics:
    def count(db: Db, seen: Visibility) -> Statistics:
        wings = seen.wings_named(db, asked.wing) if asked.wing else None
        selection = filters.select(db, seen, List(wing=asked.wing))
        return statistics.count(db, seen, selection, wings, call.services.store.size())

    return await call.read(count)
