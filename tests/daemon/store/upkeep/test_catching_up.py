"""A store whose keyword index was made by the rules of format 1."""

import contextlib

import pytest

from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.sql import column, set_meta
from tallboy_daemon.store.index import keywords
from tallboy_daemon.text import words
from tests.support.daemon import eventually
from tests.support.remnants import planted, words_left

WORDS = planted("coloured", 450)


@pytest.fixture
def older(daemon):
    """A stopped daemon. Its store has more than two steps of catching up to do."""
    daemon.say("early", "आज मेल भेजो", *(f"\x1b[31m{word}\ue200" for word in WORDS[:10]))
    daemon.say("late", *(f"\ue203{word} ｋａｆｋａ" for word in WORDS[10:]))
    daemon.stop()
    with contextlib.closing(opening.for_writing(str(daemon.data / "tallboy.db"))) as db, db:
        items = column(db, "SELECT id FROM items")
        keywords.clear(db)
        set_meta(db, "format_1_words_up_to", max(items))
        keywords.add(db, items)
    return daemon


def test_the_rules_of_format_1_are_as_released():
    text = "\x1b[1mgetUser ｋ e\u0301 मेल ປ่า索引"
    assert words.as_in_format_1([text]) == ["\x1b[1mgetUser ｋ e\u0301 मेल ປ ่ า 索 引 \n1mget User"]


def test_it_catches_up_and_then_erases_cleanly(older):
    older.start()
    assert eventually(lambda: older.found("मेल")) == ["आज मेल भेजो"]
    assert [len(older.found(word)) for word in (WORDS[0], WORDS[-1], "kafka")] == [1, 1, 10]
    assert older("verify")["problems"] == []
    older("forget", session="early")
    assert words_left(older, WORDS[:10]) == set()


def test_half_way_it_is_sound_and_erases_on_both_sides(older):
    one_step = """
from tallboy_daemon.store.index import keywords
from tallboy_daemon.recording.catching_up import CatchingUp
async def run(self):
    await self._store.write(keywords.catch_up)
    self._done.set()
CatchingUp.run = run
"""
    older.patched(one_step).start()
    assert eventually(lambda: older.found(WORDS[-1]))
    assert older.found(WORDS[20]) == []
    erased = [WORDS[0], WORDS[20], WORDS[-1]]
    for word in erased:
        older("forget", text=word)
    assert words_left(older, erased) == set()
    assert older("verify")["problems"] == []
    older.stop(kill=True)
    with contextlib.closing(opening.for_writing(str(older.data / "tallboy.db"))) as db:
        assert keywords.behind(db)
        while keywords.behind(db):
            with db:
                keywords.catch_up(db)
    older.start()
    assert len(older.found(WORDS[21])) == 1
    assert older("verify")["problems"] == []
