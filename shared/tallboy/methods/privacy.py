"""Methods that hide, erase and account for what is stored."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from tallboy.methods.base import Changed, FilePath, Ids, Method, Name, Paged, Time
from tallboy.records import Page, Receipt
from tallboy.words import Scope


class Archive(Method[Changed], kw_only=True):
    """Hide items from search, lists and context."""

    method_name = "archive"
    effect = "writes"
    ids: Ids
    session: Name | None = None
    """Needed for a note of scope `session`."""


class Restore(Method[Changed], kw_only=True):
    """Bring archived items back."""

    method_name = "restore"
    effect = "writes"
    ids: Ids
    session: Name | None = None
    """Needed for a note of scope `session`."""


class Forget(Method[Receipt], kw_only=True):
    """Erase for good what exactly one of `ids`, `session`, `agent`, `source`, `text` and `before` selects."""

    method_name = "forget"
    effect = "writes"
    ids: Ids | None = None
    """Drawers, memories or whole messages."""
    session: Name | None = None
    agent: Name | None = None
    """Every session with this agent."""
    source: FilePath | None = None
    text: Annotated[str, Meta(min_length=1, max_length=100_000)] | None = None
    """Every occurrence becomes `[forgotten]`."""
    any_spelling: bool = False
    """With `text`: also in another letter case or Unicode form, with other accents or spacing, escaped or coloured."""
    before: Time | None = None
    wing: Name | None = None
    """Only within this wing."""
    dry_run: bool = False


class Flush(Method[Receipt], kw_only=True):
    """Erase for good one wing, one scope, or everything of the user."""

    method_name = "flush"
    effect = "writes"
    wing: Name | None = None
    scope: Scope | None = None
    all: bool = False
    dry_run: bool = False


class Paused(Struct):
    paused: bool


class Pause(Method[Paused], kw_only=True):
    """Stop recording. What is said until `resume` is never recorded."""

    method_name = "pause"
    effect = "writes"
    agent: Name | None = None
    """Only this agent's conversations. For the owner only."""


class Resume(Method[Paused], kw_only=True):
    """Record again."""

    method_name = "resume"
    effect = "writes"
    agent: Name | None = None
    """Only this agent's conversations. For the owner only."""


class AuditEntry(Struct, kw_only=True):
    id: str
    time: datetime
    method: str
    client: str | None
    user: str
    wing: str | None
    session: str | None
    query: str | None
    ids: list[str]
    duration_ms: float
    error: str | None


class Audit(Paged[Page[AuditEntry]], kw_only=True):
    """List past calls, newest first."""

    method_name = "audit"
    effect = "reads"
    method: Name | None = None
    """Only calls of this method."""
    session: Name | None = None
    since: Time | None = None
    until: Time | None = None


class User(Struct):
    name: str
    drawers: int
    memories: int


class Users(Paged[Page[User]]):
    """List the users. For the owner only."""

    method_name = "users"
    effect = "reads"
