"""Methods that tell what worked before: the fix for an error, and the command for a purpose."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from tallboy.methods.base import Filtered, Query
from tallboy.records import Step

Few = Annotated[int, Meta(ge=1, le=50)]


class Change(Struct, kw_only=True):
    """What an edit changed."""

    step: str
    lines: list[str]
    """The first that it removed or added, each after `-` or `+`."""


class PastFix(Struct, kw_only=True):
    """A failure, and what followed it in its session."""

    session: str
    time: datetime
    failed: Step
    """Its own `failed` is false if a pipe hid the exit status, as in `make | tail`."""
    error: str
    """The line of its output that is like the one asked about."""
    between: list[Step]
    """The edits and commands that did work, in order; not the looking around, nor further tries."""
    omitted: int = 0
    """How many more there were, from the middle."""
    changes: list[Change] = []
    passed: Step | None
    """The command's next run that passed. Null if it was not seen to pass again."""
    passed_with: list[str] = []
    """Arguments of that call which the failed one lacked, such as leave to run outside a sandbox."""
    said: str | None
    """The agent's own account, verbatim, with an empty line between its messages."""


class PastFixes(Struct):
    fixes: list[PastFix]
    framed: str | None = None
    """The block that `framed` asks for; empty when there are none."""


class Fix(Filtered[PastFixes], kw_only=True):
    """Find where an error was met before, and what was done until its command passed. Mended ones come first."""

    method_name = "fix"
    effect = "reads"
    error: Query
    """What the command printed, or the lines of it that say what went wrong."""
    limit: Few = 3
    framed: bool = False
    """Also return them as one bounded block of untrusted history, for a model."""


class KnownCommand(Struct, kw_only=True):
    """A command and its variants, which differ in options, files and the filters of their output."""

    command: str
    """The variant that passed most often. A long message or script in it is `…`."""
    runs: int
    failures: int
    last: datetime
    session: str
    """Of the last run."""
    variants: int
    author: str | None = None
    """The teammate who ran it last; null for oneself."""


class KnownCommands(Struct):
    commands: list[KnownCommand]
    framed: str | None = None
    """The block that `framed` asks for; empty when there are none."""


class How(Filtered[KnownCommands], kw_only=True):
    """Find the commands that were run for a purpose. Those that worked come first."""

    method_name = "how"
    effect = "reads"
    query: Query
    """Such as "run the tests" or "deploy staging"."""
    limit: Few = 5
    framed: bool = False
    """Also return them as one bounded block of untrusted history, for a model."""
