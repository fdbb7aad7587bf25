"""The method that tells of the team's hub. `exchange` and `search` reach it too."""

from datetime import datetime

from msgspec import Struct

from tallboy.methods.base import Method, Name


class HubWing(Struct, kw_only=True):
    name: str
    hub_wing: str
    """Its name on the hub."""
    shared: bool
    """False if it is only followed."""
    sent: int | None = None
    """The member's messages and memories that the hub holds; null if it did not answer."""
    copied: int = 0
    """Those of teammates that this store holds."""
    problem: str | None = None
    """Such as a missing grant, with the remedy."""


class HubStatus(Struct, kw_only=True):
    configured: bool = False
    server: str | None = None
    """Its host and database."""
    member: str | None = None
    """The role that the settings log in as."""
    error: str | None = None
    """Why it cannot be used now."""
    last: datetime | None = None
    """The last exchange since the daemon started."""
    last_error: str | None = None
    """Why the latest exchange failed."""
    wings: list[HubWing] = []
    """Those of the settings."""
    readable: list[str] = []
    writable: list[str] = []
    """The hub's wings that the member is granted."""
    other_model: str | None = None
    """The embedding model of the hub's vectors, if it is not this store's."""
    offered: dict[str, int] = {}
    """With `wing`: by role, or as `document`, `memory`, `summary` and `session`, what sharing it would send."""


class Hub(Method[HubStatus], kw_only=True):
    """Say how things stand with the team's hub, which it asks. For the owner only."""

    method_name = "hub"
    effect = "reads"
    wing: Name | None = None
    """Only say what sharing this wing would send. It reaches no hub."""
