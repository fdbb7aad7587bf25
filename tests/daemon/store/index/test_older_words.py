"""A store whose keyword index was made by the rules of format 1."""

from contextlib import closing

import apsw

from tests.release import stores
from tests.support.remnants import planted, words_left


def test_its_words_are_indexed_anew_and_then_erase_cleanly(unstarted):
    (word,) = planted("coloured", 1)
    with closing(apsw.Connection(str(stores.unpack(1, unstarted.data)))) as db:
        summary = f"\x1b[31m{word}\ue200 ｋａｆｋａ मेल"
        item = db.execute("SELECT item FROM memories WHERE pinned").get
        db.execute("UPDATE memories SET summary = ? WHERE item = ?", (summary, item))
        db.execute("INSERT INTO keywords (rowid, words) VALUES (?, ?)", (item, summary))
    daemon = unstarted.start()
    for query in (word, "kafka", "मेल"):
        assert daemon.found(query) == ["We fire on Fridays."]
    assert daemon("verify")["problems"] == []
    daemon("forget", text=word)
    assert words_left(daemon, [word]) == set()
