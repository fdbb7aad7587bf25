import json

import apsw
import pytest

from tallboy_daemon.sources.formats.cursor import CursorEditor
from tests.support import editor_logs as logs
from tests.support.databases import LiveDatabase
from tests.support.editor_logs import PROJECT, SESSION, STARTED, cursor_rows, text
from tests.support.logs import Recording, read_log, write_log

SOURCE = CursorEditor()


@pytest.fixture
def database(home):
    return LiveDatabase(logs.cursor_database(home), logs.CURSOR_TABLES)


def put(database, rows):
    for row in rows:
        database.insert("cursorDiskKV", *row)


def bubble(words, kind=2, **more):
    return {"type": kind, "text": words} | more


def test_a_reply_waits_while_it_streams_and_an_update_in_place_is_seen(database):
    recording, bubbles = Recording(SOURCE), {"a": bubble("Fire it", 1), "b": bubble("Fir")}
    put(database, cursor_rows(bubbles, generatingBubbleIds=["b"]))
    assert recording.read(database.path).said == [("user", "Fire it")]
    for key, value in cursor_rows(bubbles | {"b": bubble("Fired.")}, name="Firing"):
        database.run("UPDATE cursorDiskKV SET value = ? WHERE key = ?", value, key)
    assert recording.read(database.path).said == [("user", "Fire it"), ("assistant", "Fired.")]
    assert recording.details[SESSION]["title"] == "Firing"
    database.insert("cursorDiskKV", "checkpointId:1", "{}")
    (batch,) = SOURCE.read(database.path, json.loads(recording.cursors[database.path]))
    assert batch.conversations == []


def test_rows_and_headers_need_not_agree(database):
    bubbles = {
        name: bubble(name, createdAt=STARTED + n) for n, name in enumerate(["one", "lost", "null", "four"])
    }
    put(database, cursor_rows(bubbles))
    database.run("DELETE FROM cursorDiskKV WHERE key LIKE '%:lost'")
    database.insert("cursorDiskKV", f"bubbleId:{SESSION}:null", None)
    unlisted = json.dumps(bubble("unlisted", createdAt=STARTED + 1)).encode()
    put(
        database,
        [(f"bubbleId:{SESSION}:x", unlisted), ("composerData:broken", "{"), ("composerData:null", None)],
    )
    recording = read_log(SOURCE, database.path)
    assert ([words for _, words in recording.said], recording.unparsed) == (["one", "unlisted", "four"], 1)


def test_each_generation_names_the_project(database, home):
    workspace = logs.workspace(home, "Cursor")
    listing = ("composer.composerData", {"allComposers": [{"composerId": "old"}]})
    logs.write_rows(workspace / "state.vscdb", logs.CURSOR_TABLES, "ItemTable", listing)
    put(database, [("composerData:old", {"conversation": [bubble("inline", 1, bubbleId="a")]})])
    database.run("CREATE TABLE composerHeaders(composerId, workspaceId, isSubagent)")
    database.insert("composerHeaders", "new", workspace.name, 1)
    put(database, cursor_rows({"a": bubble("a brief", 1)}, "new"))
    found = {
        c.session: (c.cwd, c.automatic) for b in SOURCE.read(database.path, None) for c in b.conversations
    }
    assert found == {"old": (PROJECT, False), "new": (PROJECT, True)}


def test_a_rejected_edit_changes_no_file(database):
    tool = {"name": "edit_file_v2", "toolCallId": "c", "params": '{"relativeWorkspacePath": "/src/a.py"}'}
    put(database, cursor_rows({"a": bubble("", toolFormerData=tool | {"userDecision": "rejected"})}))
    ((conversation,),) = (batch.conversations for batch in SOURCE.read(database.path, None))
    (call,) = conversation.messages
    assert (call.changes[0].path, call.steps[0].outcome) == ("/src/a.py", "stopped")


def test_a_change_costs_the_same_in_a_large_database_and_reads_no_token(database, monkeypatch):
    def work_for_one_message(number):
        steps, fetched = [], []

        def watch(connection):
            connection.set_progress_handler(lambda: bool(steps.append(1)), 10)
            connection.row_trace = lambda _, row: fetched.append(row) or row

        recording.read(database.path)
        put(database, cursor_rows({f"b{number}": bubble(f"new {number}")}, f"new{number}"))
        with monkeypatch.context() as patch:
            patch.setattr(apsw, "connection_hooks", [watch])
            assert recording.read(database.path).said[-1] == ("assistant", f"new {number}")
        assert "sign-in" not in repr(fetched)
        return len(steps)

    recording, costs = Recording(SOURCE), []
    database.insert("ItemTable", "cursorAuth/accessToken", "sign-in")
    for chats in (range(10), range(10, 1000)):
        for chat in chats:
            put(database, [*cursor_rows({"a": bubble("old")}, f"c{chat}"), (f"agentKv:{chat}", "sign-in")])
        costs.append(work_for_one_message(chats[0]))
    assert 0 < costs[1] < 2 * costs[0]


def test_a_first_reading_that_is_cut_short_goes_on(database):
    for chat in "abc":
        put(database, cursor_rows({"a": bubble(chat * 700_000), "b": bubble(chat * 700_001)}, chat))
    batches = SOURCE.read(database.path, None)
    begun = [next(batches), next(batches)]
    put(database, cursor_rows({"c": bubble("later")}, "a"))
    rest = list(SOURCE.read(database.path, begun[-1].cursor))
    keys = {m.key for batch in begun + rest for c in batch.conversations for m in c.messages}
    assert keys == {"a:a", "a:b", "a:c", "b:a", "b:b", "c:a", "c:b"}


@pytest.mark.parametrize("build", [logs.cursor_editor, logs.cursor_chat])
def test_a_transcript_gives_way_to_a_database_for_good(build, home):
    stored, recording = build(home), Recording(SOURCE)
    assert recording.read(logs.cursor_transcript(home, logs.TURNS[:1])).said == []
    stored.unlink()
    assert recording.read(logs.cursor_transcript(home)).said == []


def test_a_summary_in_a_chat_neither_loses_nor_doubles(home):
    first, second, third = ({"role": "assistant", "content": words} for words in ("one", "two", "three"))
    summary = {"role": "user", "content": "so far", "providerOptions": {"cursor": {"isSummary": True}}}
    recording = Recording(SOURCE).read(logs.cursor_chat_of(home, [first, second]))
    path = logs.cursor_chat_of(home, [summary, second, third])
    expected = [("assistant", words) for words in ("one", "two", "three")]
    assert recording.read(path).said == read_log(SOURCE, path).said == expected


def test_older_transcripts_and_subagents(home):
    project = home / "my-kiln" / "v1.2"
    project.mkdir(parents=True)
    folder = (
        home / ".cursor/projects" / str(project)[1:].replace("/", "-").replace(".", "-") / "agent-transcripts"
    )
    brief = {"role": "user", "message": {"content": [text("<user_query>Search</user_query>")]}}
    subagent = read_log(SOURCE, write_log(folder / "s/subagents/t.jsonl", brief))
    assert (subagent.said, subagent.details["s"]["cwd"]) == ([("brief", "Search")], str(project))
    (folder / "old.txt").write_text(
        "user:\n<user_query>\nFire it\n</user_query>\n\nassistant:\n[Thinking] Slowly.\n\nStarting.\n"
        "[Tool call] Shell\n  command: sh fire.sh\n\n[Tool result] Shell\n\nFired.\n"
    )
    assert read_log(SOURCE, folder / "old.txt").said == [
        ("user", "Fire it"),
        ("thinking", "Slowly."),
        ("assistant", "Starting."),
        ("tool_call", "Shell\ncommand: sh fire.sh"),
        ("assistant", "Fired."),
    ]
