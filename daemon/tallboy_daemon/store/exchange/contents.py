"""Decides between two stores' versions of a memory's or document's content."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct

from tallboy.spans import Span
from tallboy_daemon.store.exchange import records
from tallboy_daemon.store.tables.messages import Change, NewMessage
from tallboy_daemon.store.tables.versions import History
from tallboy_daemon.text import aligning, blanking, tracing
from tallboy_daemon.text.tracing import Trace


class Version(Struct):
    content: Any
    """A text, or a list that begins with one."""
    history: History
    known_trace: Trace | None = None

    @property
    def text(self) -> str:
        text: str = self.content if isinstance(self.content, str) else self.content[0]
        return text

    @property
    def details(self) -> list[Any]:
        return [] if isinstance(self.content, str) else list(self.content[1:])

    @property
    def trace(self) -> Trace:
        return tracing.of(self.text, self.history.latest, self.known_trace)


class Settled(Struct):
    content: Any
    trace: Trace | None
    is_theirs: bool = False
    """It comes from their edit."""
    rival: Version | None = None
    """An edit that lost to a later one which did not know of it."""
    certain: bool = True
    """False if the content may hold what one side has forgotten."""


class CutMessage(Struct):
    """A cleaned record, whose drawers are those of `new`."""

    record: records.Message
    new: NewMessage

    @property
    def changes(self) -> list[Change]:
        return [(c.path, c.change_type, c.lines_added, c.lines_removed) for c in self.record.changes]

    @property
    def is_blanked(self) -> bool:
        return self.record.is_blanked

    @property
    def version(self) -> Version:
        record = self.record
        edits = record.edits or [max(self.new.time * 1000, 1000)]
        known = history(edits, record.blankings, record.text, blanked=record.blanked)
        return Version(record.text, known, record.trace)


def history(
    edits: Iterable[int], blankings: dict[int, int], content: Any, *, blanked: bool, lost: Iterable[int] = ()
) -> History:
    """Format 1 says only that something was blanked. The number of markers tells one time from the next."""
    markers = str(content).count(blanking.MARKER) if blanked and not blankings else 0
    return History(set(edits), {markers: 0} if markers else blankings, set(lost))


def erases(ours: Version, theirs: Version) -> bool:
    """Whether settling may take forgotten text out of this store."""
    same = (
        ours.history.has_same_events(theirs.history)
        and ours.history.blankings
        and ours.content != theirs.content
    )
    return bool(same or theirs.history.unknown_to(ours.history))


def settle(ours: Version, theirs: Version) -> Settled:
    if ours.history.latest == theirs.history.latest:
        kept = meet(ours, theirs) if erases(ours, theirs) else ours
        return Settled(kept.content, kept.known_trace)
    loser, winner = sorted((ours, theirs), key=lambda version: version.history.latest)
    kept, certain = without_blanked(winner, loser)
    settled = Settled(kept.content, kept.known_trace, winner is theirs, certain=certain)
    if loser.history.latest and loser.history.latest not in winner.history.edits:
        lost, certain = without_blanked(loser, winner)
        if lost.content != kept.content:
            blankings = winner.history.blankings | loser.history.blankings
            settled.rival = Version(lost.content, History(loser.history.edits, blankings), lost.known_trace)
            settled.certain &= certain
    return settled


def meet(ours: Version, theirs: Version) -> Version:
    """Of one edit that was blanked in two ways, what both have kept."""
    if ours.trace.first == theirs.trace.first:
        ours, theirs = (
            without_spans(one, other.trace, ())[0] for one, other in ((ours, theirs), (theirs, ours))
        )
    kept = Version(aligning.meet(ours.content, theirs.content), ours.history)
    fitting = [each.known_trace for each in (ours, theirs) if each.known_trace and each.text == kept.text]
    kept.known_trace = min(fitting, key=lambda trace: trace.first, default=None)
    return kept


def without_blanked(version: Version, other: Version) -> tuple[Version, bool]:
    """It without what only the other has blanked, and whether all of that was found."""
    if not (lengths := other.history.unknown_to(version.history)):
        return version, True
    diverged = bool(other.history.ancestors - version.history.ancestors)
    if version.trace.first == other.trace.first:
        before, (version, certain) = version.text, without_spans(version, other.trace, lengths)
        if version.details == other.details or blanking.MARKER not in str(other.details):
            return version, certain
        literals, sure = aligning.forgotten(version.details, other.details, lengths, diverged=diverged)
        certain &= sure or version.text != before
    elif version.content == other.content:
        return version, True
    else:
        literals, certain = aligning.forgotten(version.content, other.content, lengths, diverged=diverged)
    return _without(version, literals), certain


def without_spans(version: Version, other: Trace, lengths: Iterable[int]) -> tuple[Version, bool]:
    """Spans that are as long as a forgotten text are that text, which goes wherever else it stands."""
    text, lengths = version.text, set(lengths)
    spans, whole = tracing.find(text, version.trace, other.forgotten)
    literals = {text[start:end] for start, end in spans if end - start in lengths}
    left = _without(_blanked(version, spans, version.details), literals)
    left.known_trace = tracing.knowing(left.trace, other.forgotten)
    return left, whole


def _without(version: Version, literals: Iterable[str]) -> Version:
    for literal in sorted(literals, key=lambda each: (-len(each), each)):
        spans = blanking.occurrences(version.text, literal)
        version = _blanked(version, spans, blanking.without(version.details, literal))
    return version


def _blanked(version: Version, spans: Sequence[Span], details: list[Any]) -> Version:
    text = blanking.blank(version.text, spans)
    content = text if isinstance(version.content, str) else [text, *details]
    return Version(content, version.history, tracing.blanked(version.trace, spans))
