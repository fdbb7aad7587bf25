import random

import apsw

from tallboy_daemon.store.engine import scrub
from tallboy_daemon.store.index import fts_pages


def test_page_keys_start_only_live_terms_and_still_find_them(monkeypatch):
    """Tiny pages and a tiny alphabet make long keys, and merges that are still under way."""
    monkeypatch.setattr(scrub, "may_edit_internals", lambda: True)
    chance, db, live = random.Random(0), apsw.Connection(":memory:"), {}
    db.execute(
        """CREATE VIRTUAL TABLE keywords USING fts5(words, content = '');
           INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1), ('pgsz', 64)"""
    )
    for step in range(60):
        new = {step * 100 + n: "".join(chance.choices("abc", k=chance.randint(2, 9))) for n in range(1, 100)}
        live |= new
        with db:
            db.executemany("INSERT INTO keywords (rowid, words) VALUES (?, ?)", new.items())
        erased = [(row, live.pop(row)) for row in sorted(chance.sample(sorted(live), 45))]
        with db, fts_pages.erasing(db, len(erased)):
            db.executemany("INSERT INTO keywords (keywords, rowid, words) VALUES ('delete', ?, ?)", erased)
        starts = {f"0{word}"[:end].encode() for word in live.values() for end in range(11)}
        assert {bytes(key) for (key,) in db.execute("SELECT term FROM keywords_idx")} <= starts
        db.execute("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
    for row, word in live.items():
        assert db.execute("SELECT 1 FROM keywords WHERE keywords MATCH ? AND rowid = ?", (word, row)).get
