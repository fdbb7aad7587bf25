"""`import`, `export` and `backup`."""

from tallboy.methods.transfer import Import, Imported
from tallboy_daemon.api.call import Call, handles, wing_to_write
from tallboy_daemon.store import wings
from tallboy_daemon.transfer import importing
from tallboy_daemon.transfer.job import Job


@handles(Import)
async def import_(call: Call, asked: Import) -> Imported:
    services, path = call.services, call.path(asked.path)
    wing = asked.wing and await call.write(
        lambda db, seen: wings.name_of(db, wing_to_write(db, seen, asked.wing, None) or 0)
    )
    seen = await call.read(lambda _, seen: seen)
    with services.progress.meter(asked.method, call.user) as meter:
        job = Job(services.store, services.reader, services.eraser, call.settings, seen, wing, meter)
        try:
            await importing.run(job, path, asked.format)
        finally:
            services.embeddings.wake()
            if job.tally.messages or job.tally.memories:
                services.events.publish("recorded", call.user, [])
    return job.result()
