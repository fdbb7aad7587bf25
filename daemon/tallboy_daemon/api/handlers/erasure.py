"""`forget` and `flush`."""

import os
from collections.abc import Callable

from tallboy.errors import InvalidParams
from tallboy.methods.privacy import Flush, Forget
from tallboy.records import Receipt
from tallboy_daemon import times
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.sources.surrogates import storable
from tallboy_daemon.store import wings
from tallboy_daemon.store.erasure import by_text, plans
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Forget)
async def forget(call: Call, asked: Forget) -> Receipt:
    _require_one(
        {name: getattr(asked, name) for name in ("ids", "session", "agent", "source", "text", "before")}
    )
    if asked.any_spelling and not asked.text:
        raise InvalidParams("`any_spelling` goes only with `text`; nothing was erased")
    before = times.parse(asked.before, "before") if asked.before else 0
    wing, size = asked.wing, call.settings.chunking.size

    def plan(db: Db, seen: Visibility) -> Plan:
        if asked.ids:
            return plans.by_ids(db, seen, asked.ids, wing, size)
        if asked.session:
            return plans.by_session(db, seen, asked.session, wing)
        if asked.agent:
            return plans.by_agent(db, seen, asked.agent, wing)
        if asked.source:
            return plans.by_source(db, seen, _spellings(call, asked.source), wing)
        if asked.text:
            return by_text.plan(db, seen, storable(asked.text), wing, size, any_spelling=asked.any_spelling)
        _keep_place_for_cutoff(db, seen, asked)
        return plans.by_age(db, seen, before, wing)

    return await _erase(call, plan, asked.dry_run)


@handles(Flush)
async def flush(call: Call, asked: Flush) -> Receipt:
    _require_one({"wing": asked.wing, "scope": asked.scope, "all": asked.all or None})
    if asked.scope == "global":
        call.require_owner("erase global items")

    def plan(db: Db, seen: Visibility) -> Plan:
        if asked.wing:
            _keep_place_for_cutoff(db, seen, asked)
            return plans.by_wing(db, seen, asked.wing)
        return plans.by_scope(db, seen, asked.scope) if asked.scope else plans.of_user(db, seen)

    return await _erase(call, plan, asked.dry_run)


async def _erase(call: Call, plan: Callable[[Db, Visibility], Plan], dry_run: bool) -> Receipt:
    await call.services.recorder.sync()
    eraser = call.services.eraser
    receipt = await (eraser.preview if dry_run else eraser.erase)(lambda db: plan(db, call.visibility(db)))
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


def _keep_place_for_cutoff(db: Db, seen: Visibility, asked: Forget | Flush) -> None:
    """A wing may have logs that are not read yet, and no row."""
    if asked.wing and not asked.dry_run and (place := seen.place(asked.wing)):
        wings.ensure(db, seen.user, place)


def _spellings(call: Call, source: str) -> set[str]:
    """A document's name as it is, and a file's path however it was recorded."""
    if not (call.params.cwd or os.path.isabs(os.path.expanduser(source.replace("\0", "")))):
        return {source}
    path = call.path(source)
    return {source, path, os.path.realpath(path)}
