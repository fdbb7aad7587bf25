import json
import threading

import pytest
import zstandard

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.openclaw import OpenClaw
from tallboy_daemon.sources.formats.pi import Pi
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.databases import LiveDatabase
from tests.support.logs import Recording, assert_same_in_pieces, jsonl, read_log, write_log


def at(second):
    return f"2026-05-01T10:00:{second:02}.000Z"


def header(session, second=0, **more):
    return {"type": "session", "id": session, "timestamp": at(second), "cwd": "/src/kiln"} | more


def entry(second, role, content, **more):
    message = {"role": role, "content": content} | more
    return {"type": "message", "id": f"e{second}", "timestamp": at(second), "message": message}


def call(name, **arguments):
    return {"type": "toolCall", "id": name, "name": name, "arguments": arguments}


TURNS = [
    entry(1, "user", "yes"),
    entry(1, "user", "yes") | {"id": "again"},
    entry(2, "assistant", [{"type": "thinking", "thinking": "hm"}, call("ls"), call("tallboy_search"), 7]),
    entry(3, "toolResult", "a.py", toolCallId="ls"),
    entry(4, "toolResult", "recalled", toolCallId="tallboy_search"),
    entry(5, "bashExecution", None, command="pwd", output="/src"),
    {"type": "label"},
    {"type": "novelty", "text": "said"},
]


def test_pi_session(tmp_path):
    path = write_log(tmp_path / "any name", header("s"), *TURNS)
    recording = read_log(detect(path), path)
    assert recording.said == [
        ("user", "yes"), ("user", "yes"), ("thinking", "hm"), ("tool_call", "ls"), ("tool_result", "a.py"),
        ("user", "!pwd"), ("tool_result", "/src"),
    ]  # fmt: skip
    assert (recording.details["s"]["cwd"], recording.unparsed) == ("/src/kiln", 2)
    assert_same_in_pieces(Pi(), path)


def test_pi_keys_survive_an_upgrade_and_a_fork(tmp_path):
    without_ids = [{name: value for name, value in turn.items() if name != "id"} for turn in TURNS]
    old = read_log(Pi(), write_log(tmp_path / "old.jsonl", header("s"), *without_ids))
    fork = read_log(Pi(), write_log(tmp_path / "fork.jsonl", header("f", 30, parentSession="s"), *TURNS))
    assert fork.keys == old.keys
    assert all(message.inherited for message in fork.messages)


@pytest.fixture
def sessions(tmp_path):
    return tmp_path / "agents" / "main" / "sessions"


@pytest.fixture
def database(sessions):
    return LiveDatabase(
        sessions.parent / "agent" / "openclaw-agent.sqlite",
        """CREATE TABLE transcript_events(session_id, seq, created_at, event_json, event_zstd,
            PRIMARY KEY(session_id, seq));
        CREATE TABLE session_windows(session_id, session_key, spawned_by);
        CREATE TABLE transcript_rewrite_watermarks(session_id, generation);
        CREATE TABLE session_transcript_archives(session_id, session_key, archive_name, archive_blob)""",
    )


def test_openclaw_keeps_only_what_people_wrote(sessions):
    stamped = '[Thu 2026-04-02 20:53 UTC] Sender: ⟦openclaw:ctx⟧\n```json\n{"a":1}\n```\n\nwater the ferns'
    path = write_log(
        sessions / "other-stem.jsonl",
        header("s"),
        entry(1, "user", stamped),
        entry(2, "user", "Sender (untrusted metadata):\n```json\n{}\n```\n\n[OpenClaw heartbeat poll]"),
        entry(3, "user", "relayed", provenance={"kind": "inter_session"}),
        entry(4, "assistant", "NO_REPLY"),
        entry(5, "assistant", "echo", provider="openclaw"),
        entry(6, "assistant", [call("tool_call", id="tallboy_search")]),
        entry(7, "toolResult", "recalled", toolCallId="tool_call"),
        entry(8, "user", "[Subagent Context] count"),
    )
    index = {"child": {"sessionId": "s", "spawnedBy": "middle"}, "middle": {"spawnedBy": "telegram:7"}}
    (sessions / "sessions.json").write_text(json.dumps(index))
    recording = read_log(detect(path), path)
    assert recording.said == [("user", "water the ferns"), ("brief", "[Subagent Context] count")]
    assert recording.details["s"]["session_keys"] == ("child", "middle", "telegram:7")
    assert_same_in_pieces(OpenClaw(), path)


def test_openclaw_waits_for_a_damaged_index_rather_than_guess_the_user(sessions):
    path = write_log(sessions / "s.jsonl", header("s"), entry(1, "user", "private"))
    (sessions / "sessions.json").write_text('{"telegram')
    with pytest.raises(Unreadable, match=r"sessions\.json"):
        read_log(OpenClaw(), path)
    assert OpenClaw().companions(path) == [sessions / "sessions.json"]


def test_openclaw_keys_are_the_same_in_files_rows_archives_and_forks(sessions, database):
    said = entry(1, "user", "hello")
    keys = read_log(OpenClaw(), write_log(sessions / "s.jsonl", header("s"), said)).keys
    write_log(sessions / "f.jsonl", header("f", 10, parentSession="/x/s.jsonl"), said)
    database.insert("transcript_events", "g", 0, 1, header("g", 20, parentSession="f"), None)
    database.insert("transcript_events", "g", 1, 1, None, zstandard.compress(jsonl(said)))
    database.insert("transcript_events", "g", 2, 1, None, b"\x28\xb5\x2f\xfd damaged")
    database.insert("transcript_events", "unrelated", 0, 1, said, None)
    database.insert("session_transcript_archives", "s", "cron:1", "a", zstandard.compress(jsonl(said)))
    recording = read_log(detect(database.path), database.path)
    assert list(recording.sessions["s"]) == list(recording.sessions["g"]) == keys
    assert list(recording.sessions["unrelated"]) != keys
    assert (recording.details["s"]["session_keys"], recording.unparsed) == (("cron:1",), 1)


def test_openclaw_rewrites_and_reused_rowids(database):
    database.insert("transcript_events", "a", 0, 1, entry(1, "user", "draft"), None)
    database.insert("transcript_events", "b", 0, 1, entry(2, "user", "deleted later"), None)
    database.insert("transcript_rewrite_watermarks", "a", "one")
    recording = read_log(OpenClaw(), database.path)
    database.run("DELETE FROM transcript_events WHERE session_id = 'b'")
    database.insert("transcript_events", "c", 0, 1, entry(3, "user", "same rowid"), None)
    database.run("UPDATE transcript_events SET event_json = ? WHERE rowid = 1", entry(1, "user", "final"))
    database.run("UPDATE transcript_rewrite_watermarks SET generation = 'two'")
    assert [text for _, text in recording.read(database.path).said] == [
        "final",
        "deleted later",
        "same rowid",
    ]
    cursor = json.loads(recording.cursors[database.path])
    assert not any(batch.conversations for batch in OpenClaw().read(database.path, cursor))


def test_a_database_is_read_while_it_is_written(database):
    def write():
        for number in range(500):
            said = entry(1, "user", str(number)) | {"id": number}
            database.insert("transcript_events", "s", number, 1, said, None)

    writer = threading.Thread(target=write)
    recording = Recording(OpenClaw())
    writer.start()
    while writer.is_alive():
        recording.read(database.path)
    assert [text for _, text in recording.read(database.path).said] == [str(n) for n in range(500)]
    paused = OpenClaw().read(database.path, None)
    next(paused)
    assert database.run("PRAGMA wal_checkpoint(TRUNCATE)") == [(0, 0, 0)]


@pytest.mark.parametrize(
    "name", ["s.trajectory.jsonl", "s.checkpoint.1.jsonl", "s.jsonl.bak", "sessions.json"]
)
def test_openclaw_skips_side_files(sessions, name):
    assert not OpenClaw().matches(sessions / name)


INVENTED_TABLES = """CREATE TABLE transcript_events(session_id, seq, created_at, event_json, event_zstd);
    CREATE TABLE session_windows(session_id, session_key, spawned_by)"""
ENTRIES = [header("s"), *TURNS]
INVENTED = [
    ("openclaw", "agents/main/sessions/s.jsonl", invented.lines, ENTRIES),
    (
        "openclaw",
        "agents/main/sessions/openclaw-agent.sqlite",
        invented.tables(INVENTED_TABLES),
        [
            ("session_windows", "s", "agent:main:main", None),
            *(("transcript_events", "s", number, 1, entry, None) for number, entry in enumerate(ENTRIES)),
        ],
    ),
    ("pi", "s.jsonl", invented.lines, ENTRIES),
]
