"""The records that several methods return. A result that one method owns is declared beside it."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from tallboy.words import Kind, MemoryType, Role, Room, Scope, StepKind

T = TypeVar("T")
EventType = Literal["recorded", "embedded", "served", "changed", "erased", "activity"]


class Page(Struct, Generic[T]):
    """Part of a list. Pass `cursor` back for the next part; it is null on the last."""

    items: list[T]
    cursor: str | None


class Item(Struct, kw_only=True):
    """A drawer or a memory. The fields from `type` on are a memory's, and null for a drawer."""

    id: str
    kind: Kind
    text: str
    wing: str | None
    """The project; null for a memory that belongs to every wing."""
    room: Room
    """The sector, assigned automatically."""
    scope: Scope
    """`turns` is raw history; a memory is for one `session`, its `user`, or `global` for every user."""
    role: Role | None
    agent: str | None
    session: str | None
    source: str | None
    """The file or document that it was read from."""
    time: datetime
    message: str | None = None
    """The message or document that a drawer was cut from."""
    starts_inside: bool = False
    """Its message began before this drawer, which may so begin in the middle of a word."""
    ends_inside: bool = False
    """Its message goes on after this drawer."""
    archived: bool = False
    author: str | None = None
    """The teammate that it came from, through the hub; null for one's own."""
    twins: list[str] = []
    """Near-duplicates that share this item's result slot."""
    type: MemoryType | None = None
    summary: str | None = None
    tags: list[str] | None = None
    metadata: dict[str, Any] | None = None
    salience: float | None = None
    """Rises with use and fades with time."""
    pinned: bool | None = None
    superseded_by: str | None = None
    """The memory that replaced this one."""


class Hit(Item, kw_only=True):
    """An item that a search found."""

    score: float
    """From 0 to 1."""
    similarity: float | None = None
    """The cosine to the query, where both have a vector."""
    via: str | None = None
    """The tunnel that brought it from another wing."""


class Message(Struct, kw_only=True):
    """One turn or tool step, whole."""

    id: str
    role: Role
    text: str
    time: datetime
    subagent: bool = False
    folded: int = 0
    """How many tool calls and results were left out just before it."""


class Session(Struct, kw_only=True):
    """One conversation with an agent."""

    id: str
    agent: str | None
    wing: str
    title: str | None
    started: datetime
    ended: datetime
    messages: int
    automatic: bool = False
    """No person spoke in it: it is a reviewer's, a subagent's, an observer's or a copy."""
    parent: str | None = None
    """The session that it serves or copies."""
    branch: str | None = None
    """The git branch that it was last on."""
    machine: str | None = None
    """Where it was recorded."""


class Step(Struct, kw_only=True):
    """One tool call with its result. What its log does not say is null."""

    id: str
    session: str
    wing: str
    agent: str | None
    time: datetime
    tool: str
    kind: StepKind
    command: str | None
    exit_code: int | None
    failed: bool | None
    """It ran and failed. Null while nothing says how it ended."""
    stopped: bool = False
    """It was refused or interrupted, and so did not fail."""
    paths: list[str]
    """The files that it read, or asked to change."""
    commits: list[str] = []
    """The hashes of those that it made."""
    call: str
    """The id of the call's message, for `get`."""
    result: str | None
    author: str | None = None
    """The teammate that it came from, through the hub; null for one's own."""


class Tunnel(Struct, kw_only=True):
    """A two-way link between the items `a` and `b`."""

    id: str
    a: str
    b: str
    weight: float
    cross_wing: bool
    a_wing: str | None = None
    b_wing: str | None = None


class Receipt(Struct, kw_only=True):
    """What an erasure erased or rewrote, or with `dry_run` would."""

    messages: int
    drawers: int
    memories: int
    tunnels: int
    dry_run: bool
    also_in: list[str]
    """Other sessions that said the same independently, and keep it."""
    remaining: list[str]
    """Paths of copies that are not ours to erase: the agents' logs, backups. Also the hub, if it had any."""
    forks: list[str] = []
    """Other sessions that inherited these messages, and lose them too."""
    others: int = 0
    """Titles, audit queries and the identity, where the selector itself matched them."""
    other_spellings: int = 0
    """Messages, memories and other places that keep the `text` in another spelling. `any_spelling` erases those."""
    waiting: list[str] = []
    """The peers, and `hub`, that have not yet confirmed the erasure; in a dry run, all that would have to."""
    unsearched: list[str] = []
    """The peers that could not be handed the `text`. What only they hold keeps it, until the forget is repeated."""


class Event(Struct, kw_only=True):
    """Something happened. Never carries text."""

    type: EventType
    time: datetime
    user: str
    wing: str | None
    ids: list[str]
    """The items concerned; of a large batch, the last 100."""
    session: str | None = None
