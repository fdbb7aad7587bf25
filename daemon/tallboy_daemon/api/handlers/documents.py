"""`chunk`."""

import asyncio
import os
from collections import Counter

from tallboy.errors import InvalidParams
from tallboy.methods.recording import Chunk, Chunked
from tallboy.textfiles import read_text
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.intake import DEFAULT_WING
from tallboy_daemon.store.access import reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import documents, items, messages, sources, wings
from tallboy_daemon.store.tables.documents import Stored
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.messages import ChunkedText


@handles(Chunk)
async def chunk(call: Call, params: Chunk) -> Chunked:
    if (params.text is None) == (params.path is None):
        raise InvalidParams("give exactly one of `text` and `path`")
    path = params.path and call.path(params.path)
    source = params.source or path
    text, body = await asyncio.to_thread(_cut, call.services.reader.chunker, params, path)

    def write(db: Db, visibility: Visibility) -> tuple[int | None, str, Stored, list[int]]:
        wing = wing_to_write(db, visibility, params.wing, DEFAULT_WING)
        origin = sources.ensure(db, visibility.user, source) if source else None
        stored = documents.store(
            db, Placement(user=visibility.user, scope="user", wing=wing, source=origin), text, body
        )
        drawers = messages.drawers(db, [stored.message])
        if params.room:
            items.set_room(db, drawers, params.room)
        return wing, wings.name_of(db, wing or 0), stored, drawers

    wing, wing_name, stored, drawers = await call.write(write)
    call.services.embeddings.wake()
    embedded = await call.services.embeddings.embed_now(drawers)
    near = await call.read(lambda db, _: documents.folded(db, stored.created))
    dropped = near if call.settings.chunking.near_duplicates == "drop" else []
    if dropped:
        await call.write(lambda db, _: documents.drop(db, stored.message, wing, dropped))
    kept = list((await call.read(lambda db, visibility: reading.load(db, visibility, drawers))).values())
    await call.announce("recorded", kept if stored.created else [])
    return Chunked(
        created=len(stored.created) - len(dropped),
        exact_duplicates=len(body.chunks) - len(stored.created),
        near_duplicates=len(near) if embedded else None,
        wing=wing_name,
        room=Counter([item.room for item in kept] or [body.chunks[0].room]).most_common(1)[0][0],
        source=source,
        ids=[item.id for item in kept],
        removed=stored.removed,
    )


def _cut(chunker: Chunker, params: Chunk, path: str | None) -> tuple[str, ChunkedText]:
    if path and os.path.isdir(path):
        raise InvalidParams(f"{path} is a folder; send its files one by one, as `tallboy chunk` does")
    text = chunker.clean(read_text(path) if path else params.text or "")
    if not text.strip():
        raise InvalidParams(f"{path or '`text`'} is empty")
    return text, chunker.bodies([(text, None)], params.room)[0]
