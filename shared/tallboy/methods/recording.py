"""Methods that bring text in, and report on the recorder."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tallboy.methods.base import FilePath, Method, Name, Time
from tallboy.words import Role, Room

SourceState = Literal["backfilling", "watching", "missing", "failing"]


class EmbedderStatus(Struct, kw_only=True):
    provider: str
    model: str | None
    state: Literal["off", "loading", "downloading", "ready", "unavailable"]
    detail: str | None = None
    """Why it is unavailable."""
    progress: float | None = None
    """The share of the model downloaded so far."""


class SourceStatus(Struct, kw_only=True):
    agent: str
    root: str
    state: SourceState
    files: int
    messages: int
    unparsed: int
    """Records that are malformed or of an unknown type."""
    noise: int = 0
    """Records skipped as the harness's own."""
    bytes: int = 0
    """The size of the files read."""
    pending: int = 0
    """Files waiting to be read."""
    problems: list[str] = []
    """Each names a file and what is wrong with it."""
    named: bool = False
    """The folder is in the user's settings."""


class Running(Struct):
    method: str
    progress: float
    """The share of the work that is done."""


class DaemonStatus(Struct, kw_only=True):
    version: str
    pid: int
    owner: str
    embedder: EmbedderStatus
    pending_embeddings: int
    sources: list[SourceStatus]
    paused: bool = False
    paused_agents: list[str] = []
    problems: list[str] = []
    """Background tasks that failed and are being retried."""
    running: list[Running] = []
    """The user's slow calls that are under way."""
    hub_error: str | None = None
    """Why the latest exchange with the hub failed. For the owner only."""


class Status(Method[DaemonStatus], kw_only=True):
    """How the daemon, its embedder and each source are doing."""

    method_name = "status"
    effect = "reads"
    audited = "never"
    absent: bool = False
    """List the folders in which logs were looked for in vain, too."""


class Synced(Struct):
    pending_embeddings: int


class Sync(Method[Synced], kw_only=True):
    """Wait until every complete record now on disk is searchable."""

    method_name = "sync"
    effect = "reads"
    embeddings: bool = False
    """Wait for the vectors too."""


class NewMessage(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    role: Role
    text: str
    time: Time | None = None
    id: Name | None = None


class Recorded(Struct):
    recorded: int
    skipped: int


class Record(Method[Recorded], kw_only=True):
    """Append messages to a session. One whose `id` the session has seen before is skipped."""

    method_name = "record"
    effect = "writes"
    session: Name
    messages: list[NewMessage]
    wing: Name | None = None
    """For a new session. The default is the wing of `cwd`, else `default`."""
    agent: Name | None = None


class Chunked(Struct, kw_only=True):
    created: int
    exact_duplicates: int
    near_duplicates: int | None
    wing: str
    room: Room
    source: str | None
    ids: list[str]
    removed: int = 0
    """Drawers of an earlier version of the same source that this one replaced."""


class Chunk(Method[Chunked], kw_only=True):
    """Store a text or a file as verbatim drawers, replacing an earlier version of the same source."""

    method_name = "chunk"
    effect = "writes"
    text: Annotated[str, Meta(min_length=1)] | None = None
    path: FilePath | None = None
    wing: Name | None = None
    """The default is the wing of `cwd`, else `default`."""
    room: Room | None = None
    """The default is to classify each drawer."""
    source: FilePath | None = None
    """The document's name. The default is `path`."""


class Subscribed(Struct):
    subscribed: bool


class Subscribe(Method[Subscribed], kw_only=True):
    """Receive `event` notifications on this connection as things are recorded, served or erased."""

    method_name = "subscribe"
    effect = "reads"
    audited = "never"
    activity: bool = False
    """Also an empty `activity` event for each audited call and each log read, to keep a display current."""
