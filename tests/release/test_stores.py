import json

import apsw
import pytest

from tallboy_daemon.store.engine import schema
from tests.release import stores

FORMATS = [1]


@pytest.mark.parametrize("number", FORMATS)
def test_a_released_store_opens_whole_and_its_logs_add_nothing(unstarted, home, number):
    stores.unpack(number, unstarted.data)
    stores.lay_logs(home)
    daemon = unstarted.start(stores.SETTINGS)
    daemon("sync", embeddings=True)
    for user, held in json.loads((stores.FOLDER / f"format-{number}.json").read_text()).items():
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
    fresh, sql = (
        apsw.Connection(":memory:"),
        "SELECT sql FROM sqlite_schema WHERE name NOT LIKE '%vector_bits%'",
    )
    released = schema.migrations()[:number]
    monkeypatch.setattr(schema, "migrations", lambda: released)
    schema.migrate(fresh)
    assert (
        apsw.Connection(str(stores.unpack(number, home / "old"))).execute(sql).fetchall()
        == fresh.execute(sql).fetchall()
    )
