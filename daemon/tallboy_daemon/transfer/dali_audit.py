"""Takes over Dali's audit log. It holds every argument whole; of those, only a shortened query is kept."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from tallboy_daemon.privacy.audit_log import shortened
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import PAGE_ROWS, Row, open_database
from tallboy_daemon.sources.toolkit.decoding import loads_or
from tallboy_daemon.store.access import audit
from tallboy_daemon.store.access.audit import NewEntry
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, get_meta, set_meta
from tallboy_daemon.store.exchange import imported
from tallboy_daemon.store.tables import wings
from tallboy_daemon.transfer.job import Job

_COLUMNS = ("timestamp", "action_type", "tool_name", "input", "output", "session_id", "duration_ms")
_METHODS = {
    "store_memory": "remember",
    "search_memory": "search",
    "archive_memory": "archive",
    "permanent_delete": "forget",
}
"""Dali's other actions are all lists."""


async def read(job: Job, path: str) -> None:
    """The store notes the last entry that it took from each database, which it knows by its first."""
    if not (first := await asyncio.to_thread(_rows_after, Path(path), 0, 1)):
        return
    mark = f"dali_audit:{keys.uid(job.visibility.user, 'dali', str(first[0]['timestamp']))}"
    after = await job.store.read(lambda db: get_meta(db, mark)) or 0
    while rows := await asyncio.to_thread(_rows_after, Path(path), after, PAGE_ROWS):
        entries = await asyncio.to_thread(dict, _entries(job.reader.chunker, job.visibility.user, rows))
        await job.store.write(partial(_write, job, mark, entries))
        after = rows[-1]["number"]


def _rows_after(path: Path, after: int, most: int) -> list[Row]:
    with open_database(path) as database:
        if not database.columns("audit_log"):
            return []
        sql = f"SELECT rowid AS number, {database.select('audit_log', *_COLUMNS)} FROM audit_log"
        return database.rows(
            f"{sql} WHERE rowid > ? ORDER BY rowid LIMIT ?", after, most, limit_bytes=1 << 20
        )


def _entries(chunker: Chunker, user: str, rows: list[Row]) -> Iterator[tuple[int, NewEntry]]:
    for row in rows:
        action = str(row["action_type"])
        given, result = (loads_or(row[name], dict[str, object]()) for name in ("input", "output"))
        said = {name: value for name, value in (given | result).items() if isinstance(value, str) and value}
        session = row["session_id"] or said.get("session_id")
        entry = NewEntry(
            time=times.clamp(epoch_ms(row["timestamp"]) or 0),
            method=_METHODS.get(action.removesuffix("_error"), "list"),
            client=f"mcp:{row['tool_name'] or action}",  # As our own server names its tools' calls.
            user=user,
            wing=said.get("project"),
            session=str(session) if session else None,
            query=shortened(chunker, said.get("query")),
            ids=[said["id"]] if "id" in said else [],
            duration_ms=row["duration_ms"] if isinstance(row["duration_ms"], int | float) else 0,
            error="failed" if action.endswith("_error") else None,
        )
        yield row["number"], entry


def _write(job: Job, mark: str, entries: dict[int, NewEntry], db: Db) -> None:
    taken, new = get_meta(db, mark) or 0, []
    for number, entry in entries.items():
        spans = imported.erased_spans(db, entry.user, (entry.wing, job.wing))
        if number > taken and not any(span.covers(entry.time) for span in spans):
            entry.wing = job.wing or entry.wing
            named = wings.named(db, entry.user, entry.wing) if entry.wing else None
            entry.wings = set(filter(None, [named, *audit.wings_of(db, entry.ids)]))
            new.append(entry)
    audit.add(db, new, job.settings.audit.max_entries)
    set_meta(db, mark, max(taken, *entries))
