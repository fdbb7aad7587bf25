"""`status`, `sync`, `record`, `chunk` and `subscribe`."""

import asyncio
import os
import uuid
from collections import Counter

import msgspec

from tallboy import __version__
from tallboy.errors import InvalidParams, NotFound
from tallboy.methods.recording import (
    Chunk,
    Chunked,
    DaemonStatus,
    Record,
    Recorded,
    Status,
    Subscribe,
    Subscribed,
    Sync,
    Synced,
)
from tallboy.textfiles import read_text
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.recording import health
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.recording.preparing import DEFAULT_WING, prepare
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.base import Conversation, Message
from tallboy_daemon.store.access import reading
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import documents, items, messages, pauses, sessions, sources, wings
from tallboy_daemon.store.tables.documents import Stored
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.messages import ChunkedText


@handles(Status)
async def status(call: Call, params: Status) -> DaemonStatus:
    services = call.services
    watching = {watcher.problem for watcher in services.recorder.watchers if watcher.problem}
    return DaemonStatus(
        version=__version__,
        pid=os.getpid(),
        owner=call.settings.user,
        embedder=msgspec.structs.replace(services.embeddings.status),
        pending_embeddings=await _pending_embeddings(call),
        sources=await health.report(services.recorder, services.store, absent=params.absent)
        if call.by_owner
        else [],
        paused=await call.read(lambda db, visibility: pauses.is_paused(db, visibility.user)),
        paused_agents=await call.read(
            lambda db, visibility: [*pauses.paused_agents(db)] if visibility.is_owner else []
        ),
        problems=[*services.store.problems(), *services.supervisor.problems(), *watching],
        running=services.progress.of(call.user),
        hub_error=services.hub.last_error if call.by_owner else None,
    )


@handles(Sync)
async def sync(call: Call, params: Sync) -> Synced:
    await call.services.recorder.sync()
    if params.embeddings:
        await call.services.embeddings.drain()
    return Synced(await _pending_embeddings(call))


async def _pending_embeddings(call: Call) -> int:
    return await call.services.embeddings.pending(None if call.by_owner else call.user)


@handles(Record)
async def record(call: Call, params: Record) -> Recorded:
    conversation = await asyncio.to_thread(_conversation, params)
    reader = call.services.reader
    prepared = await asyncio.to_thread(
        prepare, conversation, reader.chunker, user=call.user, agent=params.agent, source=None
    )

    def check(db: Db, visibility: Visibility) -> None:
        prepared.place = visibility.place(params.wing) or DEFAULT_WING
        home = sessions.wing_of(db, visibility.session)
        named = wings.find(db, visibility.user, prepared.place)
        if home in visibility.hidden:
            raise NotFound(f"no session has the id {params.session!r}")
        if named in visibility.hidden:
            raise NotFound(f"no wing is named {params.wing!r}")
        # A session keeps its first wing, which would carry these messages past the other one's wall.
        if home and named != home and visibility.place(params.wing) and wings.is_guarded(db, named):
            raise InvalidParams(
                f"`session`: {params.session!r} is in another wing, and this one is private or excluded; "
                "use a new session"
            )

    await call.read(check)
    (outcome,) = await reader.commit([prepared])
    return Recorded(outcome.recorded, len(params.messages) - outcome.recorded)


def _conversation(params: Record) -> Conversation:
    now, said = times.now(), dict[str, Message]()
    for number, message in enumerate(params.messages):
        key = f"{len(params.session)}:{params.session}{message.id or uuid.uuid4()}"
        time = times.parse(message.time, f"messages[{number}].time") if message.time else now
        said.setdefault(key, Message(key, message.role, message.text, time))
    return Conversation(session=params.session, messages=list(said.values()))


@handles(Subscribe)
async def subscribe(call: Call, _: Subscribe) -> Subscribed:
    call.subscribe(call)
    return Subscribed(True)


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
    kept = list((await call.read(reading.load, drawers)).values())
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
