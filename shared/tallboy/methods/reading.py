"""Methods that find and read what is stored."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tallboy.methods.base import Filtered, FilteredPage, Limit, Method, Name, Paged, Query, Time
from tallboy.records import Hit, Item, Message, Page, Session


class Found(Struct):
    hits: list[Hit]
    degraded: bool
    """True when there was no embedder, so only keywords counted."""
    framed: str | None = None
    """The block that `framed` asks for; empty when there are no items."""
    weak: bool = False
    """There are hits, but none has enough of the query's words or is near it in meaning."""
    note: str | None = None
    """Why a search of the hub was `degraded` although there is an embedder, or could not read the wing."""


class Search(Filtered[Found], kw_only=True):
    """Find items by meaning and keyword.

    To a named wing it adds the user's wingless memories, global items and one tunnel hop.
    """

    method_name = "search"
    effect = "reads"
    query: Query
    """Plain text; nothing in it is syntax."""
    limit: Limit = 10
    """The most hits."""
    exact: bool = False
    """Match `query` as a literal substring, case kept, newest first."""
    group: Literal["session"] | None = None
    """Rank sessions, and return the best hit of each."""
    strict: bool = False
    """Add nothing to a named wing."""
    team: bool = False
    """Search the hub instead, in every wing that the member may read. It filters by wing, kind, role, room and time."""
    now: Time | None = None
    """What "last week" in the query counts from."""
    preview: bool = False
    """Someone is only browsing: leave no audit entry and raise no memory's salience."""
    framed: bool = False
    """Also return the items as one bounded block of untrusted history, for a model."""


class ItemInContext(Item, kw_only=True):
    before: list[Item] = []
    after: list[Item] = []
    framed: str | None = None
    """The block that `framed` asks for; empty when there are no items."""


class Get(Method[ItemInContext], kw_only=True):
    """Read one item. A message's id gives its first drawer."""

    method_name = "get"
    effect = "reads"
    id: Name
    """Or its first eight characters or more, if no other id begins so. A drawer's `.N` may follow them."""
    around: Annotated[int, Meta(ge=0, le=100)] = 0
    """How many neighbouring drawers to add on each side."""
    session: Name | None = None
    """Needed for a note of scope `session`."""
    framed: bool = False
    """Also return the items as one bounded block of untrusted history, for a model."""


class ItemPage(Page[Item]):
    framed: str | None = None
    """The block that `framed` asks for; empty when there are no items."""


class List(FilteredPage[ItemPage], kw_only=True):
    """List items, newest first."""

    method_name = "list"
    effect = "reads"
    framed: bool = False
    """Also return the items as one bounded block of untrusted history, for a model."""


class Sessions(FilteredPage[Page[Session]]):
    """List the sessions that hold an item matching the filters, latest first."""

    method_name = "sessions"
    effect = "reads"


class TranscriptPage(Struct):
    items: list[Message]
    cursor: str | None
    earlier: str | None = None
    """A cursor for the messages before this page; null at the start."""
    latest: str | None = None
    """A cursor for what follows this page, also on the last one: use it to follow a live session."""
    session: str | None = None
    """Its whole id."""


class Transcript(Paged[TranscriptPage], kw_only=True):
    """Read a session's whole messages in order. A fork's includes the history it inherited."""

    method_name = "transcript"
    effect = "reads"
    session: Name
    """Or its first eight characters or more, if no other session's id begins so."""
    at: Name | None = None
    """Start at this message, or at the message of this drawer."""
    tail: bool = False
    """Start with the last page."""
    tools: bool = True
    """False leaves out tool calls and their results."""


class Statistics(Struct, kw_only=True):
    drawers: int
    memories: int
    sessions: int
    tunnels: int
    exact_duplicates: int
    near_duplicates: int
    hit_rate: float = 0
    """The share of duplicates among all drawers offered, also those that were not stored again."""
    bytes: int
    """The size of the whole store; 0 for anyone but the owner."""
    wings: dict[str, int]
    rooms: dict[str, int]
    activity: dict[str, int] = {}
    """Drawers by UTC day, for the latest 30 days that have any."""


class Stats(Method[Statistics], kw_only=True):
    """Count what is stored."""

    method_name = "stats"
    effect = "reads"
    wing: Name | None = None
