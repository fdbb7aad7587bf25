"""`exchange` and `peers`."""

from collections.abc import Awaitable, Callable
from functools import partial

from tallboy.errors import Unavailable
from tallboy.methods.peers import Exchange, Exchanged, Peer, Peers
from tallboy.records import Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.hub import member
from tallboy_daemon.peers.network import add
from tallboy_daemon.store.engine import paging


@handles(Exchange)
async def exchange(call: Call, params: Exchange) -> Exchanged:
    call.require_owner("exchange with peers")
    network, hub = call.services.network, call.services.hub
    with_peers = partial(
        network.exchange, params.peer, dry_run=params.dry_run, old_erasures=params.old_erasures
    )
    if params.peer not in (None, member.NAME) or not hub.follow_settings():
        return await with_peers()
    if params.dry_run:
        return Exchanged() if params.peer else await with_peers()
    # Neither keeps the other from its turn. The peers go first, since the hub is sent what they bring.
    total, failed = Exchanged(), []
    turns: list[Callable[[], Awaitable[Exchanged]]] = [] if params.peer else [with_peers]
    for turn in [*turns, hub.exchange]:
        try:
            add(total, await turn())
        except Unavailable as error:
            failed.append(str(error))
    if failed:
        raise Unavailable("; ".join(failed))
    return total


@handles(Peers)
async def peers(call: Call, params: Peers) -> Page[Peer]:
    call.require_owner("list peers")
    (start,) = paging.decode(params.cursor, 1) if params.cursor else (0,)
    numbered = list(enumerate(await call.services.network.listed(params.drop), 1))
    page, cursor = paging.cut(numbered[start : start + params.limit + 1], params.limit, 1)
    return Page([peer for *_, peer in page], cursor)
