"""`import`, `export` and `backup`."""

import os

from tallboy.errors import Forbidden, InvalidParams
from tallboy.methods.transfer import Backup, Export, Exported, Import, Imported, Written
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.store import wings
from tallboy_daemon.store.portable import extent
from tallboy_daemon.transfer import copies, importing
from tallboy_daemon.transfer.job import Job


@handles(Import)
async def import_(call: Call, asked: Import) -> Imported:
    services, path = call.services, call.path(asked.path)
    wing = asked.wing and await call.write(
        lambda db, seen: wings.name_of(db, wing_to_write(db, seen, asked.wing, None) or 0)
    )
    seen = await call.seen()
    with call.meter() as meter:
        job = Job(services.store, services.reader, services.eraser, call.settings, seen, wing, meter)
        try:
            await importing.run(job, path, asked.format)
        finally:
            services.embeddings.wake()
            if job.tally.messages or job.tally.memories:
                services.events.publish("recorded", call.user, [])
    return job.result()


@handles(Export)
async def export(call: Call, asked: Export) -> Exported:
    if asked.all_users:
        call.require_owner("export every user")
    if asked.salvage and asked.format != "jsonl":
        raise InvalidParams("`salvage` writes only the format `jsonl`")
    path = call.path(asked.path)
    chosen = await call.read(
        lambda db, seen: extent.choose(
            db, seen, all_users=asked.all_users, wing=asked.wing, session=asked.session
        )
    )
    with call.meter() as meter:
        lost = await copies.export(call.services.store, path, chosen, asked, meter)
    return Exported(path=path, bytes=os.path.getsize(path), lost=lost)


@handles(Backup)
async def backup(call: Call, asked: Backup) -> Written:
    call.require_owner("back up the store")
    if (await call.seen()).hidden:
        raise Forbidden("a backup holds private wings that are hidden from this caller; ask without `cwd`")
    services, path = call.services, call.path(asked.path)
    with call.meter() as meter:
        async with services.eraser.postponed():
            await copies.back_up(services.store, path, meter)
    return Written(path=path, bytes=os.path.getsize(path))
