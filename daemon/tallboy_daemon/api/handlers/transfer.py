"""`import`, `export`, `backup`, `reindex` and `verify`."""

import os

from tallboy.errors import Forbidden, InvalidParams
from tallboy.methods.transfer import (
    Backup,
    Export,
    Exported,
    Import,
    Imported,
    Reindex,
    Reindexed,
    Verified,
    Verify,
    Written,
)
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.privacy import absence
from tallboy_daemon.store.exchange import scope
from tallboy_daemon.store.tables import wings
from tallboy_daemon.store.upkeep import checks, rebuilding
from tallboy_daemon.transfer import copies, importing
from tallboy_daemon.transfer.job import Job


@handles(Import)
async def import_(call: Call, params: Import) -> Imported:
    services, path = call.services, call.path(params.path)
    wing = params.wing and await call.write(
        lambda db, visibility: wings.name_of(db, wing_to_write(db, visibility, params.wing, None) or 0)
    )
    visibility = await call.read_visibility()
    with call.meter() as meter:
        job = Job(services.store, services.reader, services.eraser, call.settings, visibility, wing, meter)
        try:
            await importing.run(job, path, params.format)
        finally:
            services.embeddings.wake()
            if job.tally.messages or job.tally.memories:
                services.events.publish("recorded", call.user, [])
    return job.result()


@handles(Export)
async def export(call: Call, params: Export) -> Exported:
    if params.all_users:
        call.require_owner("export every user")
    if params.salvage and params.format != "jsonl":
        raise InvalidParams("`salvage` writes only the format `jsonl`")
    path = call.path(params.path)
    chosen = await call.read(
        lambda db, visibility: scope.choose(
            db, visibility, all_users=params.all_users, wing=params.wing, session=params.session
        )
    )
    with call.meter() as meter:
        lost = await copies.export(call.services.store, path, chosen, params, meter)
    return Exported(path=path, bytes=os.path.getsize(path), lost=lost)


@handles(Backup)
async def backup(call: Call, params: Backup) -> Written:
    call.require_owner("back up the store")
    if (await call.read_visibility()).hidden:
        raise Forbidden("a backup holds private wings that are hidden from this caller; ask without `cwd`")
    services, path = call.services, call.path(params.path)
    with call.meter() as meter:
        async with services.eraser.postponed():
            await copies.back_up(services.store, path, meter)
    return Written(path=path, bytes=os.path.getsize(path))


@handles(Reindex)
async def reindex(call: Call, params: Reindex) -> Reindexed:
    call.require_owner("reindex the store")
    services = call.services
    with call.meter() as meter:
        items = await services.store.write(
            lambda db: rebuilding.rebuild(db, meter.report, embeddings=params.embeddings)
        )
    services.embeddings.wake()
    return Reindexed(items)


@handles(Verify)
async def verify(call: Call, params: Verify) -> Verified:
    call.require_owner("verify the store")
    services = call.services
    with call.meter() as meter:
        async with services.eraser.postponed():
            problems, messages = await services.store.read_apart(lambda db: checks.run(db, meter.report))
            if not problems:
                services.store.note_sound()
            found_in = None
            if text := params.absent:
                found_in, unsearched = await services.store.read_apart(lambda db: absence.search(db, text))
                problems += unsearched
    return Verified(ok=not problems, problems=problems, messages=messages, found_in=found_in)
