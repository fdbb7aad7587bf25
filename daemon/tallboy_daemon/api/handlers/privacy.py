"""`archive`, `restore`, `pause`, `resume`, `audit` and `users`."""

import difflib

from tallboy.errors import InvalidParams
from tallboy.methods.base import Changed
from tallboy.methods.privacy import Archive, Audit, AuditEntry, Pause, Paused, Restore, Resume, User, Users
from tallboy.records import Item, Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.sources.registry import SOURCES
from tallboy_daemon.store.access import archive, audit, reading, users
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import pauses

CATCH_UP_SECONDS = 2


@handles(Archive)
async def archive_items(call: Call, params: Archive) -> Changed:
    return await _mark(call, params.ids, archived=True)


@handles(Restore)
async def restore_items(call: Call, params: Restore) -> Changed:
    return await _mark(call, params.ids, archived=False)


async def _mark(call: Call, ids: list[str], *, archived: bool) -> Changed:
    def write(db: Db, visibility: Visibility) -> dict[int, Item]:
        return reading.load(db, visibility, archive.mark(db, visibility, ids, archived=archived))

    changed = await call.write(write)
    await call.announce("changed", changed.values())
    return Changed(len(changed))


@handles(Pause)
async def pause(call: Call, params: Pause) -> Paused:
    # What the logs hold by now is read first, so that all they gain is known to be of the pause. A backfill may go on.
    await call.services.recorder.catch_up(CATCH_UP_SECONDS)
    return await _switch(call, params.agent, paused=True)


@handles(Resume)
async def resume(call: Call, params: Resume) -> Paused:
    # What was said meanwhile is tombstoned now, before an undated log changes again.
    await call.services.recorder.sync()
    return await _switch(call, params.agent, paused=False)


async def _switch(call: Call, agent: str | None, *, paused: bool) -> Paused:
    """The owner pauses everyone; another user only themselves."""
    if agent:
        call.require_owner("pause or resume an agent")

    def write(db: Db, visibility: Visibility) -> bool:
        if agent:
            _refuse_misspelling(db, agent)
            pauses.switch_agent(db, agent, paused=paused)
            return paused
        (pauses.pause if paused else pauses.resume)(db, None if visibility.is_owner else visibility.user)
        return pauses.is_paused(db, visibility.user)

    now_paused = await call.write(write)
    await call.services.recorder.note_caught_up()
    call.services.events.publish("changed", call.user, [])
    return Paused(now_paused)


def _refuse_misspelling(db: Db, agent: str) -> None:
    """A program may pause its own agent before it has recorded anything, so not every unknown name is wrong."""
    known = {source.agent for source in SOURCES.values()}
    if agent in known or agent in pauses.paused_agents(db) or pauses.was_recorded(db, agent):
        return
    spelt = agent.strip().lower()
    alike = [name for name in known if name.startswith(f"{spelt}-")]
    if meant := alike or difflib.get_close_matches(spelt, known, cutoff=0.85):
        raise InvalidParams(f"`agent`: no agent is known as {agent}; did you mean {min(meant, key=len)}?")


@handles(Audit)
async def list_calls(call: Call, params: Audit) -> Page[AuditEntry]:
    await call.services.audit.try_flush()
    return await call.read(lambda db, visibility: audit.newest(db, visibility, params))


@handles(Users)
async def list_users(call: Call, params: Users) -> Page[User]:
    call.require_owner("list the users")
    return await call.read(lambda db, visibility: users.listed(db, visibility, params.limit, params.cursor))
