"""One invented log in each released format. Their bytes decide the released ids, so they never change."""

import json
import os

from tests.support.claude import said, session_id, tool_result
from tests.support.databases import LiveDatabase
from tests.support.logs import jsonl

TIME, MILLISECONDS, CWD = "2026-04-02T09:00:00.000Z", 1_775_120_400_000, "/src/loom"
ASKED, THOUGHT, ANSWER = (
    "Why does the warp keep snapping?",
    "Perhaps the heddles.",
    "The tension is too high.",
)


def claude_code():
    call = {"type": "tool_use", "id": "t1", "name": "Bash", "input": {"command": "cat tension.txt"}}
    return jsonl(
        said(ASKED, cwd=CWD),
        said([{"type": "thinking", "thinking": THOUGHT}, call], "call", "assistant", 1, CWD),
        tool_result("41 newtons", "t1"),
        said(ANSWER, role="assistant", second=2, cwd=CWD),
    )


def codex():
    def line(kind, **payload):
        return {"timestamp": TIME, "type": kind, "payload": payload}

    return jsonl(
        line("session_meta", id="019d4d6a-0000-7000-8000-000000000001", cwd=CWD),
        line("response_item", type="message", role="user", content=[{"text": ASKED}]),
        line("event_msg", type="user_message", message=ASKED),
        line("response_item", type="reasoning", summary=[{"type": "summary_text", "text": THOUGHT}]),
        line("response_item", type="function_call", name="shell", arguments='{"cmd":"ls"}', call_id="c1"),
        line("response_item", type="function_call_output", call_id="c1", output="tension.txt"),
        line("event_msg", type="agent_message", message=ANSWER),
        line("response_item", type="message", role="assistant", content=[{"text": ANSWER}]),
    )


def gemini_cli():
    result = [{"functionResponse": {"response": {"output": "tension.txt"}}}]
    call = {"id": "t", "name": "list_directory", "args": {"path": "."}, "result": result}
    return jsonl(
        {"sessionId": "gemini-1", "projectHash": "0f", "startTime": TIME},
        {"id": "m1", "timestamp": TIME, "type": "user", "content": ASKED},
        {"id": "m2", "timestamp": TIME, "type": "gemini", "content": ANSWER, "toolCalls": [call]},
    )


def pi(session="pi-1"):
    def entry(number, role, content, **more):
        message = {"role": role, "content": content} | more
        return {"type": "message", "id": f"{session}-{number}", "timestamp": TIME, "message": message}

    return jsonl(
        {"type": "session", "id": session, "timestamp": TIME, "cwd": CWD},
        entry(1, "user", ASKED),
        entry(2, "assistant", [{"type": "toolCall", "id": "t", "name": "ls", "arguments": {}}]),
        entry(3, "toolResult", "tension.txt", toolCallId="t"),
        entry(4, "assistant", [{"type": "text", "text": ANSWER}]),
    )


def copilot_cli():
    events = [
        ("session.start", {"sessionId": "copilot-1", "context": {"cwd": CWD}}),
        ("user.message", {"content": ASKED}),
        ("tool.execution_start", {"toolCallId": "1", "toolName": "view"}),
        ("tool.execution_complete", {"toolCallId": "1", "result": {"content": "41 newtons"}}),
        ("assistant.message", {"content": ANSWER}),
    ]
    return jsonl(
        *({"type": k, "data": d, "id": f"e{n}", "timestamp": TIME} for n, (k, d) in enumerate(events))
    )


def chatgpt_export():
    def node(parent, role, text):
        content = {"content_type": "text", "parts": [text]}
        message = {"author": {"role": role}, "content": content, "create_time": MILLISECONDS / 1000}
        return {"parent": parent, "message": message}

    mapping = {"n1": node(None, "user", ASKED), "n2": node("n1", "assistant", ANSWER)}
    return json.dumps(
        [{"id": "chatgpt-1", "title": "Warp", "current_node": "n2", "mapping": mapping}]
    ).encode()


def claude_ai_export():
    turns = [("human", ASKED), ("assistant", ANSWER)]
    messages = [{"uuid": who, "sender": who, "text": text, "created_at": TIME} for who, text in turns]
    return json.dumps([{"uuid": "claude-ai-1", "name": "Warp", "chat_messages": messages}]).encode()


def aider():
    return f"# aider chat started at 2026-04-02 09:00:00\n\n#### {ASKED}  \n\n{ANSWER}\n\n> Applied edit to a.py  \n"


def vibecli():
    return json.dumps([{"role": "user", "content": ASKED}, {"role": "assistant", "content": ANSWER}]).encode()


def numbered():
    turns = enumerate([("user", ASKED), ("assistant", ANSWER)], 1)
    return jsonl(*({"session": "own", "id": n, "role": r, "content": t, "time": TIME} for n, (r, t) in turns))


def unnumbered():
    turns = [("user", ASKED), ("assistant", "Yes?"), ("user", ASKED), ("assistant", ANSWER)]
    return jsonl(*({"role": role, "content": text} for role, text in turns))


def opencode(path):
    database = LiveDatabase(
        path,
        """CREATE TABLE session(id, parent_id, directory, time_created, time_updated);
        CREATE TABLE message(id PRIMARY KEY, session_id, time_created, time_updated, data);
        CREATE TABLE part(id, message_id, session_id, time_updated, data)""",
    )
    database.insert("session", "opencode-1", None, CWD, MILLISECONDS, MILLISECONDS)
    for number, (role, text) in enumerate([("user", ASKED), ("assistant", ANSWER)]):
        database.insert(
            "message", f"m{number}", "opencode-1", MILLISECONDS + number, MILLISECONDS, {"role": role}
        )
        database.insert(
            "part", f"p{number}", f"m{number}", "opencode-1", MILLISECONDS, {"type": "text", "text": text}
        )
    database.connection.close()


def lay(folder):
    """Writes them below `folder`, and returns each one's format and path."""
    files = [
        ("claude-code", f"{session_id('warp')}.jsonl", claude_code()),
        ("codex", "rollout.jsonl", codex()),
        ("gemini-cli", "session-1.jsonl", gemini_cli()),
        ("pi", "pi.jsonl", pi()),
        ("openclaw", "agents/main/sessions/claw.jsonl", pi("openclaw-1")),
        ("copilot-cli", "events.jsonl", copilot_cli()),
        ("chatgpt-export", "chatgpt.json", chatgpt_export()),
        ("claude-ai-export", "claude.json", claude_ai_export()),
        ("aider", ".aider.chat.history.md", aider().encode()),
        ("vibecli", "traces/1775120400-messages.json", vibecli()),
        ("jsonl", "numbered.jsonl", numbered()),
        ("jsonl", "unnumbered.jsonl", unnumbered()),
        (
            "text",
            "chat.txt",
            f"User: Is the shuttle worn?\nAssistant: No.\nUser: {ASKED}\nAssistant: No.\n".encode(),
        ),
    ]
    for _, name, content in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        os.utime(folder / name, (MILLISECONDS / 1000,) * 2)
    opencode(folder / "opencode.db")
    return [*((format, folder / name) for format, name, _ in files), ("opencode", folder / "opencode.db")]
