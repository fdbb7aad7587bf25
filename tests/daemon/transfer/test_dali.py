import json
from contextlib import closing

import apsw
import pytest

from tallboy.errors import InvalidParams
from tests.support import remnants
from tests.support.transfer import TOKEN, added, texts

SCHEMA = """
    CREATE TABLE memories (id TEXT PRIMARY KEY, type, content, summary, session_id, project, tags, metadata,
                           created_at, archived);
    CREATE TABLE file_changes (id INTEGER PRIMARY KEY, memory_id, file_path, change_type, diff_summary,
                               lines_added, lines_removed);
    CREATE TABLE audit_log (id INTEGER PRIMARY KEY, timestamp, action_type, tool_name, input, output,
                            session_id, duration_ms)"""
TIME = "2026-03-04T05:06:07.089Z"


def store(db, id, content, type="decision", project="kiln", tags='["a"]', archived=0, session="s1"):
    values = (id, type, content, None, session, project, tags, '{"k": 1}', TIME, archived)
    db.execute("INSERT INTO memories VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)


def log(db, action, tool, given, result):
    values = (TIME, action, tool, json.dumps(given), json.dumps(result))
    db.execute("INSERT INTO audit_log VALUES (NULL, ?, ?, ?, ?, ?, NULL, 3)", values)


@pytest.fixture
def dali(home):
    """Still open, as under a running server, so all of its data is in the WAL."""
    with closing(apsw.Connection(str(home / "dali.db"))) as db:
        db.pragma("journal_mode", "wal")
        db.execute(SCHEMA)
        store(db, "m1", "use cone six")
        store(db, "m2", f"the key is {TOKEN}", archived=1, project=None, tags="broken")
        store(db, "m3", "edited the glaze", type="file_change", project="glazes", session=None)
        db.execute("INSERT INTO file_changes VALUES (1, 'm3', 'glaze.py', 'create', 'new', 2.0, 0)")
        log(db, "store_memory", "store_memory", {"content": "deletedindali"}, {"id": "m9"})
        log(db, "search_memory_error", "search_memory", {"query": f"{TOKEN} " + "word " * 99}, {"error": "x"})
        yield db


def taken_over(daemon):
    return [entry for entry in daemon.all("audit") if entry["time"].startswith("2026-03-04")]


def test_everything_is_taken_over_once_and_the_database_is_only_read(daemon, home, dali):
    files = {name: (home / name).read_bytes() for name in ("dali.db", "dali.db-wal")}
    assert b"cone six" not in files["dali.db"]
    assert added(daemon("import", path="~/dali.db")) == (1, 0, 3)
    assert files == {name: (home / name).read_bytes() for name in files}
    first = daemon("get", id="m1")
    assert (first["wing"], first["session"], first["type"]) == ("kiln", "s1", "decision")
    assert (first["tags"], first["metadata"], first["time"][:23]) == (["a"], {"k": 1}, TIME[:23])
    assert [(item["id"], item["wing"]) for item in daemon.all("list", archived=True)] == [("m2", None)]
    (change,) = daemon.all("file_changes")
    assert (change["id"], change["path"], change["change_type"], change["lines_added"]) == (
        "m3", "glaze.py", "create", 2,
    )  # fmt: skip
    search, stored = taken_over(daemon)
    assert (stored["method"], stored["client"], stored["ids"]) == ("remember", "mcp:store_memory", ["m9"])
    assert search["error"] and search["query"].endswith("word…")
    assert not remnants.in_files(daemon, [TOKEN.encode(), b"deletedindali"])

    store(dali, "m4", "a later note")
    log(dali, "list_recent_memories", "list_recent_memories", {}, {})
    assert added(daemon("import", path="~/dali.db", format="dali"))[2] == 1
    assert added(daemon("import", path="~/dali.db")) == (0, 0, 0)
    assert len(taken_over(daemon)) == 3 and daemon("verify")["ok"]


def test_what_was_forgotten_or_flushed_stays_out_and_each_user_has_their_own(daemon, dali):
    daemon("import", path="~/dali.db")
    assert added(daemon("import", path="~/dali.db", user="alice", wing="hers"))[2] == 3
    daemon("forget", ids=["m1"])
    daemon("flush", wing="glazes")
    store(dali, "m4", "older than the flush", project="glazes")
    assert added(daemon("import", path="~/dali.db")) == (0, 0, 0)
    assert texts(daemon) == []
    assert added(daemon("import", path="~/dali.db", user="alice", wing="hers"))[2] == 1
    assert texts(daemon, user="alice", wing="hers") == [
        "edited the glaze",
        "older than the flush",
        "use cone six",
    ]


def test_a_memory_that_came_without_content_can_be_edited(daemon, dali):
    store(dali, "m4", "")
    daemon("import", path="~/dali.db")
    assert daemon("update", id="m4", tags=["glaze"])["tags"] == ["glaze"]


def test_a_memory_that_came_with_more_metadata_than_we_take_can_be_edited(daemon, dali):
    metadata = {"notes": "glaze " * 20_000}
    dali.execute("UPDATE memories SET metadata = ? WHERE id = 'm1'", (json.dumps(metadata),))
    daemon("import", path="~/dali.db")
    assert daemon("update", id="m1", text="use cone ten")["metadata"] == metadata
    with pytest.raises(InvalidParams, match="metadata"):
        daemon("update", id="m1", metadata=metadata)
