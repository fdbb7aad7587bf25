"""Keeps the keyword index in step with the items."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import cast

import apsw
import msgspec

from tallboy_daemon.store.engine import revisions
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, get_meta, set_meta
from tallboy_daemon.text import words

MEMORIES = 0
"""The index's column `shelf` holds a token of a drawer's wing, and of this for every memory."""
_AT_ONCE = 200
_BEHIND = "format_1_words_up_to"
_DELETE = "INSERT INTO keywords (keywords, rowid, words, shelf) VALUES ('delete', ?, ?, ?)"

Entry = tuple[int, str, str]


def wing_token(wing: int) -> str:
    return f"w{wing}"


def insert(db: Db, entries: Iterable[Entry]) -> None:
    db.executemany("INSERT INTO keywords (rowid, words, shelf) VALUES (?, ?, ?)", entries)


def add(db: Db, items: Collection[int]) -> None:
    insert(db, entries(db, items))


def remove(db: Db, items: Collection[int]) -> None:
    """Call it before the items change: the index keeps no text, so it must be told what it was given."""
    db.executemany(_DELETE, entries(db, items))


def clear(db: Db) -> None:
    db.execute("INSERT INTO keywords (keywords) VALUES ('delete-all')")
    set_meta(db, _BEHIND, 0)


def entries(db: Db, items: Collection[int]) -> Iterator[Entry]:
    """What the index has, or is to have, for each item."""
    edge, found = behind(db), _texts(db, items)
    while batch := list(islice(found, _AT_ONCE)):
        old = [text for item, text, _ in batch if item <= edge]
        indexed = words.as_in_format_1(old) if old else []
        indexed += words.all_indexed([text for _, text, _ in batch[len(old) :]])
        for (item, _, wing), each in zip(batch, indexed, strict=True):
            yield item, each, wing


def tokens(db: Db, text: str) -> list[str]:
    """What the index makes of prepared words."""
    tokenizer = db.fts5_tokenizer("porter", ["unicode61", "remove_diacritics", "2"])
    found = tokenizer(
        text.encode(), apsw.FTS5_TOKENIZE_DOCUMENT, None, include_offsets=False, include_colocated=False
    )
    return cast("list[str]", found)


def behind(db: Db) -> int:
    """The last item that is still indexed by the rules of format 1, or 0."""
    return int(get_meta(db, _BEHIND) or 0)


def catch_up(db: Db) -> None:
    """Bring the newest few of those items under today's rules. Most have the same words under both."""
    items = column(db, "SELECT id FROM items WHERE id <= ? ORDER BY id DESC LIMIT ?", (behind(db), _AT_ONCE))
    before = list(entries(db, items))
    set_meta(db, _BEHIND, items[-1] - 1 if items else 0)
    changed = [
        (old, new)
        for old, new in zip(before, entries(db, items), strict=True)
        if old != new and tokens(db, old[1]) != tokens(db, new[1])
    ]
    # With `secure-delete`, as always: no later erasure would know of the old terms.
    db.executemany(_DELETE, [old for old, _ in changed])
    insert(db, [new for _, new in changed])
    if not behind(db):
        revisions.bump(db)


def _texts(db: Db, items: Collection[int]) -> Iterator[Entry]:
    for item, wing, text, summary, tags in db.execute(
        f"""SELECT i.id, i.wing, t.text, m.summary, m.tags
            FROM items i JOIN texts t ON t.id = i.text LEFT JOIN memories m ON m.item = i.id
            WHERE i.id IN {EACH} ORDER BY i.id""",
        (array(items),),
    ):
        if tags is None:
            yield item, text, wing_token(wing)
        else:
            yield item, "\n".join([text, summary or "", *msgspec.json.decode(tags)]), wing_token(MEMORIES)
