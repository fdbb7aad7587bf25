"""`compact`."""

from tallboy.errors import InvalidParams, NotFound
from tallboy.methods.memories import Compact
from tallboy.records import Item
from tallboy_daemon import times
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.store import reading, story, transcripts
from tallboy_daemon.store.served import Serving
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Compact)
async def compact(call: Call, asked: Compact) -> Item:
    def find(db: Db, seen: Visibility) -> tuple[int, int | None]:
        """A session whose turns are gone is still known by its summary."""
        if seen.session and (kept := story.summary(db, seen.items(), seen.session)):
            return seen.session, kept
        return transcripts.require(db, seen, asked.session), None

    session, kept = await call.read(find)
    if not (item := await call.services.compactor.compact(session, asked=True) or kept):
        raise InvalidParams(f"`session`: {asked.session!r} has no `user` or `assistant` text to summarise")
    if not (loaded := await call.read(lambda db, seen: reading.load(db, seen, [item]))):
        raise NotFound(f"no session has the id {asked.session!r}")
    if asked.delete_turns:
        await call.services.eraser.erase_turns(call.user, session=session)
    # Whoever asks may now hold only the summary, so the session can be told again what it knew.
    await call.services.usage.note(
        [], Serving(user=call.user, session=asked.session, texts={}, compacted=times.now())
    )
    await call.services.embeddings.embed_soon([item])
    return loaded[item]
