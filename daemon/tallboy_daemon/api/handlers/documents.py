"""`chunk`."""

import asyncio
import os
from collections import Counter

from tallboy.errors import InvalidParams
from tallboy.methods.recording import Chunk, Chunked
from tallboy.textfiles import read_text
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.recording.drawers import Cutter
from tallboy_daemon.recording.intake import DEFAULT_WING
from tallboy_daemon.store import documents, items, messages, reading, sources, wings
from tallboy_daemon.store.documents import Stored
from tallboy_daemon.store.items import Placement
from tallboy_daemon.store.messages import Body
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Chunk)
async def chunk(call: Call, asked: Chunk) -> Chunked:
    if (asked.text is None) == (asked.path is None):
        raise InvalidParams("give exactly one of `text` and `path`")
    path = asked.path and call.path(asked.path)
    source = asked.source or path
    text, body = await asyncio.to_thread(_cut, call.services.reader.cutter, asked, path)

    def write(db: Db, seen: Visibility) -> tuple[int | None, str, Stored, list[int]]:
        wing = wing_to_write(db, seen, asked.wing, DEFAULT_WING)
        origin = sources.ensure(db, seen.user, source) if source else None
        stored = documents.store(
            db, Placement(user=seen.user, scope="user", wing=wing, source=origin), text, body
        )
        drawers = messages.drawers(db, [stored.message])
        if asked.room:
            items.set_room(db, drawers, asked.room)
        return wing, wings.name_of(db, wing or 0), stored, drawers

    wing, wing_name, stored, drawers = await call.write(write)
    call.services.embeddings.wake()
    embedded = await call.services.embeddings.embed_now(drawers)
    near = await call.read(lambda db, _: documents.folded(db, stored.created))
    dropped = near if call.settings.chunking.near_duplicates == "drop" else []
    if dropped:
        await call.write(lambda db, _: documents.drop(db, stored.message, wing, dropped))
    kept = list((await call.read(lambda db, seen: reading.load(db, seen, drawers))).values())
    await call.announce("recorded", kept if stored.created else [])
    return Chunked(
        created=len(stored.created) - len(dropped),
        exact_duplicates=len(body.pieces) - len(stored.created),
        near_duplicates=len(near) if embedded else None,
        wing=wing_name,
        room=Counter([item.room for item in kept] or [body.pieces[0].room]).most_common(1)[0][0],
        source=source,
        ids=[item.id for item in kept],
        removed=stored.removed,
    )


def _cut(cutter: Cutter, asked: Chunk, path: str | None) -> tuple[str, Body]:
    if path and os.path.isdir(path):
        raise InvalidParams(f"{path} is a folder; send its files one by one, as `tallboy chunk` does")
    text = cutter.clean(read_text(path) if path else asked.text or "")
    if not text.strip():
        raise InvalidParams(f"{path or '`text`'} is empty")
    return text, cutter.bodies([(text, None)], asked.room)[0]
