import json

import pytest

from tallboy_daemon.sources.formats.vibecli import VibeCli
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.databases import LiveDatabase
from tests.support.logs import Recording, read_log

RUN, T = "1780000000", 1_780_000_000_000
TABLES = """CREATE TABLE sessions(id, task, started_at, finished_at, parent_session_id);
    CREATE TABLE messages(session_id, role, content, created_at);
    CREATE TABLE steps(session_id, tool_name, input_summary, output)"""
TURNS = [
    ("system", "You are an agent."),
    ("user", "log in with [REDACTED] now"),
    ("assistant", 'Looking.\n<tool_call name="read_file">\n<path>a.py</path>\n</tool_call>'),
    ("user", "✅ Tool `read_file` result: pass"),
    ("user", "You did not call a tool."),
    ("assistant", "Done."),
]
SAID = [
    ("user", "log in with plum now"), ("assistant", "Looking."), ("tool_call", "read_file\npath: a.py"),
    ("tool_result", "✅ Tool `read_file` result: pass"), ("assistant", "Done."),
]  # fmt: skip


@pytest.fixture
def database(tmp_path):
    database = LiveDatabase(tmp_path / "sessions.db", TABLES)
    insert_run(database, RUN)
    return database


def insert_run(database, session, parent=None):
    database.insert("sessions", session, "log in", T, T + 9, parent)
    database.insert("messages", session, "user", "log in with plum now", T)
    database.insert("messages", session, "assistant", "Done.", T + 9)


def write_trace(folder, session, turns):
    path = folder / "traces" / f"{session}-messages.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps([{"role": role, "content": text} for role, text in turns]))
    return path


@pytest.mark.parametrize("order", [1, -1])
def test_database_and_trace_are_one_transcript(tmp_path, database, order):
    recording = Recording(VibeCli())
    for path in [database.path, write_trace(tmp_path, RUN, TURNS)][::order]:
        assert detect(path).agent == "vibecli"
        assert recording.read(path).said == SAID


def test_forks_and_resumed_runs_inherit(tmp_path, database):
    original = read_log(VibeCli(), write_trace(tmp_path, RUN, TURNS)).keys
    resumed = read_log(VibeCli(), write_trace(tmp_path, "1780000500", [*TURNS, ("user", "and out")]))
    assert (resumed.keys[:-1], resumed.said[-1]) == (original, ("user", "and out"))
    insert_run(database, "fork", RUN)
    assert list(read_log(VibeCli(), database.path).sessions["fork"]) == [original[0], original[-1]]


@pytest.mark.parametrize("name", [RUN, "for-kim"])
def test_a_copy_in_another_folder_has_its_originals_keys(home, name):
    (own := home / ".vibecli").mkdir()
    insert_run(LiveDatabase(own / "sessions.db", TABLES), RUN)
    original = read_log(VibeCli(), write_trace(own, RUN, TURNS)).keys
    assert read_log(VibeCli(), write_trace(home, name, TURNS)).keys == original
    other = read_log(VibeCli(), write_trace(home, name, [("user", "log out"), TURNS[-1]]))
    assert other.said == [("user", "log out"), SAID[-1]]


def test_a_pruned_trace_moves_no_key(tmp_path, database):
    recording = read_log(VibeCli(), write_trace(tmp_path, RUN, TURNS))
    recording.read(write_trace(tmp_path, RUN, [*TURNS[:2], TURNS[-1], ("user", "more")]))
    assert recording.said == [*SAID, ("user", "more")]


def test_steps_stand_in_for_a_missing_trace(database):
    database.insert("steps", RUN, "bash", "ls", "a.py")
    steps = [("tool_call", "bash\nls"), ("tool_result", "a.py")]
    assert read_log(VibeCli(), database.path).said == [SAID[0], *steps, SAID[-1]]


ROWS = invented.rows_of(insert_run, "1")
INVENTED = [
    (
        "vibecli",
        "sessions.db",
        invented.tables(TABLES),
        [*ROWS[:-1], ("steps", "1", "ls", ".", "a.py"), ROWS[-1]],
    ),
    (
        "vibecli",
        "1780000000-messages.json",
        invented.whole,
        [{"role": role, "content": said} for role, said in TURNS],
    ),
]
