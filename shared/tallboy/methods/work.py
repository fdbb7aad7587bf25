"""Methods that list what agents did: their steps, and the secrets that passed through them."""

from datetime import datetime

from msgspec import Struct

from tallboy.methods.base import FilePath, FilteredPage
from tallboy.records import Page, Step
from tallboy.words import StepKind


class Steps(FilteredPage[Page[Step]], kw_only=True):
    """List tool calls with their results, newest first."""

    method_name = "steps"
    effect = "reads"
    step_kind: StepKind | None = None
    failed: bool | None = None
    """Only those that failed, or only the others."""
    command: FilePath | None = None
    """Only commands with this substring, case kept."""
    path: FilePath | None = None
    """Only steps with a file whose path ends so."""


class Leak(Struct, kw_only=True):
    """Secrets of one kind that were redacted from one session's log."""

    kind: str
    session: str
    agent: str | None
    wing: str
    source: str | None
    """The log, which still holds them."""
    time: datetime
    """Of the latest."""
    count: int


class Leaks(FilteredPage[Page[Leak]]):
    """List where secrets were redacted from conversations, latest first. Their values are never stored."""

    method_name = "leaks"
    effect = "reads"
