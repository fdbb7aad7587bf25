"""Methods that look back on work: who changed a file, how a session stands, and what a week brought."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from tallboy.methods.base import FilePath, Filtered, Method, Name, Time


class Origin(Struct, kw_only=True):
    """A session behind a file or a commit."""

    session: str
    agent: str | None
    wing: str
    time: datetime
    """Of its last change to the file, or of the commit."""
    branch: str | None
    request: str | None
    """The prompt that led to the change, or to most of its changes to the file; up to 2,000 characters."""
    request_id: str | None
    commits: list[str]
    """The commit asked for; for a file, the first that the session made after each change."""
    author: str | None = None
    """The teammate whose session it is; null for one's own."""


class Blamed(Struct):
    sessions: list[Origin]
    framed: str | None = None


class Blame(Filtered[Blamed], kw_only=True):
    """Find the sessions that changed a file or made a commit, newest first."""

    method_name = "blame"
    effect = "reads"
    path: FilePath | None = None
    """A whole path also names the file in its project's other checkouts. A relative one matches the end of any."""
    commit: Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{7,64}$")] | None = None
    """In place of `path`: a hash, or its first seven digits or more."""
    text: Annotated[str, Meta(max_length=10_000)] | None = None
    """A line of the file. Only the edits that wrote it count."""
    limit: Annotated[int, Meta(ge=1, le=200)] = 20
    framed: bool = False
    """Also give the result as one block for a model."""


class HandoffText(Struct, kw_only=True):
    text: str
    """Framed as untrusted history."""
    tokens: int
    ids: list[str]
    """The messages that it quotes."""
    session: str
    reopen: str | None
    """The command that reopens the session in its own agent."""


class Handoff(Method[HandoffText], kw_only=True):
    """Get what another agent needs to carry a session on, in verbatim extracts."""

    method_name = "handoff"
    effect = "reads"
    session: Name | None = None
    """Or its first eight characters or more. The default is the wing's latest in which something was asked."""
    wing: Name | None = None
    """The default is the wing of `cwd`; with neither, any."""
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] = 600
    from_new_session: bool = False
    """Pass over a session that is going on and has changed nothing yet, since it is the caller's own."""


class WingFigures(Struct, kw_only=True):
    wing: str
    sessions: int
    files: int
    """Changed."""
    commits: int
    commands: int
    failures: int
    """Of commands that do more than look around."""
    failing: int
    """Commands that failed, and did not pass again within the period."""


class DigestText(Struct, kw_only=True):
    text: str
    """Markdown, for people."""
    since: datetime
    until: datetime
    wings: list[WingFigures]
    """The busiest first."""


class Digest(Method[DigestText], kw_only=True):
    """Sum up a period by project: what was asked, committed and left failing, and the errors that came back."""

    method_name = "digest"
    effect = "reads"
    since: Time | None = None
    """The default is a week before `until`."""
    until: Time | None = None
    """Inclusive. The default is now."""
    wing: Name | None = None
