"""Imports a Dali database, which is only read. Its projects become wings."""

import asyncio
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from tallboy.words import MEMORY_TYPES
from tallboy_daemon.recording.chunking import Chunker, whole
from tallboy_daemon.runtime import times
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.content import epoch_ms
from tallboy_daemon.sources.toolkit.database import Database, Row, Tail, open_database
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads_or
from tallboy_daemon.store.access import archive
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.exchange import imported
from tallboy_daemon.store.tables import memories, sessions, wings
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.text import rooms
from tallboy_daemon.transfer import dali_audit
from tallboy_daemon.transfer.job import Job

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
            await job.store.write(partial(_write, job, offered))
    await dali_audit.read(job, path)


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


def _write(job: Job, offered: list[Offered], db: Db) -> None:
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
