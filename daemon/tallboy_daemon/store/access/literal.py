"""Finds a literal text, case kept, also where it spans drawers."""

import re
from collections.abc import Iterator
from itertools import chain

from msgspec import Struct

from tallboy.settings import MIN_OVERLAP
from tallboy_daemon.store.access.evidence import in_wings, phrase
from tallboy_daemon.store.access.filters import FEW, Selection
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.tables import messages

RECENT = 20_000
"""If so many of the newest items do not suffice, all texts are read in the file's order, which is twice as fast."""

_NEWEST = """SELECT i.id, i.message, i.session, instr(t.text, ?) FROM items i CROSS JOIN texts t ON t.id = i.text
             WHERE {where} ORDER BY {time} DESC, i.id DESC"""
_GAP = r"[\x00-/:-@\[-`{-\x7f]"
# Between ASCII separators, so certainly successive tokens of the index.
_WHOLE_WORDS = re.compile(rf"(?<={_GAP})[A-Za-z0-9]+(?:{_GAP}+[A-Za-z0-9]+)*(?={_GAP})")


class Match(Struct):
    item: int
    """The drawer that holds the whole match, else the one where it begins; or a memory."""
    message: int | None
    session: int | None


def find(db: Db, selection: Selection, literal: str) -> Iterator[Match]:
    """One match for each message, document or memory, newest first."""
    done = set()
    found = chain.from_iterable(
        db.execute(_NEWEST.format(where=where.sql, time=time), (literal, *where.params))
        for where, time in _stages(db, selection, _probe(literal))
    )
    for item, message, session, whole in found:
        if message is None:
            if whole:
                yield Match(item, None, session)
        elif message not in done:
            done.add(message)
            if holder := item if whole else _across_drawers(db, selection.where, message, literal):
                yield Match(holder, message, session)


def _stages(db: Db, selection: Selection, probe: str) -> list[tuple[Where, str]]:
    """Conditions for the items that hold the probe, the newer first. A `+` keeps SQLite from using an index."""
    where = selection.where.also("instr(t.text, ?)", probe)
    if phrases := [phrase(words) for words in _WHOLE_WORDS.findall(probe)]:
        match = in_wings(" AND ".join(phrases), selection)
        holding = "SELECT rowid FROM keywords WHERE keywords MATCH ?"
        if len(few := column(db, f"{holding} LIMIT ?", (match, FEW))) < FEW:
            return [(where.also(f"i.id IN {EACH}", array(few)), "i.time")]
        # So common that the newest items soon give enough.
        return [(where.also(f"+i.id IN ({holding})", match), "i.time")]
    edge = one(db, "SELECT time FROM items ORDER BY time DESC LIMIT 1 OFFSET ?", (RECENT,))
    if edge is None or selection.one_wing or selection.narrowed:
        return [(where, "i.time")]
    older = selection.where.also(
        "+i.time < ? AND i.text IN (SELECT id FROM texts WHERE instr(text, ?))", edge, probe
    )
    return [(where.also("i.time >= ?", edge), "i.time"), (older, "+i.time")]


def _probe(literal: str) -> str:
    """The most telling part that is short enough to lie within one drawer."""
    starts = range(0, min(max(len(literal) - MIN_OVERLAP, 0), 2000) + 1, 5)
    windows = (literal[start : start + MIN_OVERLAP] for start in starts)
    return max(windows, key=lambda window: _telling(" ".join(_WHOLE_WORDS.findall(window))))


def _telling(words: str) -> int:
    return sum(len(word) ** 2 for word in set(re.findall("[A-Za-z0-9]+", words)))


def _across_drawers(db: Db, where: Where, message: int, literal: str) -> int | None:
    sql = "SELECT i.id, i.start, t.text FROM items i JOIN texts t ON t.id = i.text WHERE i.message = ? ORDER BY i.start"
    drawers = rows(db, sql, (message,))
    allowed = set(
        column(db, f"SELECT i.id FROM items i WHERE i.message = ? AND {where.sql}", (message, *where.params))
    )
    if holder := next((id for id, _, text in drawers if id in allowed and literal in text), None):
        return int(holder)
    at = messages.joined(drawer[1:] for drawer in drawers).find(literal)
    touched = (id for id, start, text in drawers if start < at + len(literal) and at < start + len(text))
    return next((id for id in touched if id in allowed), None) if at >= 0 else None
