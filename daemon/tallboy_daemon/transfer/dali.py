"""Imports a Dali database with its audit log, and only reads it. Its projects become wings."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from tallboy.words import MEMORY_TYPES
from tallboy_daemon.privacy.audit_log import shortened
from tallboy_daemon.recording.chunking import Chunker, whole
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import PAGE_ROWS, Database, Row, Tail, open_database
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads_or
from tallboy_daemon.store.access import archive, audit
from tallboy_daemon.store.access.audit import NewEntry
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, get_meta, set_meta
from tallboy_daemon.store.exchange import imported
from tallboy_daemon.store.tables import memories, sessions, wings
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.text import rooms
from tallboy_daemon.transfer.job import Job

_AUDIT = ("timestamp", "action_type", "tool_name", "input", "output", "session_id", "duration_ms")
_METHODS = {
    "store_memory": "remember",
    "search_memory": "search",
    "archive_memory": "archive",
    "permanent_delete": "forget",
}
"""Dali's other actions are all lists."""


async def _read_audit_log(job: Job, path: str) -> None:
    """It holds every argument whole; of those, only a shortened query is kept.

    The store notes the last entry that it took from each database, which it knows by its first.
    """
    if not (first := await asyncio.to_thread(_rows_after, Path(path), 0, 1)):
        return
    mark = f"dali_audit:{keys.uid(job.visibility.user, 'dali', str(first[0]['timestamp']))}"
    after = await job.store.read(lambda db: get_meta(db, mark)) or 0
    while rows := await asyncio.to_thread(_rows_after, Path(path), after, PAGE_ROWS):
        entries = await asyncio.to_thread(dict, _entries(job.reader.chunker, job.visibility.user, rows))
        await job.store.write(partial(_write_entries, job, mark, entries))
        after = rows[-1]["number"]


def _rows_after(path: Path, after: int, most: int) -> list[Row]:
    with open_database(path) as database:
        if not database.columns("audit_log"):
            return []
        sql = f"SELECT rowid AS number, {database.select('audit_log', *_AUDIT)} FROM audit_log"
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


def _write_entries(job: Job, mark: str, entries: dict[int, NewEntry], db: Db) -> None:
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


_MEMORY = ("id", "type", "content", "summary", "session_id", "project", "tags", "metadata", "created_at")
_CHANGE = ("file_path", "change_type", "diff_summary", "lines_added", "lines_removed")


class Offered(Struct):
    memory: NewMemory
    session: str | None
    project: str | None
    archived: bool


async def read(job: Job, path: str) -> None:
    pages = _pages(Path(path))
    while rows := await asyncio.to_thread(next, pages, None):
        # The MCP server imports at every start, so what is here already must cost little.
        if rows := await job.store.read(partial(_unknown, job.visibility.user, rows)):
            offered = await asyncio.to_thread(_cleaned, job, rows)
            await job.store.write(partial(_write_memories, job, offered))
    await _read_audit_log(job, path)


def _pages(path: Path) -> Iterator[list[Row]]:
    with open_database(path) as database:
        if not database.columns("memories").issuperset(_MEMORY):
            raise Unreadable("it is not a Dali database: it has no table of memories")
        for rows in Tail(database, "memories", ("id",), None).pages(*_MEMORY, "archived"):
            yield [row | {"id": str(row["id"]), "change": _change(database, row)} for row in rows]


def _change(database: Database, memory: Row) -> dict[str, Any]:
    if memory["type"] != "file_change":
        return {}
    changes = database.find("file_changes", "memory_id", memory["id"], *_CHANGE)
    return {name: change[name] for change in changes[:1] for name in _CHANGE}


def _unknown(user: str, rows: list[Row], db: Db) -> list[Row]:
    matches = [imported.memory(db, user, row["id"]) for row in rows]
    return [row for row, known in zip(rows, matches, strict=True) if not (known.item or known.tombstoned)]


def _cleaned(job: Job, rows: list[Row]) -> list[Offered]:
    offered = []
    for row in rows:
        try:
            memory = _memory(job.reader.chunker, row)
        except BAD_RECORD:
            job.tally.unparsed += 1
            continue
        offered.append(
            Offered(memory, _name(row["session_id"]), _name(row["project"]), bool(row["archived"]))
        )
    return offered


def _name(value: object) -> str | None:
    return str(value) if value and str(value).strip() else None


def _memory(chunker: Chunker, row: Row) -> NewMemory:
    text = chunker.clean(row["content"])
    tags = loads_or(row["tags"], list[Any]())
    if change := row["change"]:
        change |= {name: round(change[name] or 0) for name in ("lines_added", "lines_removed")}
    return NewMemory(
        chunk=whole(text, rooms.classify(text, None)),
        type=row["type"] if row["type"] in MEMORY_TYPES else "conversation",
        summary=chunker.clean(row["summary"]) if row["summary"] else None,
        tags=list(dict.fromkeys(chunker.clean(str(tag)) for tag in tags if tag)),
        metadata=chunker.clean_json(loads_or(row["metadata"], {}) | change),
        uid=row["id"],
        time=times.clamp(epoch_ms(row["created_at"]) or 0),
    )


def _write_memories(job: Job, offered: list[Offered], db: Db) -> None:
    user, tally = job.visibility.user, job.tally
    for each in offered:
        match, wing = imported.memory(db, user, each.memory.uid), job.wing or each.project
        if match.item or match.tombstoned or not imported.is_visible(db, job.visibility, tally, user, wing):
            continue
        spans = imported.erased_spans(db, user, (wing, each.project))
        if any(span.covers(each.memory.time) for span in spans):
            tally.flushed += 1
            continue
        each.memory.uid = match.uid
        at = Placement(
            user=user,
            scope="user",
            wing=wings.ensure(db, user, wing) if wing else None,
            session=sessions.ensure(db, user, each.session) if each.session else None,
        )
        item = memories.add(db, at, each.memory)
        archive.set_archived(db, [item], archived=each.archived)
        tally.memories += 1
        if each.session:
            tally.sessions.add((user, each.session))
