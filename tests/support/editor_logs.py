"""Invented logs of the agents that live in editors, one builder for each layout.

A builder takes a home folder and turns, puts the log where its agent would, and returns its path. Called again
with more turns, it changes the log as its agent does. The session is `SESSION`, in the project `PROJECT`.
"""

import base64
import hashlib
import json
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import apsw
import zstandard

from tests.support import invented
from tests.support.databases import LiveDatabase
from tests.support.logs import write_log

SESSION, PROJECT, STARTED = "sess_kiln", "/src/kiln", 1_770_000_000_000
CURSOR_TABLES = """CREATE TABLE IF NOT EXISTS ItemTable(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB);
    CREATE TABLE IF NOT EXISTS cursorDiskKV(key TEXT UNIQUE ON CONFLICT REPLACE, value BLOB)"""


class Turn(NamedTuple):
    prompt: str
    command: str
    output: str
    reply: str


TURNS = (
    Turn("Why did the glaze crack?", "cat firing.log", "cooled in one hour", "It cooled too fast."),
    Turn("go on", "sh cool.sh 8", "cooling over eight hours", "The kiln now cools slowly."),
    Turn("go on", "sh check.sh", "no cracks", "The new tiles are whole."),
)


def timed(turns):
    return [(number, STARTED + number * 60_000, turn) for number, turn in enumerate(turns)]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def write_rows(path, schema, table, *rows):
    database = LiveDatabase(path, schema)
    with closing(database.connection):
        for row in rows:
            database.insert(table, *row)
    return path


def user_folder(home, editor="Code"):
    return home / ".config" / editor / "User"


def workspace(home, editor="Code"):
    return write_json(
        user_folder(home, editor) / "workspaceStorage/w1/workspace.json", {"folder": f"file://{PROJECT}"}
    ).parent


def text(words):
    return {"type": "text", "text": words}


def cursor_database(home):
    return user_folder(home, "Cursor") / "globalStorage/state.vscdb"


def cursor_rows(bubbles, session=SESSION, **details):
    """For `cursorDiskKV`: bubbles by their names, then the chat that lists them."""
    listed = [{"bubbleId": name, "type": bubble["type"]} for name, bubble in bubbles.items()]
    chat = {"createdAt": STARTED, "text": "an unsent draft", "fullConversationHeadersOnly": listed} | details
    return [
        *((f"bubbleId:{session}:{name}", b) for name, b in bubbles.items()),
        (f"composerData:{session}", chat),
    ]


def cursor_editor(home, turns=TURNS):
    bubbles = {}
    for n, time, turn in timed(turns):
        tool = {"name": "run_terminal_cmd", "toolCallId": f"c{n}", "status": "completed"}
        tool |= {
            "params": json.dumps({"command": turn.command}),
            "result": json.dumps({"output": turn.output}),
        }
        bubbles[f"z{n}"] = {"type": 1, "text": turn.prompt, "createdAt": time}
        bubbles[f"y{n}"] = {"type": 2, "text": "", "toolFormerData": tool, "createdAt": time}
        bubbles[f"x{n}"] = {"type": 2, "text": turn.reply, "createdAt": time}
    header = {"composerId": SESSION, "workspaceIdentifier": {"uri": {"fsPath": PROJECT}}}
    path = cursor_database(home)
    write_rows(path, CURSOR_TABLES, "ItemTable", ("composer.composerHeaders", {"allComposers": [header]}))
    return write_rows(path, CURSOR_TABLES, "cursorDiskKV", *cursor_rows(bubbles, name="Glaze"))


def cursor_chat_of(home, messages):
    blobs = [json.dumps(message).encode() for message in messages]
    root = b"".join(b"\x0a\x20" + hashlib.sha256(blob).digest() for blob in blobs) + b"\x50\x01"
    meta = {
        "agentId": SESSION,
        "name": "Glaze",
        "createdAt": STARTED,
        "latestRootBlobId": hashlib.sha256(root).hexdigest(),
    }
    schema = """CREATE TABLE IF NOT EXISTS blobs(id TEXT PRIMARY KEY ON CONFLICT IGNORE, data BLOB);
        CREATE TABLE IF NOT EXISTS meta(key TEXT PRIMARY KEY ON CONFLICT REPLACE, value TEXT)"""
    path = home / ".cursor/chats/0a1b" / SESSION / "store.db"
    write_rows(path, schema, "blobs", *((hashlib.sha256(blob).hexdigest(), blob) for blob in [*blobs, root]))
    return write_rows(path, schema, "meta", ("0", json.dumps(meta).encode().hex()))


def cursor_chat(home, turns=TURNS):
    messages = [{"role": "user", "content": f"<user_info>\nWorkspace Path: {PROJECT}\n</user_info>"}]
    for n, _, turn in timed(turns):
        call = {
            "type": "tool-call",
            "toolCallId": f"c{n}",
            "toolName": "Shell",
            "args": {"command": turn.command},
        }
        messages += [
            {"role": "user", "content": [text(f"<user_query>\n{turn.prompt}\n</user_query>")]},
            {"role": "assistant", "content": [call]},
            {
                "role": "tool",
                "content": [{"type": "tool-result", "toolCallId": f"c{n}", "result": turn.output}],
            },
            {"role": "assistant", "content": turn.reply},
        ]
    return cursor_chat_of(home, messages)


def cursor_transcript(home, turns=TURNS):
    """It has no results."""
    lines = []
    for turn in turns:
        call = {"type": "tool_use", "name": "Shell", "input": {"command": turn.command}}
        prompt = f'<attached_files path="{PROJECT}/a.py"/>\n<user_query>\n{turn.prompt}\n</user_query>'
        lines += [
            {"role": "user", "message": {"content": [text(prompt)]}},
            {"role": "assistant", "message": {"content": [text("[REDACTED]"), call]}},
            {"role": "assistant", "message": {"content": [text(f"{turn.reply}\n\n[REDACTED]")]}},
            {"type": "turn_ended"},
        ]
    return write_log(home / f".cursor/projects/src-kiln/agent-transcripts/{SESSION}/{SESSION}.jsonl", *lines)


def copilot_chat(home, turns=TURNS):
    changes = [{"kind": 0, "v": {"sessionId": SESSION, "creationDate": STARTED, "requests": []}}]
    for n, time, turn in timed(turns):
        terminal = {"commandLine": {"original": turn.command}, "terminalCommandOutput": {"text": turn.output}}
        call = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolCallId": f"c{n}"}
        request = {"requestId": f"r{n}", "timestamp": time, "message": {"text": turn.prompt}, "response": []}
        response = ["requests", n, "response"]
        changes += [
            {"kind": 1, "k": ["inputState", "inputText"], "v": "an unsent draft"},
            {"kind": 2, "k": ["requests"], "v": [request]},
            {
                "kind": 2,
                "k": response,
                "v": [call | {"toolSpecificData": terminal}, {"value": turn.reply[:4]}],
            },
            {"kind": 2, "k": response, "i": 1, "v": [{"value": turn.reply}]},
            {"kind": 1, "k": ["requests", n, "modelState"], "v": {"completedAt": time + 9}},
        ]
    return write_log(workspace(home) / f"chatSessions/{SESSION}.jsonl", *changes)


def copilot_chat_transcript(home, turns=TURNS):
    """It has no results."""
    events = [("session.start", STARTED, {"sessionId": SESSION})]
    for n, time, turn in timed(turns):
        call = {"toolCallId": f"c{n}", "toolName": "run_in_terminal", "arguments": {"command": turn.command}}
        events += [("user.message", time, {"content": turn.prompt}), ("tool.execution_start", time, call)]
        events += [("assistant.message", time, {"content": turn.reply})]
    lines = [
        {"type": kind, "id": n, "timestamp": time, "data": data}
        for n, (kind, time, data) in enumerate(events)
    ]
    return write_log(workspace(home) / f"GitHub.copilot-chat/transcripts/{SESSION}.jsonl", *lines)


def cline_session_of(home, messages, name=SESSION, agent="lead"):
    folder = home / ".cline/data/sessions" / SESSION
    write_json(
        folder / f"{SESSION}.json", {"cwd": PROJECT, "started_at": STARTED, "metadata": {"title": "Glaze"}}
    )
    return write_json(
        folder / f"{name}.messages.json", {"sessionId": name, "agent": agent, "messages": messages}
    )


def cline_session(home, turns=TURNS):
    messages = []
    for n, time, turn in timed(turns):
        result = [{"query": turn.command, "result": turn.output, "success": True}]
        for role, block in (
            ("user", text(f'<user_input mode="act">{turn.prompt}</user_input>')),
            ("user", text("[SYSTEM] Call a tool.")),
            (
                "assistant",
                {
                    "type": "tool_use",
                    "id": f"c{n}",
                    "name": "run_commands",
                    "input": {"commands": [turn.command]},
                },
            ),
            ("user", {"type": "tool_result", "tool_use_id": f"c{n}", "content": result}),
            (
                "assistant",
                {
                    "type": "tool_use",
                    "id": f"s{n}",
                    "name": "submit_and_exit",
                    "input": {"summary": turn.reply},
                },
            ),
            ("user", {"type": "tool_result", "tool_use_id": f"s{n}", "content": f"Recorded: {turn.reply}"}),
        ):
            messages.append({"id": f"m{len(messages)}", "role": role, "ts": time, "content": [block]})
    return cline_session_of(home, messages)


def shown(time, kind, words, **flags):
    return {"ts": time, "type": "say", "say": kind, "text": words} | flags


def task_of(home, entries, history, extension="rooveterinaryinc.roo-cline"):
    folder = user_folder(home) / "globalStorage" / extension / "tasks" / SESSION
    write_json(folder / "api_conversation_history.json", history)
    return write_json(folder / "ui_messages.json", entries)


def task(home, turns, extension):
    entries, history = [], []
    details = text(
        f"<environment_details>\n# Current Workspace Directory ({PROJECT}) Files\n</environment_details>"
    )
    for n, time, turn in timed(turns):
        entries += [
            shown(time, "user_feedback" if n else "text", turn.prompt),
            shown(time + 1, "api_req_started", json.dumps({"request": turn.prompt})),
            shown(time + 2, "command", turn.command),
            shown(time + 3, "command_output", turn.output),
            shown(time + 5, "completion_result", turn.reply),
        ]
        for later, role, content in (
            (1, "user", [text(f"<user_message>\n{turn.prompt}\n</user_message>"), details]),
            (2, "assistant", f"<execute_command>\n<command>{turn.command}</command>\n</execute_command>"),
            (
                4,
                "user",
                [text(f"[execute_command for '{turn.command}'] Result:"), text(turn.output), details],
            ),
            (
                5,
                "assistant",
                f"<attempt_completion>\n<result>\n{turn.reply}\n</result>\n</attempt_completion>",
            ),
        ):
            history.append({"role": role, "content": content, "ts": time + later})
    return task_of(home, entries, history, extension)


def cline_task(home, turns=TURNS):
    return task(home, turns, "saoudrizwan.claude-dev")


def roo_task(home, turns=TURNS):
    return task(home, turns, "rooveterinaryinc.roo-cline")


def kilo_task(home, turns=TURNS):
    return task(home, turns, "kilocode.kilo-code")


KILO_TABLES = """CREATE TABLE IF NOT EXISTS session(
        id UNIQUE ON CONFLICT IGNORE, parent_id, directory, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS message(id UNIQUE ON CONFLICT IGNORE, session_id, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS part(id UNIQUE ON CONFLICT IGNORE, message_id, session_id, time_updated, data);
    CREATE TABLE IF NOT EXISTS session_message(id, session_id, type, seq, time_created, time_updated, data)"""


def kilo_database(home, turns=TURNS, session=SESSION, parent=None):
    path, messages, parts = home / ".local/share/kilo/kilo.db", [], []
    for n, time, turn in timed(turns):
        state = {"status": "completed", "input": {"command": turn.command}, "output": turn.output}
        reply = [{"type": "tool", "tool": "bash", "state": state}, text(turn.reply)]
        for later, (role, content) in enumerate([("user", [text(turn.prompt)]), ("assistant", reply)]):
            name = f"{session}{n}{role}"
            messages.append((name, session, time + later, time + later, {"role": role}))
            parts += [(f"{name}{index}", name, session, time, part) for index, part in enumerate(content)]
    write_rows(path, KILO_TABLES, "session", (session, parent, PROJECT, STARTED, STARTED))
    write_rows(path, KILO_TABLES, "message", *messages)
    return write_rows(path, KILO_TABLES, "part", *parts)


def zed_of(home, thread, session=SESSION, parent=None):
    """`thread` is a document, or the bytes that stand for one."""
    data = thread if isinstance(thread, bytes) else zstandard.compress(json.dumps(thread).encode())
    schema = """CREATE TABLE IF NOT EXISTS threads(
        id TEXT PRIMARY KEY ON CONFLICT REPLACE, summary, updated_at, data_type, data, parent_id, created_at)"""
    row = session, "Glaze", STARTED + len(data), "zstd", data, parent, STARTED
    return write_rows(home / ".local/share/zed/threads/threads.db", schema, "threads", row)


def zed(home, turns=TURNS, **details):
    messages = []
    for n, _, turn in timed(turns):
        call = {
            "id": f"c{n}",
            "name": "terminal",
            "input": {"type": "json", "value": {"command": turn.command}},
        }
        messages += [
            {"User": {"content": [{"Text": turn.prompt}]}},
            {
                "Agent": {
                    "content": [{"ToolUse": call}],
                    "tool_results": {f"c{n}": {"content": {"Text": turn.output}}},
                }
            },
            "Resume",
            {"Agent": {"content": [{"Text": turn.reply}], "tool_results": {}}},
        ]
    trees = [{"worktree_path": PROJECT, "git_state": {"remote_url": "git@example.com:pots/kiln.git"}}]
    thread = {
        "version": "0.3.0",
        "initial_project_snapshot": {"worktree_snapshots": trees},
        "messages": messages,
    }
    return zed_of(home, thread, **details)


def item(role, content, **more):
    return {
        "message": {"role": role, "content": content},
        "contextItems": [{"content": "an attached file"}],
    } | more


def continue_of(home, history):
    write_json(
        home / ".continue/sessions/sessions.json", [{"sessionId": SESSION, "dateCreated": str(STARTED)}]
    )
    session = {
        "sessionId": SESSION,
        "title": "Glaze",
        "workspaceDirectory": f"file://{PROJECT}",
        "history": history,
    }
    return write_json(home / f".continue/sessions/{SESSION}.json", session)


def continue_session(home, turns=TURNS):
    history = []
    for turn in turns:
        call = {"id": "c", "function": {"name": "Bash", "arguments": json.dumps({"command": turn.command})}}
        state = {"toolCallId": "c", "status": "done", "output": [{"content": turn.output}]}
        history += [
            item("user", [text(turn.prompt)]),
            {"message": {"role": "assistant", "content": "", "toolCalls": [call]}, "toolCallStates": [state]},
            {"message": {"role": "tool", "content": turn.output, "toolCallId": "c"}},
            item("assistant", turn.reply),
        ]
    return continue_of(home, history)


def kiro_command(home, turns=TURNS):
    lines = []
    for n, time, turn in timed(turns):
        ended = {
            "kind": "json",
            "data": {"exit_status": "exit status: 0", "stdout": turn.output, "stderr": ""},
        }
        for kind, block, data in (
            ("Prompt", "text", turn.prompt),
            (
                "AssistantMessage",
                "toolUse",
                {"toolUseId": f"c{n}", "name": "shell", "input": {"command": turn.command}},
            ),
            ("ToolResults", "toolResult", {"toolUseId": f"c{n}", "content": [ended]}),
            ("AssistantMessage", "text", turn.reply),
        ):
            message = {"message_id": f"m{len(lines)}", "content": [{"kind": block, "data": data}]}
            lines.append({"kind": kind, "data": message | {"meta": {"timestamp": time // 1000}}})
    write_json(
        home / f".kiro/sessions/cli/{SESSION}.json", {"cwd": PROJECT, "title": "Glaze", "created_at": STARTED}
    )
    return write_log(home / f".kiro/sessions/cli/{SESSION}.jsonl", *lines)


def kiro_editor(home, turns=TURNS):
    lines, folder = [], home / ".kiro/sessions/0a1b" / SESSION
    for n, time, turn in timed(turns):
        for payload in (
            {"type": "user", "content": turn.prompt},
            {
                "type": "tool_call",
                "toolCallId": f"c{n}",
                "toolName": "execute_bash",
                "args": {"command": turn.command},
            },
            {"type": "tool_result", "toolCallId": f"c{n}", "content": turn.output, "success": True},
            {"type": "assistant", "operationType": "Summary", "content": "What has happened so far"},
            {"type": "assistant", "content": turn.reply},
        ):
            lines.append({"id": f"m{len(lines)}", "timestamp": time, "payload": payload})
    write_json(folder / "session.json", {"id": SESSION, "title": "Glaze", "workspacePaths": [PROJECT]})
    return write_log(folder / "messages.jsonl", *lines)


def kiro_older_command(home, turns=TURNS):
    history = []
    for n, time, turn in timed(turns):
        call = {"id": f"c{n}", "name": "execute_bash", "args": {"command": turn.command}}
        result = {"tool_use_id": f"c{n}", "content": [{"Json": {"exit_status": "0", "stdout": turn.output}}]}
        history += [
            {
                "user": {"timestamp": time, "content": {"Prompt": {"prompt": turn.prompt}}},
                "assistant": {"ToolUse": {"content": "", "tool_uses": [call]}},
            },
            {
                "user": {"content": {"ToolUseResults": {"tool_use_results": [result]}}},
                "assistant": {"Response": {"content": turn.reply}},
            },
        ]
    schema = """CREATE TABLE IF NOT EXISTS conversations_v2(
        key, conversation_id UNIQUE ON CONFLICT REPLACE, value, updated_at)"""
    row = PROJECT, SESSION, {"history": history}, STARTED + len(history)
    return write_rows(home / ".local/share/kiro-cli/data.sqlite3", schema, "conversations_v2", row)


def kiro_older_editor(home, turns=TURNS):
    """It has no calls."""
    storage, history = user_folder(home, "Kiro") / "globalStorage/kiro.kiroagent", []
    for n, _, turn in timed(turns):
        actions = [{"actionType": "readFiles"}, {"actionType": "say", "output": {"message": turn.reply}}]
        executions = storage / hashlib.sha256(PROJECT.encode()).hexdigest()[:32] / "4c1d"
        write_json(executions / f"file{n}", {"executionId": f"e{n}", "actions": actions})
        history += [item("user", [text(turn.prompt)]), item("assistant", "On it.", executionId=f"e{n}")]
    folder = storage / "workspace-sessions" / base64.urlsafe_b64encode(PROJECT.encode()).decode()
    return write_json(folder / f"{SESSION}.json", {"history": history})


EDITOR_LOGS = {
    "cursor": (cursor_editor, cursor_chat, cursor_transcript),
    "copilot-chat": (copilot_chat, copilot_chat_transcript),
    "cline": (cline_session, cline_task),
    "roo-code": (roo_task,),
    "kilo-code": (kilo_database, kilo_task),
    "zed": (zed,),
    "continue": (continue_session,),
    "kiro": (kiro_command, kiro_editor, kiro_older_command, kiro_older_editor),
}


def as_invented(agent, build):
    """The main file of a log, as `invented.every_log` lists it."""
    with tempfile.TemporaryDirectory() as home:
        path = build(Path(home), TURNS[:2])
        name, data = str(path.relative_to(home)), path.read_bytes()
        if path.suffix == ".jsonl":
            return agent, name, invented.lines, [json.loads(line) for line in data.splitlines()]
        if path.suffix == ".json":
            return agent, name, invented.whole, json.loads(data)
        with closing(apsw.Connection(str(path))) as connection:
            schema = dict(connection.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'table'"))
            rows = [
                (table, *map(decoded, row))
                for table in schema
                for row in connection.execute(f"SELECT * FROM {table}")
            ]
        return agent, name, invented.tables(";".join(schema.values())), rows


def decoded(cell):
    """So that a fuzzer can reach into it."""
    if isinstance(cell, bytes):
        cell = (zstandard.decompress(cell) if cell.startswith(zstandard.FRAME_HEADER) else cell).decode(
            "latin-1"
        )
    return json.loads(cell) if isinstance(cell, str) and cell.startswith("{") else cell
