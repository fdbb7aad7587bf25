from contextlib import closing

import pytest

from tallboy_daemon.store.access import sayings
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.sql import column
from tallboy_daemon.store.index import fts_pages, keywords
from tallboy_daemon.store.tables import items, texts
from tallboy_daemon.store.tables.items import Chunk, NewItem, Placement

AT = Placement(user="default", scope="turns", wing=1)


@pytest.fixture
def db(tmp_path):
    with closing(opening.for_writing(str(tmp_path / "store.db"))) as db:
        yield db


def add(db, text):
    return items.add(db, AT, [NewItem(Chunk(text, texts.fnv1a(text), text, "episodic"), 0, False, "user", 1)])


def holding(db, word):
    return column(db, "SELECT rowid FROM keywords WHERE keywords MATCH ?", (word,))


def test_what_is_added_together_makes_one_segment(db):
    with db, keywords.together(db):
        added = [item for text in ("red glaze", "blue glaze", "ash glaze") for item in add(db, text)]
    assert holding(db, "glaze") == added
    assert len(fts_pages.segments(fts_pages.levels(fts_pages.structure(db)))) == 1


def test_a_postponed_item_is_there_for_a_removal_or_a_lookup(db):
    with db, keywords.together(db):
        items.remove(db, add(db, "red glaze"))
        kept = add(db, "blue glaze")
        sayings.with_words(db, AT, ["glaze"], besides=0)
        assert holding(db, "glaze") == kept
    assert holding(db, "glaze") == kept


def test_nothing_postponed_outlives_a_failure(db):
    with pytest.raises(ZeroDivisionError), db, keywords.together(db):
        add(db, "red glaze")
        raise ZeroDivisionError
    kept = add(db, "blue clay")
    assert (holding(db, "red"), holding(db, "clay")) == ([], kept)
