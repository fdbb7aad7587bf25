"""Methods that keep the user's machines in step."""

from datetime import datetime

from msgspec import Struct

from tallboy.methods.base import Method, Name, Paged
from tallboy.records import Page


class Effect(Struct, kw_only=True):
    """What an exchange would do to one of the two stores."""

    offered: dict[str, int] = {}
    """By wing, the messages and memories that it would be sent; it may have some of them. No wing is `""`."""
    erased: int = 0
    """The messages and memories that it would lose, since the other store has forgotten them."""
    swept: int = 0
    """Those of `erased` that a `flush`, or a `forget` by agent, source or age, selects."""
    old_erasures: int = 0
    """Those that it would also lose with `old_erasures`."""
    unmatched: bool = False
    """The owners' names differ, so its own reading of a message that the other store has forgotten may stay."""


class Preview(Struct, kw_only=True):
    peer: str
    machine: str
    """What the peer calls itself."""
    here: Effect
    there: Effect


class Exchanged(Struct, kw_only=True):
    sent: int = 0
    """Changes that the peers applied."""
    received: int = 0
    """Changes that this store applied."""
    erased: int = 0
    """Messages and memories that were erased or blanked, on both sides."""
    problems: list[str] = []
    previews: list[Preview] = []
    """In a dry run, one for each peer."""


class Exchange(Method[Exchanged], kw_only=True):
    """Exchange changes with peers now. An unreachable peer is an error that names it. For the owner only."""

    method_name = "exchange"
    effect = "writes"
    peer: Name | None = None
    """Or `hub`. The default is every peer in the settings, and the hub."""
    dry_run: bool = False
    """Only say what would be sent and erased."""
    old_erasures: bool = False
    """Also erase in each store what the other no longer had when it was upgraded from format 1, which did not
    note whether it forgot, skipped or let expire."""


class Peer(Struct, kw_only=True):
    name: str
    last: datetime | None
    """When it last confirmed what it has."""
    behind: int
    """The changes here that it has not confirmed."""
    error: str | None = None
    """Why the last exchange failed."""
    called: bool = True
    """False if it is not in this machine's settings, and only calls this one."""
    waiting: bool = False
    """It has not confirmed an erasure."""
    unsearched: bool = False
    """It missed a `forget` by text, so what only it held was not searched. Repeat that `forget`."""


class Peers(Paged[Page[Peer]], kw_only=True):
    """List the peers of the settings, and those that call this machine. For the owner only."""

    method_name = "peers"
    effect = "reads"
    audited = "never"
    drop: Name | None = None
    """First drop what is known of this peer, so that no receipt waits for it unless it is in the settings."""

    def only_reads(self) -> bool:
        return self.drop is None
