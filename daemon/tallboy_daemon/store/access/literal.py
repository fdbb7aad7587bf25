"""What an exact search asks of the store. It keeps case, and finds a text also where it spans drawers."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
from msgspec import Struct

from tallboy_daemon.store.engine.sql import EACH, Db, Ids, Posted, Where, array, column, integers, one, rows
from tallboy_daemon.store.index import keywords
from tallboy_daemon.store.tables import messages, texts
from tallboy_daemon.text import words
from tallboy_daemon.text.stems import EDGE

POSITIONS = 64
"""Positions are counted round, which now and then lets one more item be read."""


class Match(Struct):
    item: int
    """The drawer that holds the whole match, else the one where it begins; or a memory."""
    message: int | None
    session: int | None


def words_of(db: Db, literal: str) -> tuple[str, dict[int, bytes]]:
    """What an item with the literal has in the index: whole words in a row, and by position, parts of words."""
    text, whole, parts = words.surely_indexed(literal).encode(), [], {}
    for position, (start, end, token) in enumerate(keywords.unstemmed(db, text)):
        if start > 0 and end < len(text):
            whole.append(text[start:end].decode())
        else:
            parts[position] = EDGE * (start > 0) + token.encode() + EDGE * (end < len(text))
    return " ".join(whole), parts


def matching(db: Db, sought: str, most: int) -> Ids | None:
    """In rising order; None if there are more than `most`."""
    return _at_most(db, "SELECT rowid AS id FROM keywords WHERE keywords MATCH ?", sought, most)


def places(db: Db, terms: Collection[bytes], before: int, most: int) -> Ids | None:
    """The places so many words `before` each of the terms, as item * POSITIONS + position; None if over `most`."""
    # A stem may end in the middle of a character.
    sql = f"""WITH t (term) AS MATERIALIZED (SELECT CAST(unhex(value) AS TEXT) FROM json_each(?))
              SELECT p.doc * {POSITIONS} + (p.offset - {before:d} & {POSITIONS - 1}) AS id
              FROM t CROSS JOIN {keywords.places(db)} p ON p.term = t.term"""
    return _at_most(db, sql, array(term.hex() for term in sorted(terms)), most)


def _at_most(db: Db, sql: str, value: str, most: int) -> Ids | None:
    found = integers(one(db, f"SELECT group_concat(id) FROM ({sql} LIMIT ?)", (value, most + 1)))
    return found if len(found) <= most else None


def newest(db: Db, where: Where, count: int) -> Ids:
    sql = f"SELECT i.id FROM items i WHERE {where.sql} ORDER BY i.time DESC, i.id DESC LIMIT ?"
    return np.array(column(db, sql, (*where.params, count)), np.int64)


def with_texts(db: Db, ids: Iterable[int]) -> Posted:
    sql = f"SELECT group_concat(id) FROM items WHERE text IN {EACH}"
    return integers(one(db, sql, (array(ids),))).astype(np.int32)


def scanned(span: range, probe: str, db: Db) -> Posted:
    """All items with one of these texts that holds it. For each text, this is far faster than `holding`."""
    return with_texts(db, texts.holding(db, span, probe))


def holding(items: Ids, probe: str, db: Db) -> Posted:
    sql = """SELECT group_concat(i.id) FROM json_each(?) j CROSS JOIN items i ON i.id = j.value
             CROSS JOIN texts t ON t.id = i.text WHERE instr(t.text, ?)"""
    return integers(one(db, sql, (array(items.tolist()), probe))).astype(np.int32)


def among(db: Db, where: Where, batches: Iterable[Ids], literal: str, probe: str) -> Iterator[Match]:
    """Of items that come newest first, one match for each message, document or memory. `probe` is a part of it."""
    sql = f"""SELECT i.id, i.message, i.session, instr(t.text, ?)
              FROM json_each(?) j CROSS JOIN items i ON i.id = j.value CROSS JOIN texts t ON t.id = i.text
              WHERE {where.sql} AND instr(t.text, ?) ORDER BY i.time DESC, i.id DESC"""
    done = set()
    for batch in batches:
        for item, message, session, whole in rows(
            db, sql, (literal, array(batch.tolist()), *where.params, probe)
        ):
            if message is None:
                if whole:
                    yield Match(item, None, session)
            elif message not in done:
                done.add(message)
                if holder := item if whole else _across_drawers(db, where, message, literal):
                    yield Match(holder, message, session)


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
