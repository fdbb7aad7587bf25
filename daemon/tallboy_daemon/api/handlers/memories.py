"""`remember` and `update`."""

import asyncio
from typing import Any

import msgspec

from tallboy.errors import Forbidden, InvalidParams
from tallboy.methods.memories import Remember, Update
from tallboy.records import Item
from tallboy.words import Room
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.recording import rooms
from tallboy_daemon.recording.drawers import Cutter, whole
from tallboy_daemon.sources.decoding import nesting
from tallboy_daemon.store import items, memories, reading, sessions, sources, versions
from tallboy_daemon.store.items import Placement
from tallboy_daemon.store.memories import NewMemory
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility

MAX_METADATA_BYTES = 100_000
MAX_METADATA_DEPTH = 32


@handles(Remember)
async def remember(call: Call, asked: Remember) -> Item:
    if asked.scope == "global":
        call.require_owner("write global items")
    if asked.scope == "session" and not asked.session:
        raise InvalidParams("`session`: a memory of scope `session` needs one")
    await asyncio.to_thread(_require_modest, asked.metadata)
    new = await asyncio.to_thread(_cleaned, call.services.reader.cutter, asked, asked.room)
    _require_text(new)

    def write(db: Db, seen: Visibility) -> dict[int, Item]:
        old = asked.supersedes and _changeable(db, seen, asked.supersedes)
        if old and old[1].kind != "memory":
            raise InvalidParams(f"`supersedes`: {asked.supersedes!r} is a drawer, not a memory")
        at = Placement(
            user=seen.user,
            scope=asked.scope,
            wing=wing_to_write(db, seen, asked.wing, None),
            session=sessions.ensure(db, seen.user, asked.session) if asked.session else None,
            source=sources.ensure(db, seen.user, asked.source) if asked.source else None,
        )
        id = memories.add(db, at, new)
        versions.note_edit(db, "item", id)
        if old:
            memories.supersede(db, old[0], id)
        return reading.load(db, msgspec.structs.replace(seen, session=at.session), [id])

    ((id, item),) = (await call.write(write)).items()
    await call.services.embeddings.embed_soon([id])
    await call.announce("recorded", [item])
    return item


@handles(Update)
async def update(call: Call, asked: Update) -> Item:
    await asyncio.to_thread(_require_modest, asked.metadata)  # What was imported may be larger, and stays.
    fields = ("text", "type", "summary", "tags", "metadata")
    edits = {name: value for name in fields if (value := getattr(asked, name)) is not None}

    def write(db: Db, seen: Visibility) -> dict[int, Item]:
        id, item = _changeable(db, seen, asked.id)
        if item.kind == "drawer" and (edits or asked.pinned is not None):
            raise InvalidParams(
                f"`id`: {asked.id!r} is a drawer, which is verbatim; only its room can change"
            )
        if edits:
            edited = Remember(**{name: getattr(item, name) for name in fields} | edits)
            new = _cleaned(call.services.reader.cutter, edited, item.room)
            if asked.text is not None:  # One that came from Dali may be blank already.
                _require_text(new)
            summary = None if asked.summary == "" else new.summary
            memories.edit(
                db, id, new.piece, type=new.type, summary=summary, tags=new.tags, metadata=new.metadata
            )
            versions.note_edit(db, "item", id)
        if asked.pinned is not None:
            memories.pin(db, id, asked.pinned)
        if asked.room:
            items.set_room(db, [id], asked.room)
        return reading.load(db, seen, [id])

    ((id, item),) = (await call.write(write)).items()
    await call.services.embeddings.embed_soon([id])
    await call.announce("changed", [item])
    return item


def _changeable(db: Db, seen: Visibility, public_id: str) -> tuple[int, Item]:
    id = reading.find(db, seen, public_id)[0]
    item = reading.load(db, seen, [id])[id]
    if item.scope == "global" and not seen.is_owner:
        raise Forbidden("only the owner may change global items")
    return id, item


def _require_text(new: NewMemory) -> None:
    if not new.piece.text.strip():
        raise InvalidParams("`text`: a memory cannot be blank")


def _require_modest(metadata: dict[str, Any] | None) -> None:
    if nesting(metadata) > MAX_METADATA_DEPTH or len(msgspec.json.encode(metadata)) > MAX_METADATA_BYTES:
        raise InvalidParams(
            f"`metadata`: the limit is {MAX_METADATA_BYTES} bytes and {MAX_METADATA_DEPTH} levels"
        )


def _cleaned(cutter: Cutter, asked: Remember, room: Room | None) -> NewMemory:
    text = cutter.clean(asked.text)
    return NewMemory(
        piece=whole(text, room or rooms.classify(text, None)),
        type=asked.type,
        summary=asked.summary and cutter.clean(asked.summary),
        tags=list(dict.fromkeys(map(cutter.clean, asked.tags))),
        metadata=cutter.clean_json(asked.metadata),
        pinned=asked.pinned,
    )
