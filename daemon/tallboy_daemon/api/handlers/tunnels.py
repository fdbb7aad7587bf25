"""`tunnel`, `tunnels`, `untunnel` and `auto_tunnel`."""

from collections.abc import Sequence

from tallboy import records
from tallboy.errors import InvalidParams
from tallboy.methods.organising import AutoTunnel, AutoTunnelled, Removed, Tunnel, Tunnels, Untunnel
from tallboy.records import Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.recall import auto_tunnel
from tallboy_daemon.store import tunnels
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Tunnel)
async def tunnel(call: Call, asked: Tunnel) -> records.Tunnel:
    def link(db: Db, seen: Visibility) -> records.Tunnel:
        a, b = tunnels.end(db, seen, asked.a, "a"), tunnels.end(db, seen, asked.b, "b")
        if a == b:
            raise InvalidParams("`a` and `b` are the same item; a tunnel links two")
        return tunnels.load(db, seen, [tunnels.link(db, seen.user, a, b, asked.weight)])[0]

    made = await call.write(link)
    _announce(call, [made])
    return made


@handles(Tunnels)
async def list_tunnels(call: Call, asked: Tunnels) -> Page[records.Tunnel]:
    return await call.read(lambda db, seen: tunnels.newest(db, seen, asked.wing, asked.limit, asked.cursor))


@handles(Untunnel)
async def untunnel(call: Call, asked: Untunnel) -> Removed:
    _announce(call, [await call.write(lambda db, seen: tunnels.unlink(db, seen, asked.id))])
    return Removed(1)


@handles(AutoTunnel)
async def link_similar(call: Call, asked: AutoTunnel) -> AutoTunnelled:
    services = call.services
    waiting = services.embeddings.status.state == "off" or await services.embeddings.pending(call.user) > 0
    with call.meter() as meter:
        async with services.linking:
            result = await auto_tunnel.run(services.store, await call.seen(), asked, meter)
    result.degraded |= waiting
    if not asked.dry_run:
        _announce(call, result.created)
    return result


def _announce(call: Call, changed: Sequence[records.Tunnel]) -> None:
    if changed:
        call.services.events.publish("changed", call.user, [each.id for each in changed])
