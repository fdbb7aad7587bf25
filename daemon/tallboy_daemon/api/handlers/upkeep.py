"""`reindex` and `verify`."""

from tallboy.methods.transfer import Reindex, Reindexed, Verified, Verify
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.store.upkeep import checks, rebuilding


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
    return Verified(ok=not problems, problems=problems, messages=messages)
