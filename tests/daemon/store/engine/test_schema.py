import apsw
import pytest

from tallboy.errors import StoreError
from tallboy_daemon.store.engine import schema
from tallboy_daemon.store.engine.database import Store


def altered(path, sql):
    db = apsw.Connection(str(path))
    db.execute(sql)
    db.close()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: altered(path, "PRAGMA user_version = 99"), "newer Tallboy"),
        (lambda path: altered(path, "PRAGMA application_id = 1"), "another program"),
        (lambda path: path.write_bytes(b"not a database " * 999), "damaged"),
    ],
)
def test_a_store_that_is_not_ours_to_change_is_refused_untouched(tmp_path, spoil, cause):
    path = tmp_path / "tallboy.db"
    Store(str(path)).close()
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=cause):
        Store(str(path))
    assert path.read_bytes() == before


def test_steps_in_sql_and_python_run_in_order_and_report_one_progress(monkeypatch):
    def fill(db, report):
        for n in (1, 2):
            db.execute("INSERT INTO a VALUES (?)", (n,))
            report(n, 2)

    monkeypatch.setattr(schema, "migrations", lambda: [["CREATE TABLE a (x)"], [fill, "UPDATE a SET x = -x"]])
    db, shares = apsw.Connection(":memory:"), []
    schema.migrate(db, lambda done, total: shares.append(done / total))
    assert (db.pragma("user_version"), db.execute("SELECT x FROM a").get) == (2, [-1, -2])
    assert shares == sorted(shares) and 0.5 in shares and shares[-1] == 1
