"""The methods of wings and of tunnels."""

from collections.abc import Callable, Sequence

import msgspec

from tallboy import records
from tallboy.errors import InvalidParams, NotFound
from tallboy.methods.organising import (
    AutoTunnel,
    AutoTunnelled,
    MergeWings,
    Removed,
    RenameWing,
    SetWing,
    Tunnel,
    Tunnels,
    Untunnel,
    Wing,
    Wings,
)
from tallboy.records import Page
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.api.handlers.privacy import CATCH_UP_SECONDS
from tallboy_daemon.recording import admission
from tallboy_daemon.runtime import projects
from tallboy_daemon.store.access import tunnels, wing_admin
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import rules, wings
from tallboy_daemon.tunnels import auto_tunnel


@handles(Wings)
async def list_wings(call: Call, params: Wings) -> Page[Wing]:
    return await call.read(wing_admin.listed, params.wing, params.limit, params.cursor)


@handles(RenameWing)
async def rename_wing(call: Call, params: RenameWing) -> Wing:
    def rename(db: Db, visibility: Visibility) -> int:
        wing = _existing(db, visibility, params.wing)
        rules.note_former_names(db, visibility.user, wing, [wings.name_of(db, wing)])
        wing_admin.rename(db, visibility.user, wing, params.name)
        return wing

    return await _change(call, rename)


@handles(MergeWings)
async def merge_wings(call: Call, params: MergeWings) -> Wing:
    def merge(db: Db, visibility: Visibility) -> int:
        into = _existing(db, visibility, params.into)
        wing_admin.merge(db, _existing(db, visibility, params.wing), into)
        return into

    return await _change(call, merge)


@handles(SetWing)
async def set_wing(call: Call, params: SetWing) -> Wing:
    if (params.wing is None) == (params.path is None):
        raise InvalidParams("give exactly one of `wing` and `path`")

    def mark(db: Db, visibility: Visibility) -> int:
        project = (
            projects.locate(call.path(params.path))
            if params.path
            else params.wing == "." and visibility.project
        )
        if project:
            # A clone that is marked before it has a wing gets its own, or the other clones would see into it.
            joins = not (params.private or params.excluded)
            wing = wings.ensure(
                db, visibility.user, project if joins else msgspec.structs.replace(project, remote=None)
            )
            if project.remote:
                wings.note_remote(db, wing, project.remote)
        else:
            wing = _existing(db, visibility, params.wing or "")
        if wing in visibility.hidden:
            raise NotFound(f"no wing has the folder {params.path}")
        wing_admin.mark(db, wing, private=params.private, excluded=params.excluded)
        if params.private:
            admission.follow_marks(db, call.settings, visibility.user)
        return wing

    if params.excluded is False:  # What was said meanwhile is tombstoned first.
        await call.services.recorder.catch_up(CATCH_UP_SECONDS)
    marked = await _change(call, mark)
    if params.excluded is not None:
        await call.services.recorder.note_caught_up()
    return marked


def _existing(db: Db, visibility: Visibility, name: str) -> int:
    if not (wing := visibility.own_wing(db, name)):
        raise NotFound(f"no wing is named {name!r}")
    return wing


async def _change(call: Call, change: Callable[[Db, Visibility], int]) -> Wing:
    def write(db: Db, visibility: Visibility) -> tuple[int, Wing]:
        wing = change(db, visibility)
        return wing, wing_admin.describe(db, wing)

    wing, described = await call.write(write)
    call.services.events.publish("changed", call.user, [], wing=described.name, wings=(wing,))
    return described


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
    return await call.read(tunnels.newest, params.wing, params.limit, params.cursor)


@handles(Untunnel)
async def untunnel(call: Call, params: Untunnel) -> Removed:
    _announce(call, [await call.write(tunnels.unlink, params.id)])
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
