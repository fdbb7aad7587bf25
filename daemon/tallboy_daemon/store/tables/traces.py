"""The trace of each text that was edited or blanked. See text/tracing.py."""

from collections.abc import Iterable, Sequence

import msgspec

from tallboy.spans import Span
from tallboy_daemon.store.engine.sql import EACH, Db, array, one
from tallboy_daemon.store.tables import versions
from tallboy_daemon.store.tables.stamps import Subject
from tallboy_daemon.text import tracing
from tallboy_daemon.text.tracing import Trace

_DECODER = msgspec.json.Decoder(Trace)


def stored(db: Db, subject: Subject, ids: Iterable[int]) -> dict[int, Trace]:
    found = db.execute(f"SELECT {subject}, trace FROM traces WHERE {subject} IN {EACH}", (array(ids),))
    return {id: _DECODER.decode(trace) for id, trace in found}


def of(db: Db, subject: Subject, id: int, text: str) -> Trace:
    return tracing.of(text, versions.of(db, subject, id).latest, stored(db, subject, [id]).get(id))


def put(db: Db, subject: Subject, id: int, trace: Trace | None) -> None:
    """One that has only just begun needs no row."""
    db.execute(f"DELETE FROM traces WHERE {subject} = ?", (id,))
    if (
        trace
        and max(len(trace.runs), len(trace.forgotten)) <= tracing.MOST_RUNS
        and trace != tracing.begun(sum(run.length for run in trace.runs), trace.latest)
        and one(db, f"SELECT 1 FROM {subject}s WHERE id = ?", (id,))
    ):
        db.execute(f"INSERT INTO traces ({subject}, trace) VALUES (?, ?)", (id, msgspec.json.encode(trace)))


def note_edit(db: Db, memory: int, old: str, new: str) -> None:
    """In place of `versions.note_edit`."""
    trace = of(db, "item", memory, old)
    versions.note_edit(db, "item", memory)
    put(db, "item", memory, tracing.edited(trace, old, new, versions.of(db, "item", memory).latest))


def note_blanking(db: Db, subject: Subject, id: int, text: str, spans: Sequence[Span]) -> Trace:
    put(db, subject, id, trace := tracing.blanked(of(db, subject, id, text), spans))
    return trace
