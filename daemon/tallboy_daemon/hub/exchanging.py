"""One exchange with the hub, and one look at it."""

import shlex
from collections.abc import Sequence
from functools import partial

from tallboy.methods.hub import HubStatus
from tallboy.methods.peers import Exchanged
from tallboy.settings import Hub
from tallboy_daemon.hub import connecting, remote
from tallboy_daemon.hub.connecting import Connection
from tallboy_daemon.hub.copies import Copies
from tallboy_daemon.hub.places import Place
from tallboy_daemon.hub.remote import Mark
from tallboy_daemon.hub.sending import Sender
from tallboy_daemon.peers.local import Parts
from tallboy_daemon.peers.protocol import Blank
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.tables import teammates, wings


async def exchange(
    parts: Parts, settings: Hub, places: dict[Place, int], texts: Sequence[Blank], result: Exchanged
) -> None:
    """What is taken back goes first. `texts` are forgotten in what only the hub has."""
    store, space = await parts.store.read(lambda db: (keys.place(db), vectors.space(db)))
    async with connecting.connect(settings.url) as hub:
        if space and any(place.shared for place in places):
            await remote.propose_space(hub, space)
        standing, marks = await remote.standing(hub), await remote.marks(hub, store)
        with_vectors = space is not None and space == standing.space
        shared = {place.hub_wing: wing for place, wing in places.items() if place.shared}
        for name in (name for name, mark in marks.items() if mark.terms and name not in shared):
            withdrawn = await remote.withdraw_wing(hub, store, name)
            result.sent, result.erased = result.sent + withdrawn, result.erased + withdrawn
        copies, copied = Copies(parts), await parts.store.read(teammates.copied)
        for name, seq in list(copied.items()):
            # A hub that was restored or replaced does not know that it gave so much.
            if name not in standing.readable or seq > marks.get(name, Mark()).given:
                result.erased += await copies.drop(name)
                del copied[name]
        sender = Sender(parts, hub, settings, store, result)
        for name, wing in shared.items():
            writable = name in standing.writable
            await sender.send(
                wing, name, marks.get(name, Mark()), writable=writable, with_vectors=with_vectors
            )
            for text in texts:
                if text.wing is None or text.wing == await parts.store.read(
                    partial(wings.name_of, wing=wing)
                ):
                    await sender.forget_text(name, text.text, any_spelling=text.any_spelling)
        for place, wing in places.items():
            if (name := place.hub_wing) in standing.readable:
                await _copy(hub, copies, store, name, wing, copied.get(name, 0), with_vectors, result)
            result.problems += filter(None, [_missing_grant(place.hub_wing, place.shared, standing)])


async def _copy(
    hub: Connection,
    copies: Copies,
    store: str,
    name: str,
    wing: int,
    after: int,
    with_vectors: bool,
    result: Exchanged,
) -> None:
    if (head := await remote.head(hub, name)) > after:
        await remote.note_given(hub, store, name, head)
    while after < head:
        page = await remote.page(hub, name, after, head, with_vectors=with_vectors)
        await copies.apply(name, wing, page, result)
        after = page.reached


def _missing_grant(wing: str, shared: bool, standing: remote.Standing) -> str | None:
    if wing in (standing.writable if shared else standing.readable):
        return None
    command = shlex.join(["tallboy", "hub", "grant", standing.member, wing, "--url", "URL"])
    lacking = "may only read" if wing in standing.readable else "has no grant on"
    remedy = f"The database's owner can run `{command}{'' if shared else ' --read-only'}`"
    return f"the role {standing.member!r} {lacking} the hub's wing {wing!r}. {remedy}"


async def look(settings: Hub, status: HubStatus, space: str | None) -> None:
    """Fills in what only the hub can say."""
    status.server = connecting.described(settings.url)
    async with connecting.connect(settings.url) as hub:
        standing = await remote.standing(hub)
        status.member, status.readable, status.writable = (
            standing.member,
            standing.readable,
            standing.writable,
        )
        status.other_model = standing.space if standing.space != space else None
        for wing in status.wings:
            wing.sent = await remote.count_own(hub, wing.hub_wing)
            wing.problem = wing.problem or _missing_grant(wing.hub_wing, wing.shared, standing)
