"""Deleting from the keyword index. Tiny pages and a tiny alphabet make long keys, and merges that are under way."""

import random

import apsw
import pytest

from tallboy_daemon.store.engine import scrub
from tallboy_daemon.store.index import fts_pages, purging, segments, terms


@pytest.fixture
def db(monkeypatch):
    monkeypatch.setattr(scrub, "may_edit_internals", lambda: True)
    return index()


def index():
    db = apsw.Connection(":memory:")
    db.execute(
        """CREATE VIRTUAL TABLE keywords USING fts5(words, content = '', tokenize = 'porter unicode61');
           CREATE VIRTUAL TABLE places USING fts5vocab(keywords, instance);
           INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1), ('pgsz', 64);
           CREATE TABLE meta (key PRIMARY KEY, value);
           CREATE TABLE tallies AS SELECT 1000 AS drawers, 0 AS memories"""
    )
    return db


def add(db, chance, rows):
    """Each has a few common words, and a rare one that may sort anywhere among them."""

    def word(longest):
        return "".join(chance.choices("abc", k=chance.randint(1, longest)))

    new = {row: f"{word(1)} {word(3)} {word(9)} {word(9)}Q{row}q" for row in rows}
    db.executemany("INSERT INTO keywords (rowid, words) VALUES (?, ?)", new.items())
    return new


def stale_keys(db, live):
    words = " ".join(live.values()).lower().split()
    starts = {f"0{word}"[:end].encode() for word in words for end in range(len(word) + 2)}
    return {bytes(key) for (key,) in db.execute("SELECT term FROM keywords_idx")} - starts


def has_spent_segment(db):
    return not all(each.last_page for each in fts_pages.segments(fts_pages.levels(fts_pages.structure(db))))


def check_a_history(db, seed, steps):
    """Returns how often a merge that was under way had used up a segment."""
    chance, live, spent = random.Random(seed), {}, 0
    for step in range(steps):
        with db:
            live |= add(db, chance, range(step * 100, step * 100 + chance.choice((3, 40))))
            spent += has_spent_segment(db)
            gone = sorted(chance.sample(sorted(live), len(live) // 15))
            segments.delete(db, [(row, live.pop(row)) for row in gone])
            live |= add(db, chance, gone[::3])  # As when a memory is edited.
        if step % 2:
            db.execute("INSERT INTO keywords (keywords, rank) VALUES ('merge', 3)")
        held = {(row, word) for row, words in live.items() for word in words.lower().split()}
        assert set(db.execute("SELECT doc, term FROM places")) == held
        assert stale_keys(db, live) == set()
        assert set().union(*terms.in_batches(db)) == {word.encode() for _, word in held}
    db.execute("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
    for row, word in held:
        assert db.execute("SELECT 1 FROM keywords WHERE keywords MATCH ? AND rowid = ?", (word, row)).get
    return spent


def test_only_live_terms_are_left_in_pages_and_their_keys_and_are_still_found(db):
    assert check_a_history(db, seed=9, steps=80)


def test_keys_that_an_untested_sqlite_left_are_mended_by_the_next_erasure(db, monkeypatch):
    live = {}
    for first in range(0, 200, 50):
        with db:
            live |= add(db, random.Random(first), range(first, first + 50))
    db.execute("INSERT INTO keywords (keywords, rank) VALUES ('merge', 20)")
    with db, monkeypatch.context() as patch:
        patch.setattr(scrub, "may_edit_internals", lambda: False)
        segments.delete(db, [(row, live.pop(row)) for row in range(190)])
    assert stale_keys(db, live)
    with db, purging.erasing(db, 1):
        segments.delete(db, [(190, live.pop(190))])
    assert stale_keys(db, live) == set()


def test_a_failure_while_segments_are_hidden_loses_none(db, monkeypatch):
    live = {}
    for first in (0, 10, 20):
        with db:
            live |= add(db, random.Random(first), range(first, first + 10))
    with db:
        with monkeypatch.context() as patch, pytest.raises(apsw.SQLError):
            patch.setattr(segments, "_DELETE", "not SQL")
            segments.delete(db, [(0, live[0])])
        live |= add(db, random.Random(0), [30])
    assert {row for (row,) in db.execute("SELECT doc FROM places")} == set(live)
