"""`search`, `get`, `list`, `sessions`, `transcript` and `stats`."""

import msgspec

from tallboy.methods.reading import (
    Found,
    Get,
    ItemInContext,
    List,
    Search,
    Sessions,
    Statistics,
    Stats,
    Transcript,
    TranscriptPage,
)
from tallboy.records import Item, Page, Session
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.recall import search as searching
from tallboy_daemon.store import filters, reading, statistics, transcripts
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Search)
async def search(call: Call, asked: Search) -> Found:
    embeddings = call.services.embeddings
    by_meaning = not asked.exact and bool(asked.query.strip())
    vector = await embeddings.query(asked.query) if by_meaning else None
    hits = await call.read(lambda db, seen: searching.search(db, seen, asked, vector))
    if not asked.preview:
        await call.announce("served", hits.values())
    return Found(
        list(hits.values()), degraded=vector is None if by_meaning else embeddings.status.state != "ready"
    )


@handles(Get)
async def get(call: Call, asked: Get) -> ItemInContext:
    def read(db: Db, seen: Visibility) -> ItemInContext:
        id = reading.find(db, seen, asked.id)[0]
        item = ItemInContext(**msgspec.structs.asdict(reading.load(db, seen, [id])[id]))
        item.twins = reading.twins(db, seen, id)
        if asked.around:
            sides = reading.neighbours(db, seen, id, asked.around)
            item.before, item.after = (list(reading.load(db, seen, side).values()) for side in sides)
        return item

    return await call.read(read)


@handles(List)
async def list_items(call: Call, asked: List) -> Page[Item]:
    return await call.read(
        lambda db, seen: reading.newest(
            db, seen, filters.select(db, seen, asked).where, asked.limit, asked.cursor
        )
    )


@handles(Sessions)
async def sessions(call: Call, asked: Sessions) -> Page[Session]:
    return await call.read(
        lambda db, seen: transcripts.latest(
            db, seen, filters.select(db, seen, asked), asked.agent, asked.limit, asked.cursor
        )
    )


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
