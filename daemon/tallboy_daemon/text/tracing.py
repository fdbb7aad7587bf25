"""Follows a text's letters through edits and blankings, so that one version can lose just what another forgot.

Each letter has a place: the edit that wrote it, and where it stood then. A trace holds only such numbers.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from tallboy.spans import Span, merged
from tallboy_daemon.text import aligning, blanking
from tallboy_daemon.text.blanking import MARKER

MOST_RUNS = 500
"""A trace with more is not kept, since comparing two takes the square of that."""

Number = Annotated[int, Meta(ge=0, le=1 << 62)]


class Run(NamedTuple):
    """Letters that one edit wrote side by side. A marker's have the edit 0."""

    edit: Number
    start: Number
    length: Number


Runs = Annotated[list[Run], Meta(max_length=MOST_RUNS)]


class Trace(Struct, array_like=True):
    first: Number
    """The version that it began with. Two traces can be compared only if that is the same."""
    latest: Number
    """The edit whose text it describes."""
    runs: Runs
    forgotten: Runs = []

    def __post_init__(self) -> None:
        if any(run.start + run.length > 1 << 40 for run in (*self.runs, *self.forgotten)):
            raise ValueError("its trace reaches beyond any text")


def of(text: str, latest: int, known: Trace | None) -> Trace:
    """It begins anew if the text has changed untraced, as by growth or redaction."""
    if known and known.latest == latest and sum(run.length for run in known.runs) == len(text):
        return known
    return begun(len(text), latest)


def begun(length: int, latest: int) -> Trace:
    first = (latest + length + 1) % (1 << 62)
    return Trace(first, latest, [Run(first, 0, length)])


def edited(trace: Trace, old: str, new: str, edit: int) -> Trace:
    runs, at, written = list[Run](), 0, 0
    for number, (start, end, instead) in enumerate(aligning.changes(old, new)):
        if number > MOST_RUNS:
            return begun(len(new), edit)
        written += start - at
        runs += [*_between(trace.runs, at, start), *([Run(edit, written, len(instead))] if instead else [])]
        at, written = end, written + len(instead)
    return Trace(trace.first, edit, [*runs, *_between(trace.runs, at, len(old))], trace.forgotten)


def blanked(trace: Trace, spans: Sequence[Span]) -> Trace:
    if len(spans) > MOST_RUNS:
        return Trace(trace.first, trace.latest, [])
    runs, gone, at = list[Run](), list[Run](), 0
    for start, end in spans:
        runs += [*_between(trace.runs, at, start), Run(0, 0, len(MARKER))]
        gone += _between(trace.runs, start, end)
        at = end
    runs += _between(trace.runs, at, sum(run.length for run in trace.runs))
    return knowing(Trace(trace.first, trace.latest, runs, trace.forgotten), gone)


def knowing(trace: Trace, forgotten: Sequence[Run]) -> Trace:
    gone = sorted({run for run in (*trace.forgotten, *forgotten) if run.edit})
    return Trace(trace.first, trace.latest, trace.runs, gone)


def find(text: str, trace: Trace, forgotten: Sequence[Run]) -> tuple[list[Span], bool]:
    """Where the text has those letters, and whether none is missing that it had not forgotten itself."""
    spans, whole = list[Span](), True
    for run in forgotten:
        found = list(_overlaps(trace.runs, run))
        if sum(end - start for start, end in [*found, *_overlaps(trace.forgotten, run)]) < run.length:
            whole = False  # An edit took the rest. A few letters may be the same by chance.
            found = [span for span in found if len(text[slice(*span)].strip()) >= blanking.SHORTEST_QUOTE]
        spans += found
    return merged(spans), whole


def _between(runs: Sequence[Run], start: int, end: int) -> Iterator[Run]:
    at = 0
    for run in runs:
        if (first := max(start, at)) < (last := min(end, at + run.length)):
            yield Run(run.edit, run.start + first - at, last - first)
        at += run.length


def _overlaps(runs: Sequence[Run], other: Run) -> Iterator[Span]:
    at = 0
    for run in runs:
        first, last = max(run.start, other.start), min(run.start + run.length, other.start + other.length)
        if run.edit == other.edit != 0 and first < last:
            yield at + first - run.start, at + last - run.start
        at += run.length
