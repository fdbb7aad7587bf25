"""Writes FTS5's query syntax, so that nobody's text ever is syntax."""

import re

from tallboy_daemon.store import keywords
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import Db, one

_LIKE_A_SHELF = re.compile(r"(?<![a-z])w[0-9]", re.IGNORECASE)


def phrase(text: str) -> str:
    return '"' + text.replace("\0", " ").replace('"', '""') + '"'


def on_shelves(expression: str, selection: Selection) -> str:
    """Naming a column makes FTS5 decode every position, so it is done only for a word that looks like a shelf."""
    words = f"words: ({expression})" if _LIKE_A_SHELF.search(expression) else f"({expression})"
    if selection.filters.kind == "memory":
        return f"{words} AND shelf: {keywords.shelf(keywords.MEMORIES)}"
    if not selection.one_wing:
        return words
    shelves = " OR ".join(map(keywords.shelf, (*selection.wings, keywords.MEMORIES)))
    return f"{words} AND shelf: ({shelves})"


def is_indexed(db: Db, word: str) -> bool:
    return one(db, "SELECT 1 FROM keywords WHERE keywords MATCH ? LIMIT 1", (phrase(word),)) is not None
