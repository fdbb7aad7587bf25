import json
import os

import pytest

from tallboy_daemon.sources.formats.opencode import OpenCode
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.databases import LiveDatabase
from tests.support.logs import Recording, read_log

T = 1_770_000_000_000
TOOL = {"type": "tool", "tool": "ls", "state": {"status": "completed", "input": {}, "output": "a.py"}}
MESSAGES = {
    "user": [{"type": "text", "text": "list"}, {"type": "text", "text": "injected", "synthetic": True}],
    "assistant": [
        {"type": "step-start"},
        {"type": "text", "text": "Listing"},
        TOOL,
        {"type": "novelty", "text": "said"},
    ],
}
SAID = [("user", "list"), ("assistant", "Listing"), ("tool_call", "ls"), ("tool_result", "a.py")]


@pytest.fixture
def database(tmp_path):
    return LiveDatabase(
        tmp_path / "opencode.db",
        """CREATE TABLE session(id, parent_id, directory, time_created, time_updated);
        CREATE TABLE message(id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE part(id, message_id, session_id, time_updated, data);
        CREATE TABLE session_message(id, session_id, type, seq, time_created, time_updated, data)""",
    )


def insert_session(database, session, started=T, parent=None):
    database.insert("session", session, parent, "/src/kiln", started, started)
    for number, (role, parts) in enumerate(MESSAGES.items()):
        database.insert("message", f"{session}{number}", session, T + number, T, {"role": role})
        for index, part in enumerate(parts):
            database.insert("part", f"{session}{number}{index}", f"{session}{number}", session, T, part)


def write_tree(storage, session, started=T):
    files = {f"session/p/{session}": {"projectID": "p", "time": {"created": started}}}
    for number, (role, parts) in enumerate(MESSAGES.items()):
        files[f"message/{session}/{session}{number}"] = {"role": role, "time": {"created": T + number}}
        files |= {f"part/{session}{number}/{index}": part for index, part in enumerate(parts)}
    for name, data in files.items():
        (storage / name).parent.mkdir(parents=True, exist_ok=True)
        (storage / f"{name}.json").write_text(json.dumps(data))
    return storage / "session" / "p" / f"{session}.json"


def test_every_layout_and_fork_gives_the_same_keys(tmp_path, database):
    path = write_tree(tmp_path / "storage", "s")
    tree = read_log(detect(path), path)
    assert (tree.said, tree.unparsed) == (SAID, 1)
    assert tmp_path / "storage/part/s1/1.json" in OpenCode().companions(path)
    assert read_log(OpenCode(), write_tree(tmp_path / "storage", "f", T + 9)).keys == tree.keys

    insert_session(database, "s")
    insert_session(database, "f", T + 9)
    tables = read_log(detect(database.path), database.path)
    assert list(tables.sessions["s"]) == list(tables.sessions["f"]) == tree.keys

    tool = {"type": "tool", "name": "ls", "state": {"content": [{"type": "text", "text": "a.py"}]}}
    database.run("DELETE FROM message")
    database.insert("session_message", "s0", "s", "user", 0, T, T, {"text": "list"})
    content = [MESSAGES["assistant"][1], tool]
    database.insert("session_message", "s1", "s", "assistant", 1, T, T, {"content": content})
    database.insert("session_message", "s2", "s", "model-switched", 2, T, T, {})
    migrated = read_log(OpenCode(), database.path)
    assert (migrated.said, migrated.keys, migrated.unparsed) == (SAID, tree.keys, 0)


def test_a_part_that_grows_is_updated_though_the_session_row_lags(database):
    insert_session(database, "s")
    recording = read_log(OpenCode(), database.path)
    grown = {"type": "text", "text": "Listing files"}
    database.run("UPDATE part SET data = ?, time_updated = ? WHERE id = 's11'", grown, T + 50)
    assert recording.read(database.path).said == [SAID[0], ("assistant", "Listing files"), *SAID[2:]]
    assert recording.unparsed == 1


def test_a_subagents_prompt_is_a_brief(database):
    insert_session(database, "s")
    insert_session(database, "t", parent="s")
    assert read_log(OpenCode(), database.path).said == [*SAID, ("brief", "list"), *SAID[1:]]


def test_a_pass_resumes_after_any_batch(database):
    for number in range(5):
        database.insert(
            "session_message", f"m{number}", f"s{number}", "user", 0, T, T, {"text": "x" * 600_000}
        )
    recording = Recording(OpenCode())
    first = next(OpenCode().read(database.path, None))
    recording.cursors[database.path] = json.dumps(first.cursor)
    database.insert("session_message", "late", "a", "user", 0, T, T, {"text": "late"})
    sessions = {part.session for part in first.conversations} | set(recording.read(database.path).sessions)
    assert sessions == {"a", "s0", "s1", "s2", "s3", "s4"}


def test_the_database_that_the_environment_names_is_the_only_other_one_read(home, monkeypatch):
    assert not OpenCode().matches(home / "work.db")
    monkeypatch.setenv("OPENCODE_DB", "~/work.db")
    assert home in OpenCode().roots(home, os.environ)
    assert OpenCode().matches(home / "work.db") and not OpenCode().matches(home / "other.db")


INVENTED_TABLES = """CREATE TABLE session(id, parent_id, directory, time_created, time_updated);
    CREATE TABLE message(id, session_id, time_created, time_updated, data);
    CREATE TABLE part(id, message_id, session_id, time_updated, data)"""
INVENTED = [
    ("opencode", "opencode.db", invented.tables(INVENTED_TABLES), invented.rows_of(insert_session, "s"))
]
