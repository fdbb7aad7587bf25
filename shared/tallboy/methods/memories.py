"""Methods for memories and the layered context."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tallboy.methods.base import FilePath, Method, Name, Paged, Query
from tallboy.records import Item, Page
from tallboy.words import Layer, MemoryType, Room

MemoryText = Annotated[str, Meta(max_length=1_000_000)]
Tags = Annotated[list[Name], Meta(max_length=100)]


class Remember(Method[Item], kw_only=True):
    """Store a memory."""

    method_name = "remember"
    effect = "writes"
    text: MemoryText
    type: MemoryType = "conversation"
    summary: MemoryText | None = None
    tags: Tags = []
    metadata: dict[str, Any] = {}
    """For a `file_change`: `file_path`, `change_type`, `diff_summary`, `lines_added`, `lines_removed`."""
    wing: Name | None = None
    """The default is the wing of `cwd`; with neither, the memory belongs to every wing."""
    room: Room | None = None
    """The default is to classify it."""
    session: Name | None = None
    """The session that it belongs to; needed for scope `session`."""
    scope: Literal["session", "user", "global"] = "user"
    """Who may find it. Only the owner writes `global`."""
    pinned: bool = False
    """Keep it in layer L1, and never let it fade."""
    supersedes: Name | None = None
    """The memory that this one replaces."""
    source: FilePath | None = None
    """The file it was taken from."""


class Update(Method[Item], kw_only=True):
    """Edit or pin a memory, or move any item to another room. What is left out stays as it is."""

    method_name = "update"
    effect = "writes"
    id: Name
    text: MemoryText | None = None
    type: MemoryType | None = None
    summary: MemoryText | None = None
    """An empty string removes it."""
    tags: Tags | None = None
    metadata: dict[str, Any] | None = None
    room: Room | None = None
    pinned: bool | None = None
    session: Name | None = None
    """Needed for a note of scope `session`."""


class ContextLayer(Struct):
    layer: Layer
    text: str
    ids: list[str]


class Reason(Struct, kw_only=True):
    """Why an item was served, or was not."""

    layer: Layer
    served: bool
    why: str
    id: str | None = None
    excerpt: str | None = None
    """How the item begins. It is not framed, so it is for people and not for a model."""


class ContextBlock(Struct, kw_only=True):
    text: str
    """Framed as untrusted history; empty when there is nothing to say."""
    tokens: int
    ids: list[str]
    omitted: int
    """Relevant items that did not fit."""
    layers: list[ContextLayer]
    reasons: list[Reason] = []
    """With `explain`: one for each item served, and one for the best of each layer that was left out."""


class Ran(Struct, kw_only=True, forbid_unknown_fields=True):
    """A command that has just ended."""

    command: Query
    output: Query
    failed: bool = False
    """False also if that is unknown: then its output decides."""


class Context(Method[ContextBlock], kw_only=True):
    """The block of memory to put before a prompt: identity, essential story, memories, drawers."""

    method_name = "context"
    effect = "reads"
    query: Query | None = None
    """The prompt. Without one there are no layers L2 and L3."""
    wing: Name | None = None
    """The default is the wing of `cwd`."""
    session: Name | None = None
    """What this session was already served, or has said itself, is left out."""
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    """The default is the setting `context.max_tokens`."""
    layers: list[Layer] | None = None
    """The default is all four."""
    preview: bool = False
    """Have no side effects."""
    explain: bool = False
    """Also give `reasons`."""
    compacted: bool = False
    """The session's agent has just compacted or cleared its history, so it may be told everything again."""
    transient: bool = False
    """The agent drops the block after each turn, so what the session was served may be served again."""
    loaded: Annotated[list[FilePath], Meta(max_length=100)] = []
    """Files that the agent loads by itself; items taken from them are left out."""
    ran: Ran | None = None
    """Give only the earlier fix of its error, if there is one. An error in `query` gets its fix too."""
    editing: Annotated[list[FilePath], Meta(max_length=10)] = []
    """Give only the decisions and notes that name one of these files."""
    subagent: bool = False
    """Give only the pinned memories."""


class IdentityText(Struct):
    text: str


class Identity(Method[IdentityText], kw_only=True):
    """Read or set layer L0: who the user is, in at most 100 tokens."""

    method_name = "identity"
    effect = "writes"
    text: str | None = None
    """The new identity; an empty string removes it."""

    def only_reads(self) -> bool:
        return self.text is None


class Compact(Method[Item], kw_only=True):
    """Summarise a session into a memory: its goal, corrections and outcome."""

    method_name = "compact"
    effect = "writes"
    session: Name
    delete_turns: bool = False
    """Then erase the session's turns, keeping the summary and promoted memories."""


class FileChange(Struct, kw_only=True):
    path: str
    change_type: str
    lines_added: int
    lines_removed: int
    id: str
    """The drawer or memory that holds the change."""
    session: str | None
    wing: str | None
    time: datetime


class FileChanges(Paged[Page[FileChange]], kw_only=True):
    """Which sessions changed a file, newest first."""

    method_name = "file_changes"
    effect = "reads"
    path: FilePath | None = None
    """A whole path, or its last parts."""
    wing: Name | None = None
    session: Name | None = None
