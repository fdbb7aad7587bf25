"""`compact`."""

from tallboy.errors import InvalidParams, NotFound
from tallboy.methods.memories import Compact
from tallboy.records import Item
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import reading, story, transcripts
from tallboy_daemon.store.access.served import Serving
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db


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
    if not (loaded := await call.read(lambda db, visibility: reading.load(db, visibility, [item]))):
        raise NotFound(f"no session has the id {params.session!r}")
    if params.delete_turns:
        await call.services.eraser.erase_turns(call.user, session=session)
    # Whoever asks may now hold only the summary, so the session can be told again what it knew.
    await call.services.usage.note(
        [], Serving(user=call.user, session=params.session, texts={}, compacted=times.now())
    )
    await call.services.embeddings.embed_soon([item])
    return loaded[item]
