import apsw
import numpy as np
import pytest

from tallboy_daemon.store import opening, signs, vectors


@pytest.mark.parametrize("dimension", [384, 20])
def test_the_chunks_say_what_sqlite_vecs_own_search_does(dimension):
    db = opening.connect(":memory:", apsw.SQLITE_OPEN_READWRITE)
    db.execute(
        f"CREATE VIRTUAL TABLE vector_bits USING vec0(bits bit[{-(-dimension // 8) * 8}], shelf integer)"
    )
    query, *stored = np.random.default_rng(0).normal(size=(3500, dimension)).astype(np.float32)
    assert len(signs.cosines(db, [1], query)[0]) == 0
    rows = [(id, vectors.signs(vector), id % 5) for id, vector in enumerate(stored, 1)]
    with db:
        db.executemany("INSERT INTO vector_bits (rowid, bits, shelf) VALUES (?, vec_bit(?), ?)", rows)
        db.executemany(
            "DELETE FROM vector_bits WHERE rowid = ?", [(id,) for id in (7, 8, *range(1020, 2100))]
        )

    sql = (
        "SELECT rowid, distance FROM vector_bits WHERE bits MATCH vec_bit(?) AND k = 4096 AND shelf IN (1, 3)"
    )
    expected = {
        id: np.cos(np.pi * distance / dimension) for id, distance in db.execute(sql, (vectors.signs(query),))
    }
    ids, cosines = signs.cosines(db, [1, 3], query)
    assert len(expected) > 900
    assert dict(zip(ids.tolist(), cosines.tolist(), strict=True)) == pytest.approx(expected, abs=1e-5)
