"""`wings`, `rename_wing`, `merge_wings` and `set_wing`."""

from collections.abc import Callable

import msgspec

from tallboy.errors import InvalidParams, NotFound
from tallboy.methods.organising import MergeWings, RenameWing, SetWing, Wing, Wings
from tallboy.records import Page
from tallboy_daemon import projects
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.api.handlers.privacy import CATCH_UP_SECONDS
from tallboy_daemon.store import wing_admin, wings
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.visibility import Visibility


@handles(Wings)
async def list_wings(call: Call, asked: Wings) -> Page[Wing]:
    return await call.read(
        lambda db, seen: wing_admin.listed(db, seen, asked.wing, asked.limit, asked.cursor)
    )


@handles(RenameWing)
async def rename_wing(call: Call, asked: RenameWing) -> Wing:
    def rename(db: Db, seen: Visibility) -> int:
        wing = _existing(db, seen, asked.wing)
        wing_admin.rename(db, seen.user, wing, asked.name)
        return wing

    return await _change(call, rename)


@handles(MergeWings)
async def merge_wings(call: Call, asked: MergeWings) -> Wing:
    def merge(db: Db, seen: Visibility) -> int:
        into = _existing(db, seen, asked.into)
        wing_admin.merge(db, _existing(db, seen, asked.wing), into)
        return into

    return await _change(call, merge)


@handles(SetWing)
async def set_wing(call: Call, asked: SetWing) -> Wing:
    if (asked.wing is None) == (asked.path is None):
        raise InvalidParams("give exactly one of `wing` and `path`")

    def mark(db: Db, seen: Visibility) -> int:
        project = projects.locate(call.path(asked.path)) if asked.path else asked.wing == "." and seen.project
        if project:
            # A clone that is marked before it has a wing gets its own, or the other clones would see into it.
            joins = not (asked.private or asked.excluded)
            wing = wings.ensure(
                db, seen.user, project if joins else msgspec.structs.replace(project, remote=None)
            )
            if project.remote:
                wings.note_remote(db, wing, project.remote)
        else:
            wing = _existing(db, seen, asked.wing or "")
        if wing in seen.hidden:
            raise NotFound(f"no wing has the folder {asked.path}")
        wing_admin.mark(db, wing, private=asked.private, excluded=asked.excluded)
        return wing

    if asked.excluded is False:  # What was said meanwhile is tombstoned first.
        await call.services.recorder.catch_up(CATCH_UP_SECONDS)
    marked = await _change(call, mark)
    if asked.excluded is not None:
        await call.services.recorder.note_caught_up()
    return marked


def _existing(db: Db, seen: Visibility, name: str) -> int:
    if not (wing := seen.own_wing(db, name)):
        raise NotFound(f"no wing is named {name!r}")
    return wing


async def _change(call: Call, change: Callable[[Db, Visibility], int]) -> Wing:
    def write(db: Db, seen: Visibility) -> tuple[int, Wing]:
        wing = change(db, seen)
        return wing, wing_admin.describe(db, wing)

    wing, described = await call.write(write)
    call.services.events.publish("changed", call.user, [], wing=described.name, wings=(wing,))
    return described
