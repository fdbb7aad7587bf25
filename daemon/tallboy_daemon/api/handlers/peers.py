"""`exchange` and `peers`."""

from tallboy.methods.peers import Exchange, Exchanged, Peer, Peers
from tallboy.records import Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.store.engine import paging


@handles(Exchange)
async def exchange(call: Call, params: Exchange) -> Exchanged:
    call.require_owner("exchange with peers")
    network = call.services.network
    return await network.exchange(params.peer, dry_run=params.dry_run, old_erasures=params.old_erasures)


@handles(Peers)
async def peers(call: Call, params: Peers) -> Page[Peer]:
    call.require_owner("list peers")
    (start,) = paging.decode(params.cursor, 1) if params.cursor else (0,)
    numbered = list(enumerate(await call.services.network.listed(params.drop), 1))
    page, cursor = paging.cut(numbered[start : start + params.limit + 1], params.limit, 1)
    return Page([peer for *_, peer in page], cursor)
