"""How rare a query's terms are, and which of them an item holds."""

from collections.abc import Collection, Sequence

import numpy as np

from tallboy import matches
from tallboy.words import Kind
from tallboy_daemon.store.access.phrases import beginning, is_hash, phrase
from tallboy_daemon.store.engine.sql import EACH, Db, Ids, array, integers, one
from tallboy_daemon.store.index import keywords
from tallboy_daemon.text.words import with_marks_as_letters

COUNTED = 500
"""A term's items are counted up to here; beyond, its share is estimated from how far back the count got."""
STRETCH = 1500
"""The terms must meet within so many characters, or a long memory would answer everything."""


def count(db: Db, wings: Collection[int], kind: Kind | None = None) -> int:
    """About how many items, or items of a kind, a search of these wings chooses from."""
    column = {"drawer": "drawers", "memory": "memories", None: "drawers + memories"}[kind]
    return int(one(db, f"SELECT total({column}) FROM tallies WHERE wing IN {EACH}", (array([0, *wings]),)))


def frequencies(db: Db, terms: Sequence[str]) -> tuple[int, list[float]]:
    """The number of items, and about how many of them hold each term."""
    total = int(one(db, "SELECT total(drawers + memories) FROM tallies"))
    newest = one(db, "SELECT max(id) FROM items")
    sql = """SELECT count(*), min(rowid)
             FROM (SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY rowid DESC LIMIT ?)"""
    sought = (beginning(term) if is_hash(term) else phrase(term) for term in terms)
    counts = [one(db, sql, (f"words: {each}", COUNTED)) for each in sought]
    return total, [n if n < COUNTED else max(n, n * total / (newest - oldest + 1)) for n, oldest in counts]


def containing(db: Db, part: str, items: Collection[int]) -> Ids:
    """Those, in rising order, whose text holds the lower-case `part` in either case."""
    sql = f"""SELECT group_concat(i.id) FROM items i JOIN texts t ON t.id = i.text
              WHERE i.id IN {EACH} AND instr(lower(t.text), ?)"""
    return np.sort(integers(one(db, sql, (array(items), part))))


def held(
    db: Db, terms: Sequence[str], items: Collection[int], *, anywhere: bool = False
) -> dict[int, list[bool]]:
    """By rising item, whether the keyword index has each term for it: near the others, or `anywhere`."""

    def stems(text: str) -> str:
        return f" {' '.join(keywords.tokens(db, text))} "

    sought = [with_marks_as_letters(term) for term in terms]
    wanted = [stems(term).rstrip() if is_hash(term) else stems(term) for term in sought]
    texts = {
        item: stems(words if anywhere else _best_stretch(words, sought))
        for item, words, _ in keywords.entries(db, items)
    }
    return {item: [term in text for term in wanted] for item, text in texts.items()}


def _best_stretch(text: str, terms: Sequence[str]) -> str:
    start = matches.focus(" ".join(terms), text, STRETCH // 2) if len(text) > STRETCH else 0
    return text[max(start - STRETCH // 4, 0) :][:STRETCH]
