"""Makes the keyword index anew: words are normalised now, and each item's wing is one more word of it."""

import msgspec

from tallboy_daemon.store.engine.schema import Report
from tallboy_daemon.store.engine.sql import Db, one, rows
from tallboy_daemon.text import words

_INDEX = """
    DROP TABLE keywords;
    CREATE VIRTUAL TABLE keywords USING fts5(
        words, content = '', columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
    );
    INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1)"""
_ITEMS = """SELECT i.id, i.wing, CAST(t.text AS BLOB), m.summary, m.tags
            FROM items i CROSS JOIN texts t ON t.id = i.text LEFT JOIN memories m ON m.item = i.id
            WHERE i.id > ? ORDER BY i.id LIMIT 200"""


def run(db: Db, report: Report) -> None:
    db.execute(_INDEX)
    done, last = 0, one(db, "SELECT max(id) FROM items")
    while batch := rows(db, _ITEMS, (done,)):
        indexed = words.all_indexed([_said(*item[2:]) for item in batch])
        db.executemany(
            "INSERT INTO keywords (rowid, words) VALUES (?, ?)",
            [
                (id, f"{words.of_wing(wing if tags is None else 0)} {each}")
                for (id, wing, _, _, tags), each in zip(batch, indexed, strict=True)
            ],
        )
        report(done := batch[-1][0], last)


def _said(data: bytes, summary: str | None, tags: str | None) -> str:
    text = data.decode(errors="replace")  # One damaged text must not keep the store from opening.
    return text if tags is None else "\n".join([text, summary or "", *msgspec.json.decode(tags)])
