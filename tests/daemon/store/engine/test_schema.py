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


def test_a_failed_migration_leaves_the_one_before_it(monkeypatch):
    monkeypatch.setattr(
        schema, "migrations", lambda: ["CREATE TABLE a (x)", "CREATE TABLE b (x); SELECT nonsense"]
    )
    db = apsw.Connection(":memory:")
    with pytest.raises(apsw.SQLError):
        schema.migrate(db)
    assert (db.pragma("user_version"), db.execute("SELECT name FROM sqlite_schema").fetchall()) == (
        1,
        [("a",)],
    )
