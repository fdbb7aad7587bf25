"""Which wings the settings tie to the hub."""

from msgspec import Struct

from tallboy.settings import Hub
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.exchange import copying
from tallboy_daemon.store.tables import wings


class Place(Struct, frozen=True):
    name: str
    """As in the settings."""
    hub_wing: str
    shared: bool


def of(settings: Hub | None) -> list[Place]:
    if not settings:
        return []
    names = dict.fromkeys([*settings.share, *settings.follow])
    return [Place(name, settings.names.get(name, name), name in settings.share) for name in names]


def is_private(db: Db, owner: str, place: Place) -> bool:
    return wings.is_private(db, wings.named(db, owner, place.name))


def prepare(db: Db, owner: str, settings: Hub | None) -> dict[Place, int]:
    """Each with the owner's wing. A private wing is neither shared nor followed."""
    return {
        place: copying.prepare(db, owner, place.hub_wing, place.name)
        for place in of(settings)
        if not is_private(db, owner, place)
    }
