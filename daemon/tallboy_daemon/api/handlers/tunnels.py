"""`tunnel`, `tunnels`, `untunnel` and `auto_tunnel`."""

from collections.abc import Sequence

from tallboy import records
from tallboy.errors import InvalidParams
from tallboy.methods.organising import AutoTunnel, AutoTunnelled, Removed, Tunnel, Tunnels, Untunnel
from tallboy.records import Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.store.access import tunnels
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.tunnels import auto_tunnel


@handles(Tunnel)
async def tunnel(call: Call, params: Tunnel) -> records.Tunnel:
    def link(db: Db, visibility: Visibility) -> records.Tunnel:
        a, b = tunnels.end(db, visibility, params.a, "a"), tunnels.end(db, visibility, params.b, "b")
        if a == b:
            raise InvalidParams("`a` and `b` are the same item; a tunnel links two")
        return tunnels.load(db, visibility, [tunnels.link(db, visibility.user, a, b, params.weight)])[0]

    made = await call.write(link)
    _announce(call, [made])
    return made


@handles(Tunnels)
async def list_tunnels(call: Call, params: Tunnels) -> Page[records.Tunnel]:
    return await call.read(
        lambda db, visibility: tunnels.newest(db, visibility, params.wing, params.limit, params.cursor)
    )


@handles(Untunnel)
async def untunnel(call: Call, params: Untunnel) -> Removed:
    _announce(call, [await call.write(lambda db, visibility: tunnels.unlink(db, visibility, params.id))])
    return Removed(1)


@handles(AutoTunnel)
async def link_similar(call: Call, params: AutoTunnel) -> AutoTunnelled:
    services = call.services
    waiting = services.embeddings.status.state == "off" or await services.embeddings.pending(call.user) > 0
    with call.meter() as meter:
        async with services.linking:
            result = await auto_tunnel.run(services.store, await call.read_visibility(), params, meter)
    result.degraded |= waiting
    if not params.dry_run:
        _announce(call, result.created)
    return result


def _announce(call: Call, changed: Sequence[records.Tunnel]) -> None:
    if changed:
        call.services.events.publish("changed", call.user, [each.id for each in changed])
