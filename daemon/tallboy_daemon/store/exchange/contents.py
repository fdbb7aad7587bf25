"""Decides between two stores' versions of a memory's or document's content."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct

from tallboy_daemon.store.tables.versions import History
from tallboy_daemon.text import aligning, blanking


class Version(Struct):
    content: Any
    history: History


class Settled(Struct):
    content: Any
    is_theirs: bool = False
    """It comes from their edit."""
    rival: Version | None = None
    """An edit that lost to a later one which did not know of it."""
    certain: bool = True
    """False if the content may hold what one side has forgotten."""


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
        return Settled(aligning.meet(ours.content, theirs.content) if erases(ours, theirs) else ours.content)
    loser, winner = sorted((ours, theirs), key=lambda version: version.history.latest)
    content, certain = without_blanked(winner, loser)
    settled = Settled(content, winner is theirs, certain=certain)
    if loser.history.latest and loser.history.latest not in winner.history.edits:
        lost, certain = without_blanked(loser, winner)
        if lost != content:
            blankings = winner.history.blankings | loser.history.blankings
            settled.rival = Version(lost, History(loser.history.edits, blankings))
            settled.certain &= certain
    return settled


def without_blanked(version: Version, other: Version) -> tuple[Any, bool]:
    """Its content without what only the other has blanked, and whether all of that was found."""
    content = version.content
    if content == other.content or not (lengths := other.history.unknown_to(version.history)):
        return content, True
    diverged = bool(other.history.ancestors - version.history.ancestors)
    literals, certain = aligning.forgotten(content, other.content, lengths, diverged=diverged)
    for literal in sorted(literals, key=lambda each: (-len(each), each)):
        content = blanking.without(content, literal)
    return content, certain
