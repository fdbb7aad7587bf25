"""What a search asks of the store: how rare terms are, who holds them, and its candidates.

FTS5's query syntax is written here, so that nobody's text ever is syntax.
"""

import re
from collections.abc import Collection, Iterable, Sequence

import msgspec
import numpy as np
from msgspec import Struct

from tallboy import matches
from tallboy.words import Kind, Role
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.engine.sql import EACH, Db, Ids, array, integers, one
from tallboy_daemon.store.index import keywords, vectors
from tallboy_daemon.store.index.vectors import Vectors
from tallboy_daemon.text.words import with_marks_as_letters

_HASH = re.compile(r"(?=.*[0-9])(?=.*[a-f])[0-9a-f]{6,64}")


def phrase(text: str) -> str:
    """Of a normalised text."""
    return '"' + with_marks_as_letters(text).replace("\0", " ").replace('"', '""') + '"'


def all_of(terms: Iterable[str]) -> str:
    return " AND ".join(map(phrase, terms))


def beginning(text: str) -> str:
    """Matches every word that begins so."""
    return f"{phrase(text)} *"


def is_hash(term: str) -> bool:
    """Such as a commit's, which is written at any length."""
    return bool(_HASH.fullmatch(term))


def in_wings(expression: str, selection: Selection) -> str:
    if selection.values.get("kind") == "memory":
        return f"({expression}) AND {keywords.wing_token(keywords.MEMORIES)}"
    if not selection.one_wing:
        return expression
    tokens = " OR ".join(map(keywords.wing_token, (*selection.wings, keywords.MEMORIES)))
    return f"({expression}) AND ({tokens})"


def is_indexed(db: Db, word: str) -> bool:
    return one(db, "SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT 1", (phrase(word),)) is not None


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
    counts = [one(db, sql, (each, COUNTED)) for each in sought]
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


def words_in(db: Db, items: Collection[int]) -> list[set[str]]:
    """The beginning of each item, as words in lower case."""
    texts = (words[:STRETCH].encode() for _, words, _ in keywords.entries(db, items))
    return [{word for _, _, word in keywords.unstemmed(db, text)} for text in texts]


def _best_stretch(text: str, terms: Sequence[str]) -> str:
    start = matches.focus(" ".join(terms), text, STRETCH // 2) if len(text) > STRETCH else 0
    return text[max(start - STRETCH // 4, 0) :][:STRETCH]


class Candidate(Struct, array_like=True, gc=False):
    id: int
    session: int | None
    role: Role | None
    time: int
    text: int
    head: int
    """The item whose result slot it shares; itself unless it is folded into a drawer that is not."""
    cosine: float | None
    """To the query, if both have a vector."""
    score: float = 0
    """From 0 to 1, once it is ranked."""


def candidates(
    db: Db, selection: Selection, items: Collection[int], query: Vectors | None
) -> list[Candidate]:
    """Only selected items are ever given, whatever the search cache proposed."""
    sql = f"""SELECT json_group_array(json_array(
                  i.id, i.session, i.role, i.time, i.text,
                  iif(i.twin, coalesce((SELECT id FROM items WHERE id = i.twin AND twin IS NULL), i.id), i.id),
                  (SELECT 1 - vec_distance_cosine(vec_int8(vector), vec_int8(?1)) FROM vectors
                   WHERE ?1 NOT NULL AND i.embedded NOT NULL AND text = i.text AND length(vector) = length(?1))))
              FROM json_each(?2) j CROSS JOIN items i ON i.id = j.value WHERE {selection.where.sql}"""
    quantised = None if query is None else vectors.quantise(query)
    found = one(db, sql, (quantised, array(sorted(items)), *selection.where.params))
    return msgspec.json.decode(found, type=list[Candidate])


def during(db: Db, selection: Selection, start: int, end: int, limit: int) -> Ids:
    """The latest memories, documents and conversation of a span of time."""
    chosen = selection.where.also("i.time BETWEEN ? AND ?", start, end)
    if selection.one_wing and len(selection.wings) == 1:
        chosen = chosen.also("i.wing = ?", *selection.wings)
    talk = chosen.also("coalesce(i.role, 'user') IN ('user', 'assistant')")
    sql = f"SELECT group_concat(id) FROM (SELECT i.id FROM items i WHERE {talk.sql} ORDER BY i.time DESC LIMIT ?)"
    return integers(one(db, sql, (*talk.params, limit)))


def text_start(db: Db, text: int, characters: int) -> str:
    return str(one(db, "SELECT substr(text, 1, ?) FROM texts WHERE id = ?", (characters, text)))
