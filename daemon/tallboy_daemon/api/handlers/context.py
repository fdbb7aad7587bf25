"""`context`, `identity` and `file_changes`."""

import msgspec

from tallboy import tokens
from tallboy.errors import InvalidParams
from tallboy.framing import cut_blocks
from tallboy.methods.memories import Context, ContextBlock, FileChange, FileChanges, Identity, IdentityText
from tallboy.records import Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.context import context as contexts
from tallboy_daemon.context.relevance import Query
from tallboy_daemon.context.substance import is_chore, telling
from tallboy_daemon.recording import admission
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import file_changes, story
from tallboy_daemon.store.access.served import Serving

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
        lambda db, visibility: contexts.build(db, visibility, cache, params, query, max_tokens, unsaved)
    )
    if not params.preview:
        if not call.is_heard():  # A hook that ran out of time served nothing. Its compaction still happened.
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
    return await call.read(lambda db, visibility: file_changes.newest(db, visibility, params))
