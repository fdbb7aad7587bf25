"""`remember` and `update`."""

import asyncio
from typing import Any

import msgspec

from tallboy.errors import Forbidden, InvalidParams
from tallboy.methods.memories import Remember, Update
from tallboy.records import Item
from tallboy.words import Room
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.recording.chunking import Chunker, whole
from tallboy_daemon.sources.toolkit.decoding import nesting
from tallboy_daemon.store.access import reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import items, memories, sessions, sources, versions
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.text import rooms

MAX_METADATA_BYTES = 100_000
MAX_METADATA_DEPTH = 32


@handles(Remember)
async def remember(call: Call, params: Remember) -> Item:
    if params.scope == "global":
        call.require_owner("write global items")
    if params.scope == "session" and not params.session:
        raise InvalidParams("`session`: a memory of scope `session` needs one")
    await asyncio.to_thread(_require_modest, params.metadata)
    new = await asyncio.to_thread(_cleaned, call.services.reader.chunker, params, params.room)
    _require_text(new)

    def write(db: Db, visibility: Visibility) -> dict[int, Item]:
        old = params.supersedes and _changeable(db, visibility, params.supersedes)
        if old and old[1].kind != "memory":
            raise InvalidParams(f"`supersedes`: {params.supersedes!r} is a drawer, not a memory")
        at = Placement(
            user=visibility.user,
            scope=params.scope,
            wing=wing_to_write(db, visibility, params.wing, None),
            session=sessions.ensure(db, visibility.user, params.session) if params.session else None,
            source=sources.ensure(db, visibility.user, params.source) if params.source else None,
        )
        id = memories.add(db, at, new)
        versions.note_edit(db, "item", id)
        if old:
            memories.supersede(db, old[0], id)
        return reading.load(db, msgspec.structs.replace(visibility, session=at.session), [id])

    ((id, item),) = (await call.write(write)).items()
    await call.services.embeddings.embed_soon([id])
    await call.announce("recorded", [item])
    return item


@handles(Update)
async def update(call: Call, params: Update) -> Item:
    await asyncio.to_thread(_require_modest, params.metadata)  # What was imported may be larger, and stays.
    fields = ("text", "type", "summary", "tags", "metadata")
    edits = {name: value for name in fields if (value := getattr(params, name)) is not None}

    def write(db: Db, visibility: Visibility) -> dict[int, Item]:
        id, item = _changeable(db, visibility, params.id)
        if item.kind == "drawer" and (edits or params.pinned is not None):
            raise InvalidParams(
                f"`id`: {params.id!r} is a drawer, which is verbatim; only its room can change"
            )
        if edits:
            edited = Remember(**{name: getattr(item, name) for name in fields} | edits)
            new = _cleaned(call.services.reader.chunker, edited, item.room)
            if params.text is not None:  # One that came from Dali may be blank already.
                _require_text(new)
            summary = None if params.summary == "" else new.summary
            memories.edit(
                db, id, new.chunk, type=new.type, summary=summary, tags=new.tags, metadata=new.metadata
            )
            versions.note_edit(db, "item", id)
        if params.pinned is not None:
            memories.pin(db, id, params.pinned)
        if params.room:
            items.set_room(db, [id], params.room)
        return reading.load(db, visibility, [id])

    ((id, item),) = (await call.write(write)).items()
    await call.services.embeddings.embed_soon([id])
    await call.announce("changed", [item])
    return item


def _changeable(db: Db, visibility: Visibility, public_id: str) -> tuple[int, Item]:
    id = reading.find(db, visibility, public_id)[0]
    item = reading.load(db, visibility, [id])[id]
    if item.scope == "global" and not visibility.is_owner:
        raise Forbidden("only the owner may change global items")
    return id, item


def _require_text(new: NewMemory) -> None:
    if not new.chunk.text.strip():
        raise InvalidParams("`text`: a memory cannot be blank")


def _require_modest(metadata: dict[str, Any] | None) -> None:
    if nesting(metadata) > MAX_METADATA_DEPTH or len(msgspec.json.encode(metadata)) > MAX_METADATA_BYTES:
        raise InvalidParams(
            f"`metadata`: the limit is {MAX_METADATA_BYTES} bytes and {MAX_METADATA_DEPTH} levels"
        )


def _cleaned(chunker: Chunker, params: Remember, room: Room | None) -> NewMemory:
    text = chunker.clean(params.text)
    return NewMemory(
        chunk=whole(text, room or rooms.classify(text, None)),
        type=params.type,
        summary=params.summary and chunker.clean(params.summary),
        tags=list(dict.fromkeys(map(chunker.clean, params.tags))),
        metadata=chunker.clean_json(params.metadata),
        pinned=params.pinned,
    )
