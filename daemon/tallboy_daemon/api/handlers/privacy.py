"""`archive`, `restore`, `pause`, `resume`, `audit`, `users`, `forget` and `flush`."""

import difflib
import os
from collections.abc import Callable

from msgspec.structs import replace

from tallboy.errors import InvalidParams
from tallboy.methods.base import Changed
from tallboy.methods.privacy import (
    Archive,
    Audit,
    AuditEntry,
    Flush,
    Forget,
    Pause,
    Paused,
    Restore,
    Resume,
    User,
    Users,
)
from tallboy.records import Item, Page, Receipt
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.peers.protocol import Blank
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.registry import SOURCES
from tallboy_daemon.store.access import archive, audit, reading, statistics
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.erasure import by_text, plans
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import copying, sending
from tallboy_daemon.store.tables import pauses, wings
from tallboy_daemon.text.surrogates import storable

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
    return await call.read(audit.newest, params)


@handles(Users)
async def list_users(call: Call, params: Users) -> Page[User]:
    call.require_owner("list the users")
    return await call.read(statistics.users, params.limit, params.cursor)


@handles(Forget)
async def forget(call: Call, params: Forget) -> Receipt:
    _require_one(
        {name: getattr(params, name) for name in ("ids", "session", "agent", "source", "text", "before")}
    )
    if params.any_spelling and not params.text:
        raise InvalidParams("`any_spelling` goes only with `text`; nothing was erased")
    before = times.parse(params.before, "before") if params.before else 0
    wing, size = params.wing, call.settings.chunking.size
    for_peers: list[Blank] = []

    def plan_all(db: Db, visibility: Visibility) -> list[Plan]:
        of_copies, rest = copying.forgetting(db, visibility, params, size)
        return [plan(db, replace(visibility, copies=()), rest), *of_copies] if rest else of_copies

    def plan(db: Db, visibility: Visibility, params: Forget) -> Plan:
        if params.ids:
            return plans.by_ids(db, visibility, params.ids, wing, size)
        if params.session:
            return plans.by_session(db, visibility, params.session, wing)
        if params.agent:
            return plans.by_agent(db, visibility, params.agent, wing)
        if params.source:
            return plans.by_source(db, visibility, _spellings(call, params.source), wing)
        if params.text:
            made = by_text.plan(
                db, visibility, storable(params.text), wing, size, any_spelling=params.any_spelling
            )
            for_peers.extend(_for_peers(db, made, wing, in_private=call.home is None))
            return made
        _keep_place_for_cutoff(db, visibility, params)
        return plans.by_age(db, visibility, before, wing)

    return await _pass_on(call, await _erase(call, plan_all, params.dry_run), for_peers)


async def _pass_on(call: Call, receipt: Receipt, texts: list[Blank]) -> Receipt:
    await call.services.network.pass_on(receipt, texts)
    if call.by_owner:
        await call.services.hub.pass_on(receipt, texts)
    return receipt


def _for_peers(db: Db, plan: Plan, wing: str | None, *, in_private: bool) -> list[Blank]:
    """Peers search for the text too, unless it or the wing is private."""
    visibility = plan.visibility
    within = visibility.own_wing(db, wing) if wing else None
    if (
        not plan.literal
        or wings.is_private(db, within)
        or sending.is_private(db, plan)
        or (wing and not within)
    ):
        return []
    name, user = (
        wings.name_of(db, within) if within else None,
        None if visibility.is_owner else visibility.user,
    )
    return [Blank(plan.literal, user, name, plan.any_spelling, in_private)]


@handles(Flush)
async def flush(call: Call, params: Flush) -> Receipt:
    _require_one({"wing": params.wing, "scope": params.scope, "all": params.all or None})
    if params.scope == "global":
        call.require_owner("erase global items")

    def plan(db: Db, visibility: Visibility) -> Plan:
        if params.wing:
            _keep_place_for_cutoff(db, visibility, params)
            return plans.by_wing(db, visibility, params.wing)
        return plans.by_scope(db, visibility, params.scope) if params.scope else plans.of_user(db, visibility)

    receipt = await _erase(call, lambda db, visibility: [plan(db, visibility)], params.dry_run)
    return await _pass_on(call, receipt, [])


async def _erase(call: Call, plan: Callable[[Db, Visibility], list[Plan]], dry_run: bool) -> Receipt:
    await call.services.recorder.sync()
    eraser = call.services.eraser
    receipt = await (eraser.preview if dry_run else eraser.erase_all)(
        lambda db: plan(db, call.visibility(db))
    )
    if not dry_run and (isinstance(call.params, Flush) or getattr(call.params, "before", None)):
        await call.services.recorder.note_caught_up()
    return receipt


def _require_one(selectors: dict[str, object]) -> None:
    given = {name: value for name, value in selectors.items() if value is not None}
    if len(given) != 1:
        names = ", ".join(f"`{name}`" for name in selectors)
        raise InvalidParams(f"give exactly one of {names}; nothing was erased")
    ((name, value),) = given.items()
    if isinstance(value, str) and not value.strip():
        raise InvalidParams(f"`{name}`: it cannot be blank; nothing was erased")


def _keep_place_for_cutoff(db: Db, visibility: Visibility, params: Forget | Flush) -> None:
    """A wing may have logs that are not read yet, and no row."""
    if params.wing and not params.dry_run and (place := visibility.place(params.wing)):
        wings.ensure(db, visibility.user, place)


def _spellings(call: Call, source: str) -> set[str]:
    """A document's name as it is, and a file's path however it was recorded."""
    if not (call.params.cwd or os.path.isabs(os.path.expanduser(source.replace("\0", "")))):
        return {source}
    path = call.path(source)
    return {source, path, os.path.realpath(path)}
