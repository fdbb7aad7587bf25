"""Deletes rows from the keyword index, at a cost that does not grow with it.

For each term of each row, FTS5's `secure-delete` walks that term's list in every segment. But a row lies in one
segment, or in two during a merge. So FTS5 is shown only those while it deletes, all within one savepoint.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from operator import itemgetter
from typing import cast

import apsw

from tallboy.errors import StoreError
from tallboy_daemon.store.engine import scrub
from tallboy_daemon.store.engine.sql import Db, one, set_meta
from tallboy_daemon.store.index import fts_pages
from tallboy_daemon.store.index.fts_pages import Segment

UNMENDED = "keywords_unmended"
"""In `meta`: rows were deleted under an untested SQLite, where `fts_pages.mend` is not trusted."""

Row = tuple[int, str]
"""An id, and the words that were indexed for it."""

_DELETE = "INSERT INTO keywords (keywords, rowid, words) VALUES ('delete', ?, ?)"
_FLUSH = "INSERT INTO keywords (keywords) VALUES ('flush')"


def tokenizer(db: Db) -> apsw.FTS5Tokenizer:
    return db.fts5_tokenizer("porter", ["unicode61", "remove_diacritics", "2"])


def delete(db: Db, rows: Sequence[Row]) -> None:
    """The rows are in rising order."""
    if not rows:
        return
    if not scrub.may_edit_internals():
        db.executemany(_DELETE, rows)
        set_meta(db, UNMENDED, 1)
    elif not one(db, "SELECT v FROM keywords_config WHERE k = 'secure-delete'"):
        db.executemany(_DELETE, rows)
    else:
        with db:
            db.execute(_FLUSH)
            _delete_by_segment(db, rows)


def _delete_by_segment(db: Db, rows: Sequence[Row]) -> None:
    whole = fts_pages.structure(db)
    levels = fts_pages.levels(whole)
    inputs = {each for level in levels for each in level.segments[: level.merging]}
    outputs = [above.segments[-1] for level, above in pairwise(levels) if level.merging]
    terms, last_words = _terms(db, rows)
    homes = _homes(db, fts_pages.segments(levels), rows, last_words)
    for home, held in homes.items():
        # A merge moves the terms in order, so a row's earlier ones may have gone ahead.
        shown = fts_pages.structure_of({home, *(outputs if home in inputs else ())}) if home else whole
        fts_pages.set_structure(db, shown)
        db.executemany(_DELETE, held)
        db.execute(_FLUSH)
        if fts_pages.structure(db) != shown:
            raise StoreError(
                f"SQLite {apsw.sqlite_lib_version()} changed the keyword index in an unknown way"
            )
    fts_pages.set_structure(db, whole)
    # The inputs of a merge also keep traces of the terms that have left them.
    touched = fts_pages.segments(levels) if None in homes else {*filter(None, homes), *inputs, *outputs}
    fts_pages.mend(db, touched, terms)


def _terms(db: Db, rows: Sequence[Row]) -> tuple[set[str], list[str]]:
    """All the rows' terms, and the word that gave each row the term that sorts last."""
    split, terms, last_words = tokenizer(db), set[str](), []
    for _, words in rows:
        data = words.encode()
        tokens = cast("list[tuple[int, int, str]]", split(data, apsw.FTS5_TOKENIZE_DOCUMENT, None))
        terms.update(map(itemgetter(2), tokens))
        start, end, _ = max(tokens, key=itemgetter(2))
        last_words.append(data[start:end].decode())
    return terms, last_words


def _homes(
    db: Db, segments: list[Segment], rows: Sequence[Row], words: list[str]
) -> dict[Segment | None, list[Row]]:
    """By the segment that has each row's word. In a damaged index, that may be None."""
    homes: dict[Segment | None, list[Row]] = defaultdict(list)
    shown = None
    for row, word in zip(rows, words, strict=True):
        for segment in sorted(segments, key=lambda each: each != shown):
            if segment != shown:
                fts_pages.set_structure(db, fts_pages.structure_of([shown := segment]))
            if one(db, "SELECT 1 FROM keywords WHERE keywords MATCH ? AND rowid = ?", (f'"{word}"', row[0])):
                homes[segment].append(row)
                break
        else:
            homes[None].append(row)
    return homes
