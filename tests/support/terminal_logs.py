"""Invented logs of the agents that run in a terminal. Each tells any story in its agent's own format."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from tests.support import invented

SESSION = "5f0c2a1e-7b3d-4c58-9a16-2e8d4b6f0a71"
CWD = "/src/kiln"
TITLE = "Glaze cracks"
START = 1_767_225_600


@dataclass(frozen=True)
class Tool:
    """A call and its result."""

    name: str
    arguments: dict
    output: str
    failed: bool = False


STORY = [
    ("user", "Why does the glaze crack?"),
    ("thinking", "The cooling rate may be too high."),
    ("assistant", "I will read the firing schedule."),
    Tool("bash", {"command": "cat schedule.txt"}, "cool at 300 an hour"),
    Tool("write_file", {"path": "/src/kiln/locked.txt", "content": "80"}, "permission denied", failed=True),
    ("assistant", "It cools too fast: try 80 an hour."),
    ("user", "yes"),
    ("assistant", "Noted."),
    ("user", "yes"),
]


@dataclass(frozen=True)
class Invented:
    agent: str
    path: str
    """From the home folder."""
    tell: Callable
    """A story as records: lines, rows as `(table, *values)`, or one document."""
    schema: str | None = None
    beside: dict = field(default_factory=dict)
    """Other JSON files, by their path from the home folder."""
    titled: bool = True

    def lay(self, home, story=STORY, records=None):
        for name, content in self.beside.items():
            write_json(home / name, content)
        return self.write(home / self.path, self.tell(story) if records is None else records)

    def write(self, path, records):
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.schema:
            path.unlink(missing_ok=True)
        self.writer(path, records)
        return path

    @property
    def writer(self):
        if self.schema:
            return invented.tables(self.schema)
        if self.path.endswith("CURRENT"):
            return write_vibe_journal
        return invented.whole if self.path.endswith(".json") else invented.lines


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


def ms(second):
    return (START + second) * 1000


def uid(number):
    return f"{number:08x}{SESSION[8:]}"


def events(story):
    """Numbered from 1. A tool gives a `call` and a `result`, both with the call's id."""
    number = 0
    for step in story:
        call_id = f"call_{number + 1}"
        for kind, value in [("call", step), ("result", step)] if isinstance(step, Tool) else [step]:
            number += 1
            yield number, kind, value, call_id


def speaker(kind):
    return "user" if kind in ("user", "result") else "assistant"


def block(kind, value, thinking="thinking"):
    return {"type": thinking, thinking: value} if kind == "thinking" else {"type": "text", "text": value}


def function(tool, call_id):
    return {"id": call_id, "function": {"name": tool.name, "arguments": json.dumps(tool.arguments)}}


def qwen_line(number, kind, *parts, **fields):
    envelope = {"uuid": uid(number), "parentUuid": None, "sessionId": SESSION, "timestamp": iso(number)}
    return envelope | {"type": kind, "cwd": CWD, "message": {"parts": list(parts)}} | fields


def qwen_code(story):
    lines = [qwen_line(0, "system", subtype="custom_title", systemPayload={"customTitle": TITLE})]
    for number, kind, value, id in events(story):
        if kind == "call":
            part = {"functionCall": {"id": id, "name": value.name, "args": value.arguments}}
        elif kind == "result":
            response = {"error" if value.failed else "output": value.output}
            part = {"functionResponse": {"id": id, "name": value.name, "response": response}}
        else:
            part = {"text": value, "thought": kind == "thinking"}
        lines.append(qwen_line(number, "tool_result" if kind == "result" else speaker(kind), part))
    return lines


GOOSE = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, name, working_dir, session_type, created_at, parent_session_id);
CREATE TABLE messages (id, session_id, role, content_json, created_timestamp, metadata_json);
"""


def goose_lines(story):
    lines = [{"working_dir": CWD, "description": TITLE}]
    for number, kind, value, id in events(story):
        if kind == "call":
            call = {"status": "success", "value": {"name": value.name, "arguments": value.arguments}}
            part = {"type": "toolRequest", "id": id, "toolCall": call}
        elif kind == "result":
            outcome = {"content": [block("text", value.output)], "isError": value.failed}
            part = {"type": "toolResponse", "id": id, "toolResult": {"status": "success", "value": outcome}}
        else:
            part = block(kind, value)
        lines.append({"role": speaker(kind), "created": START + number, "content": [part]})
    return lines


def goose_row(role, second, *blocks, session=SESSION, visible=True):
    return "messages", None, session, role, json.dumps(blocks), START + second, {"userVisible": visible}


def goose(story):
    rows = [goose_row(m["role"], m["created"] - START, *m["content"]) for m in goose_lines(story)[1:]]
    return [("sessions", SESSION, TITLE, CWD, "user", "2026-01-01 00:00:00", None), *rows]


HERMES = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, source, title, cwd, started_at, parent_session_id, chat_type);
CREATE TABLE messages (id, session_id, role, timestamp REAL, content, reasoning, tool_calls,
    tool_call_id, tool_name, finish_reason, compacted);
"""
_HERMES_FIELDS = ("reasoning", "tool_calls", "tool_call_id", "tool_name", "finish_reason", "compacted")


def hermes_row(role, second, content, session=SESSION, **fields):
    return "messages", None, session, role, START + second, content, *map(fields.get, _HERMES_FIELDS)


def hermes(story):
    rows = [("sessions", SESSION, "cli", TITLE, CWD, START, None, None)]
    for number, kind, value, id in events(story):
        if kind == "call":
            rows.append(hermes_row("assistant", number, "", tool_calls=json.dumps([function(value, id)])))
        elif kind == "result":
            outcome = {"error" if value.failed else "output": value.output}
            rows.append(hermes_row("tool", number, outcome, tool_call_id=id, tool_name=value.name))
        elif kind == "thinking":
            rows.append(hermes_row("assistant", number, None, reasoning=value))
        else:
            rows.append(hermes_row(kind, number, value))
    return rows


def droid_line(number, role, *blocks, **fields):
    message = {"role": role, "content": list(blocks)} | fields
    return {"type": "message", "id": uid(number), "timestamp": iso(number), "message": message}


def droid(story):
    lines = [
        {"type": "session_start", "id": SESSION, "title": TITLE, "sessionTitle": "New Session", "cwd": CWD}
    ]
    for number, kind, value, id in events(story):
        if kind == "call":
            part = {"type": "tool_use", "id": id, "name": value.name, "input": value.arguments}
        elif kind == "result":
            part = {
                "type": "tool_result",
                "tool_use_id": id,
                "content": value.output,
                "is_error": value.failed,
            }
        else:
            part = block(kind, value)
        lines.append(droid_line(number, speaker(kind), part))
    return lines


def amp(story):
    messages = []
    for number, kind, value, id in events(story):
        if kind == "call":
            part = {"type": "tool_use", "id": id, "name": value.name, "input": value.arguments}
        elif kind == "result":
            failure = {"status": "error", "error": {"message": value.output}}
            run = failure if value.failed else {"status": "done", "result": {"output": value.output}}
            part = {"type": "tool_result", "toolUseID": id, "run": run}
        else:
            part = block(kind, value)
        dated = {"meta": {"sentAt": ms(number)}} if kind == "user" else {"usage": {"timestamp": iso(number)}}
        messages.append({"role": speaker(kind), "messageId": number - 1, "content": [part]} | dated)
    tree = {"uri": f"file://{CWD}", "repository": {"url": "https://example.org/potter/kiln.git"}}
    thread = {"id": SESSION, "created": ms(0), "title": TITLE, "messages": messages}
    return thread | {"env": {"initial": {"trees": [tree]}}}


def kimi_message(number, text, **origin):
    message = {"role": "user", "content": [block("text", text)], "origin": origin}
    return {"type": "context.append_message", "message": message, "time": ms(number)}


def kimi_code(story):
    lines = [{"type": "metadata", "protocol_version": "1.5", "created_at": ms(0)}]
    for number, kind, value, id in events(story):
        if kind == "user":
            lines.append({"type": "turn.prompt", "input": [block(kind, value)], "time": ms(number)})
            lines.append(kimi_message(number, value, kind="user"))
            continue
        event = {"uuid": uid(number), "toolCallId": id}
        if kind == "call":
            event |= {"type": "tool.call", "name": value.name, "args": value.arguments}
        elif kind == "result":
            event |= {"type": "tool.result", "result": {"output": value.output, "isError": value.failed}}
        else:
            event = {"uuid": uid(number), "type": "content.part", "part": block(kind, value, "think")}
        lines.append({"type": "context.append_loop_event", "event": event, "time": ms(number)})
    return lines


def kimi_cli(story):
    lines = [{"type": "metadata", "protocol_version": "1.10"}]
    for number, kind, value, id in events(story):
        if kind == "user":
            name, payload = "TurnBegin", {"user_input": value}
        elif kind == "call":
            name, payload = "ToolCall", function(value, id)
        elif kind == "result":
            outcome = {"output": value.output, "is_error": value.failed, "message": ""}
            name, payload = "ToolResult", {"tool_call_id": id, "return_value": outcome}
        else:
            name, payload = "ContentPart", block(kind, value, "think")
        lines.append({"timestamp": START + number + 0.25, "message": {"type": name, "payload": payload}})
    return lines


CRUSH = """
CREATE TABLE sessions (id TEXT PRIMARY KEY, title, parent_session_id);
CREATE TABLE messages (id TEXT PRIMARY KEY, session_id, role, parts, created_at, updated_at, finished_at,
    is_summary_message);
"""


def crush_parts(**parts):
    return json.dumps([{"type": kind, "data": data} for kind, data in parts.items()])


def crush_row(number, role, session=SESSION, updated=START, summary=0, **parts):
    return "messages", uid(number), session, role, crush_parts(**parts), START, updated, None, summary


def crush(story):
    rows = [("sessions", SESSION, TITLE, None)]
    for number, kind, value, id in events(story):
        if kind == "call":
            part = {"tool_call": {"id": id, "name": value.name, "input": json.dumps(value.arguments)}}
        elif kind == "result":
            part = {"tool_result": {"tool_call_id": id, "content": value.output, "is_error": value.failed}}
        else:
            part = {"reasoning": {"thinking": value}} if kind == "thinking" else {"text": {"text": value}}
        rows.append(crush_row(number, "tool" if kind == "result" else speaker(kind), **part, finish={}))
    return rows


def antigravity(story):
    lines = []
    for number, kind, value, _ in events(story):
        step = {
            "step_index": number - 1,
            "source": "MODEL",
            "type": "PLANNER_RESPONSE",
            "created_at": iso(number),
        }
        if kind == "user":
            content = (
                f"<USER_REQUEST>\n{value}\n</USER_REQUEST>\n<ADDITIONAL_METADATA>noon</ADDITIONAL_METADATA>"
            )
            step |= {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": content}
        elif kind == "call":
            arguments = {name: json.dumps(each) for name, each in value.arguments.items()}
            step["tool_calls"] = [{"name": value.name, "args": arguments}]
        elif kind == "result":
            content = f"Created At: {iso(number)}\nCompleted At: {iso(number)}\n\n{value.output}"
            step |= {"type": "GENERIC", "status": "ERROR" if value.failed else "DONE", "content": content}
        else:
            step["thinking" if kind == "thinking" else "content"] = value
        lines.append(step)
    return lines


def vibe_entries(story):
    entries = []
    for number, kind, value, _ in events(story):
        entry = {"id": uid(number), "createdAt": ms(number), "generationStatus": "completed"}
        if kind == "call":
            success = {
                "status": "completed",
                "output": {"type": "success", "structured_content": {"stdout": value.output}},
            }
            state = {"status": "failed", "error": {"message": value.output}} if value.failed else success
            detail = {"toolName": value.name, "input": value.arguments}
            entries.append(entry | {"type": "effect", "detail": detail, "state": state})
        elif kind == "thinking":
            entries.append(entry | {"type": "reasoning", "text": value})
        elif kind != "result":
            source = "turn_start" if kind == "user" else "harness"
            entries.append(
                entry | {"type": "message", "role": kind, "source": source, "content": [block(kind, value)]}
            )
    return entries


def write_vibe_store(folder, snapshot, changes, generation="0001"):
    journal = f"journal/{generation}.jsonl"
    manifest = {"projection_state": {"chunks": [generation]}, "recovery_journal_segment": {"path": journal}}
    write_json(folder / "chunks" / f"{generation}.json", snapshot)
    write_json(folder / "generations" / generation / "manifest.json", manifest)
    (folder / "journal").mkdir(exist_ok=True)
    invented.lines(
        folder / journal, [{"type": "projection_delta", "payload": {"delta": [c]}} for c in changes]
    )
    write_json(
        folder / "CURRENT",
        {"generation": generation, "store_format": "mistral.vibe.unified-session-store/v1"},
    )


def write_vibe_journal(path, entries):
    write_vibe_store(path.parent, [], [{"op": "append_entry", "entry": entry} for entry in entries])


def vibe_lines(story):
    lines = []
    for number, kind, value, id in events(story):
        line = {"role": speaker(kind), "injected": False, "message_id": uid(number)}
        if kind == "call":
            line["tool_calls"] = [function(value, id)]
        elif kind == "result":
            content = f"<tool_error>{value.output}</tool_error>" if value.failed else value.output
            line = {"role": "tool", "content": content, "tool_call_id": id, "name": value.name}
        else:
            line["reasoning_content" if kind == "thinking" else "content"] = value
        lines.append(line)
    return lines


_KIMI_CODE = f".kimi-code/sessions/wd_kiln/{SESSION}"
_KIMI_CLI = f".kimi/sessions/{hashlib.md5(CWD.encode()).hexdigest()}/{SESSION}"
_ANTIGRAVITY = ".gemini/antigravity-cli"
_VIBE_3, _VIBE_2 = (
    f".vibe/logs/session/unified/{SESSION}",
    ".vibe/logs/session/session_20260101_000000_5f0c2a1e",
)
VIBE_META = {
    "session_id": SESSION,
    "title": TITLE,
    "end_time": iso(60),
    "environment": {"working_directory": CWD},
}

LOGS = {
    "qwen-code": Invented("qwen-code", f".qwen/projects/-src-kiln/chats/{SESSION}.jsonl", qwen_code),
    "goose": Invented("goose", ".local/share/goose/sessions/sessions.db", goose, GOOSE),
    "goose-lines": Invented("goose", f".local/share/goose/sessions/{SESSION}.jsonl", goose_lines),
    "hermes": Invented("hermes", ".hermes/state.db", hermes, HERMES),
    "droid": Invented("droid", f".factory/sessions/-src-kiln/{SESSION}.jsonl", droid),
    "amp": Invented("amp", f".local/share/amp/threads/T-{SESSION}.json", amp),
    "kimi-code": Invented(
        "kimi-cli", f"{_KIMI_CODE}/agents/main/wire.jsonl", kimi_code,
        beside={f"{_KIMI_CODE}/state.json": {"cwd": CWD, "title": TITLE}},
    ),
    "kimi-cli": Invented(
        "kimi-cli", f"{_KIMI_CLI}/wire.jsonl", kimi_cli,
        beside={f"{_KIMI_CLI}/state.json": {"custom_title": TITLE}, ".kimi/kimi.json": {"work_dirs": [{"path": CWD}]}},
    ),
    "crush": Invented("crush", "kiln/.crush/crush.db", crush, CRUSH),
    "antigravity": Invented(
        "antigravity", f"{_ANTIGRAVITY}/brain/{SESSION}/.system_generated/logs/transcript.jsonl", antigravity,
        beside={f"{_ANTIGRAVITY}/history.jsonl": {"conversationId": SESSION, "workspace": CWD}}, titled=False,
    ),
    "mistral-vibe": Invented(
        "mistral-vibe", f"{_VIBE_3}/CURRENT", vibe_entries, beside={f"{_VIBE_3}/meta.json": VIBE_META}
    ),
    "mistral-vibe-2": Invented(
        "mistral-vibe", f"{_VIBE_2}/messages.jsonl", vibe_lines, beside={f"{_VIBE_2}/meta.json": VIBE_META}
    ),
}  # fmt: skip
