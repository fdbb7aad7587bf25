"""Gemini CLI: a JSONL log of operations per session, or before 0.39 one JSON document.

Removals and rewinds are disregarded: they change what the model sees, not what was said.
"""

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tallboy.words import Role
from tallboy_daemon.sources.base import Batch, Cursor, Source, named_folder
from tallboy_daemon.sources.toolkit.content import cut_spans, text_of, without_file_bodies
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, head_records, identifier, loads, string
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.records import RecordParser, from_start, optional_document, read_document
from tallboy_daemon.sources.toolkit.steps import TYPED, Status
from tallboy_daemon.sources.toolkit.streams import lines_of, read_head
from tallboy_daemon.sources.toolkit.tools import is_own_tool

Record = dict[str, Any]

_NOISE_OPENINGS = (
    "<session_context>",
    "<state_snapshot>",
    "System: Please continue.",
    "Binary content received",
)
_SUMMARY_ACKNOWLEDGED = "Got it. Thanks for the additional context!"
_SHELL_ECHO = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```", re.DOTALL)


class GeminiParser(RecordParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        self._outlines: dict[str, Record] = {}

    def parse(self, record: Record) -> None:
        if "$set" in record:
            self._header(record["$set"])
        elif "$patch" in record:
            patch = record["$patch"]
            for update in patch.get("updates") or [patch]:
                with self.one_record():
                    self._patch(update)
        elif "$rewindTo" in record:
            self.noise += 1
        elif "id" in record:
            self._outlines[record["id"]] = _outline(record)
            self._message(record)
        elif "sessionId" not in record:
            self.skip_unknown(record)
        else:
            self.session, self.cwd = identifier(record["sessionId"]), _project(self.path, record)
            self.state["subagent"] = record.get("kind") == "subagent"
            self.set_time(record.get("startTime"))
            self._header(record)

    def _header(self, fields: Record) -> None:
        if title := string(fields.get("summary")):
            self.conversation.title = title
        for message in fields.get("messages") or ():
            self.take(message)

    def _patch(self, update: Record) -> None:
        if "id" not in update:
            self.noise += 1
            return
        if update["id"] not in self._outlines:
            self._outlines = _outlines_in(self.path) | self._outlines
        outline = self._outlines[update["id"]]
        # What was shown as the prompt stands, whatever becomes of its expanded form.
        self._message(update | outline | ({"content": None} if outline["shown"] else {}))

    def _message(self, message: Record) -> None:
        key, kind = f"{self.session}:{identifier(message['id'])}", message["type"]
        self.set_time(message.get("timestamp"))
        content = message.get("displayContent") or message.get("content") or []
        parts = content if isinstance(content, list) else [content]
        if kind == "user":
            self._user(key, _spoken(parts))
        elif kind == "gemini":
            self._reply(key, message, parts)
        elif kind in ("info", "warning", "error"):
            self.noise += 1
        else:
            self.skip_unknown(message)

    def _user(self, key: str, text: str) -> None:
        text = cut_spans(text, "<hook_context>", "</hook_context>")
        if text.lstrip().startswith("<session_context>") and "</session_context>" in text:
            text = cut_spans(text, "<session_context>", "</session_context>")
        text = without_file_bodies(text)
        if text.lstrip().startswith("<state_snapshot>"):
            self.conversation.compacted = self.time
        shell = _SHELL_ECHO.match(text)
        if not text.strip() or text.lstrip().startswith(_NOISE_OPENINGS):
            self.noise += 1
        elif shell and (self.is_own_command(shell[1]) or self._own.note_result(text, TYPED)):
            return
        else:
            role: Role = "brief" if self.state.get("subagent") else "user"
            self.say(key, role, text, steps=self.typed_step() if shell else ())

    def _reply(self, key: str, message: Record, parts: list[Any]) -> None:
        thoughts = [[t.get("subject"), t.get("description")] for t in message.get("thoughts") or ()]
        flagged = [part.get("text") for part in parts if isinstance(part, dict) and part.get("thought")]
        if thoughts or "shown" not in message:
            self.say(f"{key}:thinking", "thinking", "\n\n".join(map(text_of, thoughts or flagged)))
        text = _spoken(parts)
        if text.lstrip().startswith(_NOISE_OPENINGS) or text == _SUMMARY_ACKNOWLEDGED:
            self.noise += 1
        else:
            self.say(key, "assistant", text)
        for index, call in enumerate(message.get("toolCalls") or ()):
            with self.one_record():
                self._tool(f"{key}:{call.get('id') or index}", call, message)

    def _tool(self, key: str, call: Record, message: Record) -> None:
        if is_own_tool(call.get("name") or message.get("tools", {}).get(call.get("id")) or ""):
            self.noise += 1
            return
        if "args" in call:
            self.say_call(key, call["name"], call["args"], key)
        result = call.get("result")
        text = text_of([_response(part) for part in (result if isinstance(result, list) else [result])])
        state = call.get("status")
        status = Status({"success": False, "error": True}.get(str(state)), stopped=state == "cancelled")
        # A stub that saves context must not replace the output.
        if text and not text.startswith("<tool_output_masked>"):
            self.say_result(f"{key}:result", text, key, status)
        else:
            self.note_ending(key, status)


def _spoken(parts: list[Any]) -> str:
    unspoken = ("thought", "functionCall", "functionResponse")
    return text_of([part for part in parts if isinstance(part, str) or not any(map(part.get, unspoken))])


def _response(part: object) -> object:
    if not isinstance(part, dict) or "functionResponse" not in part:
        return part
    response = part["functionResponse"].get("response")
    if isinstance(response, dict) and response.keys() & {"output", "error"}:
        return [response.get("output"), response.get("error")]
    return response


def _outline(message: Record) -> Record:
    """What a patch does not repeat about the message that it changes."""
    calls = message.get("toolCalls") or ()
    return {
        "type": message.get("type"),
        "timestamp": message.get("timestamp"),
        "shown": bool(message.get("displayContent")),
        "tools": {call.get("id"): call.get("name") for call in calls if isinstance(call, dict)},
    }


def _outlines_in(path: Path) -> dict[str, Record]:
    outlines: dict[str, Record] = {}
    for line in lines_of(path):
        try:
            record: Record = loads(line)
            messages = [record] if "id" in record else record.get("$set", record).get("messages", ())
            outlines |= {message["id"]: _outline(message) for message in messages}
        except BAD_RECORD:
            continue  # it was counted when it was first read
    return outlines


def _project(path: Path, header: Record) -> str | None:
    folder = next((parent.parent for parent in path.parents[:2] if parent.name == "chats"), None)
    if folder is None:
        return None
    if (marker := folder / ".project_root").is_file():
        return read_head(marker).decode(errors="replace").strip() or None
    projects = optional_document(folder.parent.parent / "projects.json").get("projects")
    for root, name in projects.items() if isinstance(projects, dict) else ():
        if name == folder.name or hashlib.sha256(root.encode()).hexdigest() == header.get("projectHash"):
            return str(root)
    return None


def _is_document(path: Path) -> bool:
    first_line, newline, _ = read_head(path).lstrip().partition(b"\n")
    if path.suffix == ".jsonl":
        return bool(newline) and first_line.strip() == b"{"
    header = next(head_records(first_line), None)
    return header is None or "messages" in header


def _read_document(path: Path) -> Iterator[Batch]:
    document = read_document(path, dict)
    parser = GeminiParser(path, {})
    parser.take(document | {"messages": []})
    messages = document.get("messages")
    for message in messages if isinstance(messages, list) else [None]:
        parser.take(message)
        if parser.full:
            yield parser.take_batch({})
    yield parser.take_batch({})


class Gemini(Source):
    agent = "gemini-cli"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        base = named_folder(home, environment, "GEMINI_CLI_HOME", home)
        return [base / ".gemini" / "tmp", base / ".cache" / ".gemini" / "tmp"]

    def descends(self, folder: Path) -> bool:
        return not {"tmp", "chats"}.isdisjoint((folder.name, folder.parent.name))

    def matches(self, path: Path) -> bool:
        if path.suffix not in (".json", ".jsonl") or ".tmp-" in path.name or ".unreadable-" in path.name:
            return False
        in_chats = path.parent.name == "chats" and path.name.startswith("session-")
        return in_chats or path.parent.parent.name == "chats"

    def recognises(self, path: Path, head: bytes) -> bool:
        opening = head[:1024].lstrip()
        return opening.startswith(b"{") and b'"sessionId"' in opening and b'"projectHash"' in opening

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if _is_document(path):
            return from_start(_read_document(path))
        return read_lines(path, cursor, GeminiParser, finished=finished)
