import json

import apsw
import pytest

from tallboy_daemon.store.engine import opening, schema
from tests.release import stores

FORMATS = [1, 2]


def test_a_store_of_format_1_opens_whole_and_its_logs_add_nothing(unstarted, home):
    stores.unpack(1, unstarted.data)
    stores.lay_logs(home)
    daemon = unstarted.start(stores.SETTINGS)
    daemon("sync", embeddings=True)
    for user, held in json.loads((stores.FOLDER / "format-1.json").read_text()).items():
        for name, records in stores.contents(daemon, user).items():
            # Later releases may add fields.
            assert [
                {key: now[key] for key in then} for now, then in zip(records, held[name], strict=True)
            ] == held[name]
    assert daemon("verify")["problems"] == []
    assert "cracked the vase" in daemon.found("pottery broke in the oven")[0]
    assert daemon.found("heron", exact=True) == []
    assert "青磁" in daemon.found("青磁")[0]


@pytest.mark.parametrize("number", FORMATS)
def test_a_released_migration_has_not_changed(home, number, monkeypatch):
    released = schema.migrations()[:number]
    monkeypatch.setattr(schema, "migrations", lambda: released)
    schema.migrate(fresh := opening.connect(":memory:", apsw.SQLITE_OPEN_READWRITE))
    assert definitions(apsw.Connection(str(stores.unpack(number, home / "old")))) == definitions(fresh)


def test_an_upgraded_store_is_laid_out_like_a_new_one(home):
    new, upgraded = (
        opening.for_writing(str(path)) for path in (home / "new.db", stores.unpack(1, home / "old"))
    )
    assert definitions(upgraded) == definitions(new)
    assert upgraded.pragma("page_size") == new.pragma("page_size")


def definitions(db):
    return db.execute(
        "SELECT sql FROM sqlite_schema WHERE name NOT LIKE '%vector_bits%' ORDER BY name"
    ).fetchall()
