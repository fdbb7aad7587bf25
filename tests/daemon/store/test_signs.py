from contextlib import closing

import apsw
import numpy as np
import pytest

from tallboy import paths
from tallboy_daemon.store.cache import signs
from tallboy_daemon.store.engine import opening, revisions
from tallboy_daemon.store.engine.revisions import Version
from tallboy_daemon.store.engine.sql import set_meta
from tallboy_daemon.store.index import vectors

ITEMS = 7000


@pytest.mark.parametrize("dimension", [384, 20])
def test_the_kept_signs_say_what_sqlite_vecs_own_search_does(tmp_path, monkeypatch, dimension):
    monkeypatch.setattr(signs, "_RUN", 2 * revisions.BLOCK)
    db, kept = opening.for_writing(str(tmp_path / "tallboy.db")), signs.Signs()
    vectors.use_space(db, "invented", dimension)
    set_meta(db, "signed_until", ITEMS)
    query, *stored = np.random.default_rng(0).normal(size=(ITEMS + 1, dimension)).astype(np.float32)
    even = np.arange(ITEMS) % 2 == 0

    def add(start, end):
        rows = [(id, vectors.signs(stored[id])) for id in range(start, end)]
        with db:
            db.executemany("INSERT INTO vector_bits (rowid, bits) VALUES (?, vec_bit(?))", rows)
            revisions.bump(db, range(start, end))

    def compare():
        sql = """SELECT rowid, distance FROM vector_bits WHERE bits MATCH vec_bit(?) AND k = 4096
                 AND rowid IN (SELECT value FROM json_each(?))"""
        expected = np.full(ITEMS, np.nan)
        for id, distance in db.execute(sql, (vectors.signs(query), str(list(range(0, ITEMS, 2))))):
            expected[id] = np.cos(np.pi * distance / dimension)
        np.testing.assert_allclose(
            kept.cosines(db, revisions.current(db, Version()), query, even),
            expected,
            atol=1e-5,
        )
        return np.count_nonzero(~np.isnan(expected))

    assert compare() == 0
    for start, end in ((2, 100), (100, 1500), (1500, 2500), (2500, 5200)):
        add(start, end)
        assert compare() == end // 2 - 1
    with db:
        db.executemany("DELETE FROM vector_bits WHERE rowid = ?", [(id,) for id in (8, *range(1020, 2100))])
        revisions.bump(db, (8, *range(1020, 2100)))
    assert compare() == 2058
    add(5200, ITEMS)
    assert compare() == 2958
    db.close()


def test_a_vector_is_found_in_any_order_and_only_a_late_one_changes_a_block(daemon):
    kept = signs.Signs()
    with closing(opening.connect(paths.store_file(), apsw.SQLITE_OPEN_READWRITE)) as db:
        db.transaction_mode = "IMMEDIATE"  # The daemon writes too, and only this kind waits for it.

        def embed(item):
            with db:
                vectors.use_space(db, "invented", 8)
                before = revisions.current(db, Version())
                (waiting,) = vectors.waiting(db, 1, [item])
                vectors.save(db, [item], {waiting.text_id: bytes(8)})
                after = revisions.current(db, Version())
                return sorted(id for ids, _ in kept.load(db, after) for id in ids), after.is_after(before)

        daemon.say("s", "one")
        assert embed(1)[0] == [1]
        daemon.say("s", "two", "three", "four")
        kept.load(db, revisions.current(db, Version()))
        assert embed(3) == ([1, 3], False)
        assert embed(2) == ([1, 2, 3], True)
        assert embed(4) == ([1, 2, 3, 4], False)
