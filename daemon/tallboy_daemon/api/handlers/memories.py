"""`remember`, `update`, `context`, `identity`, `file_changes` and `compact`."""

import asyncio
from typing import Any

import msgspec

from tallboy import tokens
from tallboy.errors import Forbidden, InvalidParams, NotFound
from tallboy.framing import cut_blocks
from tallboy.methods.memories import (
    Compact,
    Context,
    ContextBlock,
    FileChange,
    FileChanges,
    Identity,
    IdentityText,
    Remember,
    Update,
)
from tallboy.records import Item, Page
from tallboy.words import Room
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.context import context as contexts
from tallboy_daemon.context import moments
from tallboy_daemon.context.relevance import Query
from tallboy_daemon.recording import admission
from tallboy_daemon.recording.chunking import Chunker, whole
from tallboy_daemon.runtime import times
from tallboy_daemon.search.substance import is_chore, telling
from tallboy_daemon.sources.toolkit.decoding import nesting
from tallboy_daemon.store.access import file_changes, reading, story, transcripts
from tallboy_daemon.store.access.served import Serving
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import items, memories, sessions, sources, traces, versions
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
            new.summary = None if params.summary == "" else new.summary
            memories.edit(db, id, new.content, new.type)
            traces.note_edit(db, id, item.text, new.chunk.text)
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
    if item.author:
        raise Forbidden(f"only its author, {item.author}, may change it. `forget` drops this copy")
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


IDENTITY_TOKENS = 100
QUERY_CHARACTERS = 2000
"""Of a longer prompt, the two ends count: what lies between is nearly always pasted."""


@handles(Context)
async def context(call: Call, params: Context) -> ContextBlock:
    if await _is_hook_in_excluded_project(call):
        # Its history stops at the exclusion, and would pass for the latest. A search still finds it.
        params = msgspec.structs.replace(
            params, layers=["L0"] if params.layers is None or "L0" in params.layers else []
        )
    query, usage = await _query(call, params), call.services.usage
    max_tokens = params.max_tokens or call.settings.context.max_tokens
    unsaved = usage.unsaved(call.user, params.session)
    cache = call.services.cache
    built = await call.read(
        moments.build, cache, params, query, max_tokens, unsaved, call.services.reader.chunker
    )
    if not params.preview:
        # A hook that ran out of time served nothing. Its compaction still happened.
        if not call.is_connected():
            built = contexts.Built(built.block, items=[], used=[], texts={})
        await usage.note(built.used, _serving(call.user, params, built))
        await call.announce("served", built.items)
    return built.block


async def _is_hook_in_excluded_project(call: Call) -> bool:
    client = call.params.client or ""
    return (client.startswith("hook:") or client == "openclaw") and await call.read(
        lambda db, visibility: admission.is_excluded(
            db, call.settings, visibility.user, visibility.project, visibility.home
        )
    )


def _serving(user: str, params: Context, built: contexts.Built) -> Serving | None:
    """None if the call changes nothing in what a session knows."""
    texts = {} if params.transient else built.texts
    if not params.session or not (texts or params.compacted):
        return None
    return Serving(
        user=user, session=params.session, texts=texts, compacted=times.now() if params.compacted else None
    )


async def _query(call: Call, params: Context) -> Query | None:
    """None if nothing is to be searched for."""
    text = cut_blocks(params.query or "").strip()
    if len(text) > QUERY_CHARACTERS:
        text = f"{text[: QUERY_CHARACTERS // 4]}\n{text[-QUERY_CHARACTERS // 4 :]}"
    terms = telling(text)
    if not terms or (params.layers is not None and not {"L2", "L3"}.intersection(params.layers)):
        return None
    baseline = await call.services.baseline.cosine()
    vector = None if baseline is None else await call.services.embeddings.query(text)
    return Query(text, terms, vector, baseline or 0, is_chore(text))


@handles(Identity)
async def identity(call: Call, params: Identity) -> IdentityText:
    if params.text is None:
        return IdentityText(await call.read(lambda db, visibility: story.identity(db, visibility.user)))
    text = _within_limit(call.services.reader.chunker.clean(_within_limit(params.text.strip())))
    await call.write(lambda db, visibility: story.set_identity(db, visibility.user, text))
    call.services.events.publish("changed", call.user, [])
    return IdentityText(text)


def _within_limit(identity: str) -> str:
    if (count := tokens.estimate(identity)) > IDENTITY_TOKENS:
        raise InvalidParams(
            f"`text`: an identity may have {IDENTITY_TOKENS} tokens, and this has about {count}"
        )
    return identity


@handles(FileChanges)
async def list_file_changes(call: Call, params: FileChanges) -> Page[FileChange]:
    return await call.read(file_changes.newest, params)


@handles(Compact)
async def compact(call: Call, params: Compact) -> Item:
    def find(db: Db, visibility: Visibility) -> tuple[int, int | None]:
        """A session whose turns are gone is still known by its summary."""
        if visibility.session and (kept := story.summary(db, visibility.items(), visibility.session)):
            return visibility.session, kept
        return transcripts.require(db, visibility, params.session), None

    session, kept = await call.read(find)
    if not (item := await call.services.compactor.compact(session, asked=True) or kept):
        raise InvalidParams(f"`session`: {params.session!r} has no `user` or `assistant` text to summarise")
    if not (loaded := await call.read(reading.load, [item])):
        raise NotFound(f"no session has the id {params.session!r}")
    if params.delete_turns:
        await call.services.eraser.erase_turns(call.user, session=session)
    # Whoever asks may now hold only the summary, so the session can be told again what it knew.
    await call.services.usage.note(
        [], Serving(user=call.user, session=params.session, texts={}, compacted=times.now())
    )
    await call.services.embeddings.embed_soon([item])
    return loaded[item]
