"""The lines of an export. A record comes after those that it refers to."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tallboy.words import MemoryType, Outcome, Role, Room
from tallboy_daemon.store.tables import salience
from tallboy_daemon.store.tables.rules import Selector
from tallboy_daemon.store.tables.tombstones import Kind
from tallboy_daemon.text.blanking import MARKER
from tallboy_daemon.text.tracing import Trace

FORMAT = 1
MAX_SECRETS = 100

Name = Annotated[str, Meta(min_length=1)]
Uid = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Time = Annotated[datetime, Meta(tz=True)]
Count = Annotated[int, Meta(ge=0, le=1 << 53)]
Signed = Annotated[int, Meta(ge=-(1 << 62), le=1 << 62)]
Number = Annotated[int, Meta(ge=0, le=100_000_000)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Clock = Annotated[int, Meta(ge=0, le=1 << 62)]
"""Microseconds. Only their order counts, and 0 is before all others."""
Secret = Annotated[bytes, Meta(min_length=32, max_length=32)]


class Record(Struct, kw_only=True, tag_field="record", tag=str.lower, omit_defaults=True):
    pass


class Rule(Struct, kw_only=True, omit_defaults=True):
    user: Name
    selector: Selector
    name: Uid
    """Hashed with the first of the header's secrets, as `wing` is."""
    wing: Uid | None = None
    before: Time
    made: Time


class Header(Record, kw_only=True, tag="tallboy"):
    format: int
    time: Time
    owner: Name
    user: Name | None
    """None in an export of every user."""
    secrets: Annotated[list[Secret], Meta(max_length=MAX_SECRETS)] = []
    seeds: Annotated[list[Name], Meta(max_length=MAX_SECRETS)] = []
    """The owner's names in their other stores."""
    place: Uid | None = None
    """Tells the store from a copy of it elsewhere."""
    rules: list[Rule] = []


class Owned(Record, kw_only=True):
    user: Name


class Wing(Owned, kw_only=True):
    name: Name
    aliases: list[Name] = []
    former: list[Name] = []
    """Those of the aliases that were its own name, and not that of a wing merged into it."""
    folders: dict[Name, bool] = {}
    """True for the root of a repository."""
    remote: Name | None = None
    other_remotes: list[Name] = []
    apart: bool = False
    """Its store keeps it apart from another wing with that remote."""
    private: bool = False
    excluded: bool = False
    exact_refused: Count = 0
    near_refused: Count = 0
    clock: Clock = 0


class Drawer(Struct, array_like=True, gc=False):
    number: Number
    start: Count
    end: Count
    room: Room
    archived: bool = False


class Turn(Struct, array_like=True, gc=False):
    session: str
    wing: Name
    position: Annotated[int, Meta(ge=-(10**16), le=10**16)]


class Change(Struct, array_like=True, gc=False):
    path: str
    change_type: str
    lines_added: Signed
    lines_removed: Signed


class Step(Struct, kw_only=True, omit_defaults=True, gc=False):
    """What a log said of a call. The rest of a step is read from the texts."""

    call: Uid
    result: Uid | None = None
    outcome: Outcome | None = None
    exit_code: Signed | None = None
    lines_after: Count | None = None
    guessed: bool = False


class Item(Owned, kw_only=True):
    """What messages and memories need to be merged."""

    aliases: list[Uid] = []
    born: Time | None = None
    """If that is later than `time`."""
    clocks: dict[str, Clock] = {}
    edits: list[Clock] = []
    blankings: dict[Clock, Count] = {}
    trace: Trace | None = None
    began: Uid | None = None
    """The wing that it began in, as a rule names it, if a merge of wings has moved it."""


class Message(Item, kw_only=True):
    """A document is one without a role."""

    id: Uid
    wing: Name
    session: str | None = None
    agent: str | None = None
    role: Role | None = None
    time: Time
    text: str
    source: str | None = None
    sightings: list[str] = []
    drawers: list[Drawer] = []
    numbered: Number = 0
    turns: list[Turn] = []
    changes: list[Change] = []
    steps: list[Step] = []
    """Those that it is the call or the result of, since either may come first."""
    commits: list[Annotated[str, Meta(pattern=r"\A[0-9a-f]{7,64}\Z")]] = []
    """Only those that a field of its log named."""
    leaks: dict[str, Count] = {}
    inherited: bool = False
    subagent: bool = False
    blanked: bool = False
    """Part of it was forgotten, so its log must never restore it."""
    blanked_at: Clock = 0

    @property
    def is_blanked(self) -> bool:
        """`blanked` alone may only mean that it grew during a pause."""
        return self.blanked and bool(self.blanked_at or MARKER in f"{self.text}{self.changes}")

    def __post_init__(self) -> None:
        start = end = 0
        for drawer in self.drawers:
            if not start <= drawer.start <= min(end, drawer.end):
                raise ValueError("its drawers are out of order, or leave a gap")
            start, end = drawer.start, max(end, drawer.end)
        if self.drawers and end != len(self.text):
            raise ValueError("its drawers do not end where its text does; without `drawers`, it is cut anew")
        if len({drawer.number for drawer in self.drawers}) < len(self.drawers):
            raise ValueError("two of its drawers have the same number")
        if self.role is None and (self.turns or self.session is not None):
            raise ValueError("it is in a session, so it needs a role")
        if self.role and self.session is None:
            raise ValueError("it has a role, so it needs a session")


class Memory(Item, kw_only=True):
    id: Name
    scope: Literal["session", "user", "global"] = "user"
    wing: Name | None = None
    session: str | None = None
    source: str | None = None
    room: Room
    time: Time
    text: str
    type: MemoryType = "conversation"
    summary: str | None = None
    tags: list[str] = []
    metadata: dict[str, Any] = {}
    salience: Fraction = salience.NEW
    used: Time | None = None
    pinned: bool = False
    archived: bool = False
    origins: list[Uid] = []
    lost_edits: list[Clock] = []
    heeds: dict[Uid, Clock] = {}
    """The `blanked_at` of the messages that it quotes, which it was made after."""
    blanked: bool = False


class Succession(Owned, kw_only=True):
    old: Name
    new: Name
    clock: Clock = 0


class Tunnel(Owned, kw_only=True):
    id: Annotated[str, Meta(pattern=r"\At[1-9][0-9]{0,11}\Z")]
    a: Name
    b: Name
    weight: Fraction
    clock: Clock = 0


class Session(Owned, kw_only=True):
    id: str
    wing: Name
    agent: str | None = None
    title: str | None = None
    started: Time
    ended: Time
    messages: Count
    compacted: Time | None = None
    automatic: bool | None = None
    """False if a person has taken up an automatic session."""
    parent: str | None = None
    machine: Name | None = None
    branches: list[tuple[Time, Name]] = []
    blanked: bool = False
    """Its title was forgotten, wholly or in part."""
    clock: Clock = 0


class Identity(Owned, kw_only=True):
    text: str
    """Empty if it was removed."""
    clock: Clock = 0


class Tombstone(Owned, kw_only=True):
    id: Uid
    kind: Kind = "unsure"
    clock: Clock = 0
    wing: Name | None = None
    session: Uid | None = None
    ends: tuple[Name, Name] | None = None
    """Of a tunnel that was removed, which a later clock may link again."""
    trace: Trace | None = None
    """Of what was blanked in a wing that has become private, whose text is no longer sent."""
    blankings: dict[Clock, Count] = {}
    in_details: bool = False
    """Something was blanked that the trace does not cover. Of a title: the title itself."""
    branches: list[Time] | None = None
    """Of the title of such a session: when the branches began that it has kept."""


class Cutoff(Owned, kw_only=True):
    reason: Literal["erased", "turns", "paused"]
    wing: Name | None = None
    since: Time | None = None
    until: Time


class End(Record):
    pass


Shared = Wing | Message | Memory | Succession | Tunnel | Session | Identity | Tombstone
"""What peers exchange."""
Content = Shared | Cutoff
