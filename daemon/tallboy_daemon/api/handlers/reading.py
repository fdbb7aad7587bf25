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
from tallboy_daemon.context import blocks
from tallboy_daemon.search import search as searching
from tallboy_daemon.store.access import filters, reading, short_ids, statistics, transcripts
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db


@handles(Search)
async def search(call: Call, params: Search) -> Found:
    if params.team:
        return await _search_hub(call, params)
    embeddings, cache = call.services.embeddings, call.services.cache
    if params.exact or not params.query.strip():
        hits = await call.read(searching.literally, cache, params) if params.exact else {}
        degraded, weak = embeddings.status.state != "ready", False
    else:
        vector, baseline = embeddings.query(params.query), call.services.baseline.known
        hits, degraded, weak = await searching.search(call.read, cache, params, vector, baseline)
    if not params.preview:
        await call.services.usage.note([id for id, hit in hits.items() if _is_use(hit)])
        await call.announce("served", hits.values())
    found = list(hits.values())
    return Found(
        found,
        degraded=degraded,
        weak=weak,
        framed=await asyncio.to_thread(blocks.of_items, found, params.query) if params.framed else None,
    )


async def _search_hub(call: Call, params: Search) -> Found:
    call.require_owner("search the hub")
    vector = await call.services.embeddings.query(params.query) if params.query.strip() else None
    found = await call.services.hub.search(await call.read_visibility(), params, vector)
    if params.framed:
        found.framed = await asyncio.to_thread(blocks.of_items, found.hits, params.query)
    return found


def _is_use(hit: Hit) -> bool:
    return hit.kind == "memory" and not hit.archived and not hit.superseded_by


@handles(Get)
async def get(call: Call, params: Get) -> ItemInContext:
    def read(db: Db, visibility: Visibility) -> ItemInContext:
        id = short_ids.find(db, visibility, params.id)[0]
        item = ItemInContext(**msgspec.structs.asdict(reading.load(db, visibility, [id])[id]))
        item.twins = reading.twins(db, visibility, id)
        if params.around:
            sides = reading.neighbours(db, visibility, id, params.around)
            item.before, item.after = (list(reading.load(db, visibility, side).values()) for side in sides)
        if params.framed:
            item.framed = blocks.of_items([*item.before, item, *item.after], centre=len(item.before))
        return item

    return await call.read(read)


@handles(List)
async def list_items(call: Call, params: List) -> ItemPage:
    def read(db: Db, visibility: Visibility) -> ItemPage:
        page = reading.newest(
            db, visibility, filters.select(db, visibility, params).where, params.limit, params.cursor
        )
        return ItemPage(page.items, page.cursor, blocks.of_items(page.items) if params.framed else None)

    return await call.read(read)


@handles(Sessions)
async def sessions(call: Call, params: Sessions) -> Page[Session]:
    return await call.read(transcripts.latest, params)


@handles(Transcript)
async def transcript(call: Call, params: Transcript) -> TranscriptPage:
    return await call.read(transcripts.read, params)


@handles(Stats)
async def stats(call: Call, params: Stats) -> Statistics:
    def count(db: Db, visibility: Visibility) -> Statistics:
        wings = visibility.wings_named(db, params.wing) if params.wing else None
        selection = filters.select(db, visibility, List(wing=params.wing))
        return statistics.count(db, visibility, selection, wings, call.services.store.size())

    return await call.read(count)
