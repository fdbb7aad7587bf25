"""`archive`, `restore`, `pause`, `resume`, `audit` and `users`."""

import asyncio
import contextlib

from tallboy.methods.base import Changed
from tallboy.methods.privacy import Archive, Audit, AuditEntry, Pause, Paused, Restore, Resume, User, Users
from tallboy.records import Item, Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.store import archive, audit, pauses, reading, users
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility

CATCH_UP_SECONDS = 2


@handles(Archive)
async def archive_items(call: Call, asked: Archive) -> Changed:
    return await _mark(call, asked.ids, archived=True)


@handles(Restore)
async def restore_items(call: Call, asked: Restore) -> Changed:
    return await _mark(call, asked.ids, archived=False)


async def _mark(call: Call, ids: list[str], *, archived: bool) -> Changed:
    def write(db: Db, seen: Visibility) -> dict[int, Item]:
        return reading.load(db, seen, archive.mark(db, seen, ids, archived=archived))

    changed = await call.write(write)
    await call.announce("changed", changed.values())
    return Changed(len(changed))


@handles(Pause)
async def pause(call: Call, asked: Pause) -> Paused:
    # An undated log is dated by its last change, so what it holds by now is read first. A backfill may go on.
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(call.services.recorder.sync(), CATCH_UP_SECONDS)
    return await _switch(call, asked.agent, paused=True)


@handles(Resume)
async def resume(call: Call, asked: Resume) -> Paused:
    # What was said meanwhile is tombstoned now, before an undated log changes again.
    await call.services.recorder.sync()
    return await _switch(call, asked.agent, paused=False)


async def _switch(call: Call, agent: str | None, *, paused: bool) -> Paused:
    """The owner pauses everyone; another user only themselves."""
    if agent:
        call.require_owner("pause or resume an agent")

    def write(db: Db, seen: Visibility) -> bool:
        if agent:
            pauses.switch_agent(db, agent, paused=paused)
            return paused
        (pauses.pause if paused else pauses.resume)(db, None if seen.is_owner else seen.user)
        return pauses.is_paused(db, seen.user)

    now_paused = await call.write(write)
    call.services.events.publish("changed", call.user, [])
    return Paused(now_paused)


@handles(Audit)
async def list_calls(call: Call, asked: Audit) -> Page[AuditEntry]:
    await call.services.audit.try_flush()
    return await call.read(lambda db, seen: audit.newest(db, seen, asked))


@handles(Users)
async def list_users(call: Call, asked: Users) -> Page[User]:
    call.require_owner("list the users")
    return await call.read(lambda db, seen: users.listed(db, seen, asked.limit, asked.cursor))
