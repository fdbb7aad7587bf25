"""`forget` and `flush`."""

import os
from collections.abc import Callable

from tallboy.errors import InvalidParams
from tallboy.methods.privacy import Flush, Forget
from tallboy.records import Receipt
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.erasure import by_text, plans
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.tables import wings
from tallboy_daemon.text.surrogates import storable


@handles(Forget)
async def forget(call: Call, params: Forget) -> Receipt:
    _require_one(
        {name: getattr(params, name) for name in ("ids", "session", "agent", "source", "text", "before")}
    )
    if params.any_spelling and not params.text:
        raise InvalidParams("`any_spelling` goes only with `text`; nothing was erased")
    before = times.parse(params.before, "before") if params.before else 0
    wing, size = params.wing, call.settings.chunking.size

    def plan(db: Db, visibility: Visibility) -> Plan:
        if params.ids:
            return plans.by_ids(db, visibility, params.ids, wing, size)
        if params.session:
            return plans.by_session(db, visibility, params.session, wing)
        if params.agent:
            return plans.by_agent(db, visibility, params.agent, wing)
        if params.source:
            return plans.by_source(db, visibility, _spellings(call, params.source), wing)
        if params.text:
            return by_text.plan(
                db, visibility, storable(params.text), wing, size, any_spelling=params.any_spelling
            )
        _keep_place_for_cutoff(db, visibility, params)
        return plans.by_age(db, visibility, before, wing)

    return await _erase(call, plan, params.dry_run)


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

    return await _erase(call, plan, params.dry_run)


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
