"""Erasing a literal text, wherever it stands. It scans the texts and trusts no index."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from tallboy.settings import MIN_OVERLAP
from tallboy_daemon.store import audit, memories, texts
from tallboy_daemon.store.erasure import blanking, plans, rewriting
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.items import Piece
from tallboy_daemon.store.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.visibility import Visibility

_FIELDS = """SELECT i.id, t.text, m.summary, m.tags, m.metadata
             FROM memories m CROSS JOIN items i ON i.id = m.item JOIN texts t ON t.id = i.text"""


def plan(db: Db, seen: Visibility, literal: str, wing: str | None, size: int) -> Plan:
    made = Plan(seen=seen, literal=literal)
    within = seen.own_wing(db, wing) if wing else None
    for message, its_wing, in_path in _suspects(db, plans.erasable(db, seen, None), literal):
        text, windows = rewriting.layout(db, message)
        if not (spans := blanking.occurrences(text, literal)) and not in_path:
            continue
        if wing is None or its_wing == within:
            made.rewrites[message] = rewriting.work_out(text, windows, spans, size)
        else:
            made.also_in.update(column(db, "SELECT session FROM turns WHERE message = ?", (message,)))
    where = plans.erasable(db, seen, wing)
    for item, *stored in db.execute(f"{_FIELDS} WHERE {where.sql}", where.params):
        if (fields := _decoded(stored)) != blanking.without(fields, literal):
            made.edited.add(item)
    made.titles = dict(_titles(db, made, plans.own_sessions(db, seen, wing), literal))
    identity = one(db, "SELECT text FROM identities WHERE user = ?", (seen.user,))
    if wing is None and (blanked := blanking.without(identity, literal)) != identity:
        made.identity = blanked
    folded = " ".join(literal.lower().split())
    made.queries = {
        entry
        for entry, query in audit.queries(db, seen)
        if folded in query.lower() or (query.endswith("…") and blanking.breaks_off_in(query.lower(), folded))
    }
    return plans.with_derived(db, made)


def apply(db: Db, made: Plan, literal: str) -> None:
    """Blank it in memories and in the paths of file changes."""
    for item in made.edited:
        stored = one(db, f"{_FIELDS} WHERE i.id = ?", (item,))[1:]
        text, summary, tags, metadata = blanking.without(_decoded(stored), literal)
        type, room = one(db, "SELECT type, room FROM memories JOIN items ON id = item WHERE id = ?", (item,))
        piece = Piece(text, texts.fnv1a(text), "", room)
        memories.edit(
            db, item, piece, type=type, summary=summary, tags=list(dict.fromkeys(tags)), metadata=metadata
        )
    changes = rows(db, f"SELECT id, path FROM file_changes WHERE message IN {EACH}", (array(made.rewrites),))
    db.executemany(
        "UPDATE file_changes SET path = ? WHERE id = ?",
        [(blanking.without(path, literal), id) for id, path in changes],
    )


def _decoded(stored: Sequence[Any]) -> list[Any]:
    text, summary, tags, metadata = stored
    return [text, summary, msgspec.json.decode(tags), msgspec.json.decode(metadata)]


def _suspects(db: Db, where: Where, literal: str) -> list[tuple[int, int, bool]]:
    """Each message that may hold it, with its wing, and whether the path of one of its file changes does."""
    sql = f"""SELECT i.message, i.wing, max(in_path) FROM (
                  SELECT i.id, 0 AS in_path FROM texts t CROSS JOIN items i ON i.text = t.id WHERE instr(t.text, ?)
                  UNION ALL
                  SELECT i.id, 1 FROM file_changes c CROSS JOIN items i USING (message) WHERE instr(c.path, ?)
              ) CROSS JOIN items i USING (id) WHERE +i.message IS NOT NULL AND {where.sql} GROUP BY i.message"""
    return rows(db, sql, (literal[:MIN_OVERLAP], literal, *where.params))


def _titles(db: Db, made: Plan, where: Where, literal: str) -> Iterator[tuple[int, str | None]]:
    """A title is made from its session, so it may also quote only a part. Then it goes altogether."""
    touched = set(column(db, f"SELECT session FROM turns WHERE message IN {EACH}", (array(made.rewrites),)))
    said = set(blanking.words(literal))
    sql = (
        f"SELECT s.id, s.title FROM sessions s WHERE s.title IS NOT NULL AND ({where.sql} OR s.id IN {EACH})"
    )
    for session, title in db.execute(sql, (*where.params, array(touched))):
        if (blanked := blanking.without(title, literal)) != title:
            yield session, blanked
        elif session in touched and (
            said.intersection(blanking.words(title)) or blanking.breaks_off_in(title, literal)
        ):
            yield session, None
