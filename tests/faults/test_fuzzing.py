"""Spoils a valid log of every format, and takes it all the way into a store. Also fuzzes what reads free text."""

import asyncio
import contextlib
import json
import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy.settings import Settings
from tallboy_daemon.recording.reader import Reader
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.registry import SOURCES, detect
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.upkeep import checks
from tests.daemon.sources import test_aider as aider
from tests.daemon.sources import test_chat_exports as exports
from tests.daemon.sources import test_claude_code as claude
from tests.daemon.sources import test_codex as codex
from tests.daemon.sources import test_copilot as copilot
from tests.daemon.sources import test_gemini as gemini
from tests.daemon.sources import test_opencode as opencode
from tests.daemon.sources import test_pi_and_openclaw as pi
from tests.daemon.sources import test_text as text
from tests.daemon.sources import test_vibecli as vibecli
from tests.daemon.text import test_redaction as redaction
from tests.support.databases import LiveDatabase

ODD = [
    None,
    True,
    -1,
    2**63,
    -(10**30),
    1e308,
    0.5,
    "",
    " ",
    "\0",
    "\ud800",
    "²",
    "0001-01-01T00:00+23:59",
    [],
    {},
]
ODD += [
    [None],
    [[]],
    [{}],
    {"type": []},
    {"text": 1},
    "x" * 5000,
    "~",
    '{"a":',
    "<tool_call name=",
    "/" + "a/" * 3000,
]
OPENCODE = """CREATE TABLE session(id, parent_id, directory, time_created, time_updated);
    CREATE TABLE message(id, session_id, time_created, time_updated, data);
    CREATE TABLE part(id, message_id, session_id, time_updated, data)"""
VIBECLI = """CREATE TABLE sessions(id, task, started_at, finished_at, parent_session_id);
    CREATE TABLE messages(session_id, role, content, created_at);
    CREATE TABLE steps(session_id, tool_name, input_summary, output)"""
OPENCLAW = """CREATE TABLE transcript_events(session_id, seq, created_at, event_json, event_zstd);
    CREATE TABLE session_windows(session_id, session_key, spawned_by)"""


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def whole(path, value):
    path.write_text(json.dumps(value))


def plain(path, parts):
    path.write_text("\n".join(map(str, parts)), errors="surrogatepass")


def tables(schema):
    def write(path, rows):
        database = LiveDatabase(path, f"BEGIN; {schema}")
        for table, *values in rows:
            database.insert(table, *(v if v is None or type(v) in (float, bool) else cell(v) for v in values))
        database.run("COMMIT")
        database.connection.close()

    return write


def cell(value):
    if isinstance(value, str):
        return value.encode(errors="surrogatepass") if "\ud800" in value else value
    return value if isinstance(value, int) and abs(value) < 2**63 else json.dumps(value)


def rows_of(insert, *arguments):
    rows = []
    insert(SimpleNamespace(insert=lambda *row: rows.append(row)), *arguments)
    return rows


ENTRIES = [pi.header("s"), *pi.TURNS]
CALL = {"id": "t", "name": "ls", "args": {}, "result": gemini.result("a.py")}
MAPPING = {
    "ask": exports.node(None, "user", "why?", create_time=1.7e9),
    "say": exports.node("ask", "assistant", "so"),
}
LOGS = [
    ("claude-code", f"{claude.SESSION}.jsonl", lines, claude.CONVERSATION),
    ("codex", f"rollout-2026-01-01T00-00-00-{codex.PARENT}.jsonl", lines, codex.HISTORY),
    ("gemini-cli", "session-1.jsonl", lines, [
        gemini.HEADER, gemini.message("1", "user", "why?"), gemini.message("2", "gemini", "so", toolCalls=[CALL]),
        {"$patch": {"id": "2", "content": "thus"}}, {"$set": {"messages": [gemini.message("3", "user", "and?")]}},
    ]),
    ("openclaw", "s.jsonl", lines, ENTRIES),
    ("openclaw", "openclaw-agent.sqlite", tables(OPENCLAW), [
        ("session_windows", "s", "agent:main:main", None),
        *(("transcript_events", "s", number, 1, entry, None) for number, entry in enumerate(ENTRIES)),
    ]),
    ("pi", "s.jsonl", lines, ENTRIES),
    ("copilot-cli", "events.jsonl", lines, [
        {"type": kind, "data": data, "id": f"e{number}", "timestamp": pi.at(number)}
        for number, (kind, data) in enumerate(copilot.EVENTS)
    ]),
    ("opencode", "opencode.db", tables(OPENCODE), rows_of(opencode.insert_session, "s")),
    ("chatgpt-export", "conversations.json", whole, [
        {"id": "c", "title": "t", "current_node": "say", "mapping": MAPPING},
    ]),
    ("claude-ai-export", "conversations.json", whole, [
        exports.claude("a", "why?") | {"name": "t", "created_at": pi.at(0)},
    ]),
    ("vibecli", "sessions.db", tables(VIBECLI), [*rows_of(vibecli.insert_run, "1"), ("steps", "1", "ls", ".", "a.py")]),
    ("vibecli", "1780000000-messages.json", whole, [{"role": role, "content": said} for role, said in vibecli.TURNS]),
    ("aider", ".aider.chat.history.md", plain, aider.HISTORY.splitlines()),
    ("vibecli-text", "chat.txt", plain, text.CHAT.splitlines()),
    ("text", "chat.txt", plain, text.CHAT.splitlines()),
    ("jsonl", "mine.jsonl", lines, [
        {"id": 1, "role": "user", "text": "why?", "session": "a", "cwd": "/src/kiln", "ts": 1767225600},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{}"}}]},
    ]),
]  # fmt: skip


def places(value, trail=()):
    """The way to every part of a value, except a row's table and the row as a whole."""
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list | tuple)
        else ()
    )
    for key, part in list(inner)[isinstance(value, tuple) :]:
        if not isinstance(part, tuple):
            yield (*trail, key)
        yield from places(part, (*trail, key))


def replaced(value, trail, new):
    if not trail:
        return new
    copy = dict(value) if isinstance(value, dict) else list(value)
    copy[trail[0]] = replaced(value[trail[0]], trail[1:], new)
    return copy


async def record(reader, source, path):
    """How many messages were read."""
    messages = 0
    for batch, prepared in reader.batches(source, str(path), None, finished=True):
        await reader.commit(prepared, lambda *_, batch=batch: json.dumps(batch.cursor))
        messages += sum(len(conversation.messages) for conversation in batch.conversations)
    return messages


def test_every_format_is_fuzzed():
    assert {log[0] for log in LOGS} == set(SOURCES)


@pytest.mark.parametrize("examples", [20, pytest.param(600, marks=pytest.mark.soak)])
@pytest.mark.parametrize(
    ("format", "name", "write", "valid"), LOGS, ids=[f"{log[0]}-{log[1][-4:]}" for log in LOGS]
)
def test_a_spoilt_log_is_read_or_refused_and_the_store_stays_sound(
    home, format, name, write, valid, examples
):
    store, path = Store(str(home / "store.db")), home / "agents" / "main" / "sessions" / name
    reader = Reader(store, Settings(), Events(), lambda: None)

    def lay(content):
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir(parents=True)
        write(path, content)

    @settings(max_examples=examples)
    @given(
        st.sampled_from(list(places(valid))),
        st.sampled_from(ODD),
        st.none() | st.tuples(st.floats(0, 1), st.binary()),
    )
    def check(trail, odd, noise):
        lay(replaced(valid, trail, odd))
        if noise:
            with path.open("r+b") as file:
                file.seek(int(noise[0] * path.stat().st_size))
                file.write(noise[1]) or file.truncate()
        with contextlib.suppress(Unreadable, OSError):  # All that `Source.read` may raise.
            detect(path)
            runner.run(record(reader, SOURCES[format], path))

    with asyncio.Runner() as runner, contextlib.closing(store):
        lay(valid)
        assert runner.run(record(reader, SOURCES[format], path))
        check()
        assert runner.run(store.read_apart(lambda db: checks.run(db, lambda *_: None)))[0] == []


SYNTAX = st.sampled_from([
    *("password", "api_key", "token", "Bearer ", "Authorization: ", "://", "@", ":", "=", '"', "'", "\\", "\n", " "),
    *("<private>", "</private>", "[REDACTED", "]", "-----BEGIN ", "İ", "ß", redaction.mixed(24)),
])  # fmt: skip


@given(
    st.lists(SYNTAX | st.text(max_size=3)).map("".join), st.lists(SYNTAX | st.text(max_size=3)).map("".join)
)
def test_a_token_is_redacted_whatever_surrounds_it(before, after):
    secret = redaction.mixed(36)
    assert secret not in redaction.redact(f"{before} {'ghp' + '_'}{secret} {after}")
