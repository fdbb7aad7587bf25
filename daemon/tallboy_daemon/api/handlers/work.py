"""`steps` and `leaks`."""

from tallboy.methods.work import Leak, Leaks, Steps
from tallboy.records import Page, Step
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.store.access import leaks, steps


@handles(Steps)
async def list_steps(call: Call, params: Steps) -> Page[Step]:
    return await call.read(lambda db, visibility: steps.page(db, visibility, params))


@handles(Leaks)
async def list_leaks(call: Call, params: Leaks) -> Page[Leak]:
    return await call.read(lambda db, visibility: leaks.page(db, visibility, params))
