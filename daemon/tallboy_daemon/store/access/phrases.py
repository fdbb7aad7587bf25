"""Writes FTS5's query syntax, so that nobody's text ever is syntax."""

import re

from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.engine.sql import Db, one
from tallboy_daemon.store.index import keywords
from tallboy_daemon.text import words

_LIKE_A_SHELF = re.compile(r"(?<![a-z])w[0-9]", re.IGNORECASE)
_HASH = re.compile(r"(?=.*[0-9])(?=.*[a-f])[0-9a-f]{6,64}")


def phrase(text: str) -> str:
    """Of a normalised text."""
    return '"' + words.with_marks_as_letters(text).replace("\0", " ").replace('"', '""') + '"'


def beginning(text: str) -> str:
    """Matches every word that begins so."""
    return f"{phrase(text)} *"


def is_hash(term: str) -> bool:
    """Such as a commit's, which is written at any length."""
    return bool(_HASH.fullmatch(term))


def in_wings(expression: str, selection: Selection) -> str:
    """Naming a column makes FTS5 decode every position, so it is done only for a word that looks like a shelf."""
    sought = f"words: ({expression})" if _LIKE_A_SHELF.search(expression) else f"({expression})"
    if selection.filters.kind == "memory":
        return f"{sought} AND shelf: {keywords.wing_token(keywords.MEMORIES)}"
    if not selection.one_wing:
        return sought
    shelves = " OR ".join(map(keywords.wing_token, (*selection.wings, keywords.MEMORIES)))
    return f"{sought} AND shelf: ({shelves})"


def is_indexed(db: Db, word: str) -> bool:
    return one(db, "SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT 1", (phrase(word),)) is not None
