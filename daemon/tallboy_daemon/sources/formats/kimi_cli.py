"""Kimi Code, and kimi-cli before it: each agent of a session appends its events to a `wire.jsonl`."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.sources.base import Batch, Cursor, Source, named_folder
from tallboy_daemon.sources.toolkit.content import epoch_ms, text_of
from tallboy_daemon.sources.toolkit.decoding import head_records, string
from tallboy_daemon.sources.toolkit.lines import read_lines, with_title
from tallboy_daemon.sources.toolkit.parts import (
    Block,
    Call,
    Part,
    PartsParser,
    Result,
    Words,
    function_call,
    without_spans,
    words_in,
)
from tallboy_daemon.sources.toolkit.records import optional_document
from tallboy_daemon.sources.toolkit.steps import Status

_AGENT_FOLDERS = ("agents", "subagents")


class KimiParser(PartsParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        folder = _session_folder(path)
        self._details = optional_document(folder / "state.json")
        self._subagent = _is_subagent(path)
        self._prompter: Role = "brief" if self._subagent else "user"
        self.session = folder.name or self.session
        named = string(self._details.get("cwd") or self._details.get("workDir"))
        self.cwd = self.cwd or named or _listed_folder(folder)

    def parse(self, record: Block) -> None:
        if "type" not in record:
            self._older(
                record["timestamp"], record["message"]["type"], record["message"].get("payload") or {}
            )
            return
        kind = record["type"]
        self.set_time(record.get("time") or record.get("created_at"))
        if kind == "context.append_message":
            self._say(record["message"].get("id"), self._message(record["message"], record.get("time")))
        elif kind == "context.append_loop_event":
            event = record["event"]
            self._say(event.get("uuid") or event.get("parentUuid"), self._event(event))
        else:  # Several other types repeat these two.
            self.noise += 1
            if kind == "context.apply_compaction":
                self.conversation.compacted = self.time

    def _say(self, id: object, parts: list[Part]) -> None:
        """A fork copies lines to the same places, so one without an id goes by its time and place."""
        forked = epoch_ms(self._details.get("createdAt")) if self._details.get("forkedFrom") else None
        key = self.key_for(id) if id else f"{self.time if self.dated else self.session}:{self.number}"
        inherited = self.time < (forked or 0)
        self.say_parts(key, parts, by_text=not id, subagent=self._subagent, inherited=inherited)

    def _message(self, message: Block, time: object) -> list[Part]:
        origin, custom = message.get("origin") or {}, self._details.get("custom") or {}
        if custom.get("imported_from_kimi_cli") and (epoch_ms(time) or 0) <= (
            epoch_ms(custom.get("imported_at")) or 0
        ):
            original = Path(string(custom.get("kimi_cli_source_path")) or "/") / "wire.jsonl"
            return [] if original.is_file() else self._imported(message)
        kind = origin.get("kind")
        if kind == "user" or (self._subagent and kind == "system_trigger"):
            return self._prompt(message["content"])
        if kind == "skill_activation" and origin.get("trigger") == "user-slash":
            return [Words(self._prompter, f"/{origin['skillName']} {origin.get('skillArgs') or ''}".rstrip())]
        return []

    def _imported(self, message: Block) -> list[Part]:
        """History from kimi-cli, whose own log is gone."""
        if message["role"] == "assistant":
            return self.chat_parts(message | {"tool_calls": message.get("toolCalls")})
        if message["role"] == "tool":
            return [Result(text_of(message["content"]), message.get("toolCallId"))]
        typed = message["role"] == "user" and (message.get("origin") or {}).get("kind") in (None, "user")
        return self._prompt(message["content"]) if typed else []

    def _prompt(self, content: object) -> list[Part]:
        said = self.parts_of(content, lambda block: words_in(block, self._prompter))
        text = "\n".join(part.text for part in said if isinstance(part, Words))
        return [Words(self._prompter, without_spans(text, "system-reminder", "system"))]

    def _event(self, event: Block) -> list[Part]:
        if event["type"] == "content.part":
            return self.parts_of(event["part"], lambda block: words_in(block, "assistant"))
        if event["type"] == "tool.call":
            return [Call(event["name"], event.get("args"), event.get("toolCallId"))]
        if event["type"] == "tool.result":
            result = event["result"]
            text, status = text_of(result.get("output")), Status(bool(result.get("isError")))
            return [Result(text, event.get("toolCallId"), status)]
        return []

    def _older(self, time: object, kind: str, payload: Block) -> None:
        self.set_time(time)
        parts: list[Part] = []
        if kind in ("TurnBegin", "SteerInput"):
            parts = self._prompt(payload["user_input"])
        elif kind == "ContentPart":
            parts = self.parts_of(payload, lambda block: words_in(block, "assistant"))
        elif kind == "ToolCall":
            parts = [function_call(payload)]
        elif kind == "ToolResult":
            value = payload["return_value"]
            text = text_of([value.get("output"), value.get("message")])
            parts = [Result(text, payload.get("tool_call_id"), Status(bool(value.get("is_error"))))]
        elif kind == "CompactionEnd":
            self.conversation.compacted = self.time
        self._say(None, parts)


def _session_folder(path: Path) -> Path:
    return path.parents[2] if path.parent.parent.name in _AGENT_FOLDERS else path.parent


def _is_copy(path: Path) -> bool:
    """What the model sees repeats the events, and would pass for a conversation of its own."""
    return path.match("context*.jsonl") and path.with_name("wire.jsonl").is_file()


def _is_subagent(path: Path) -> bool:
    return path.parent.parent.name in _AGENT_FOLDERS and path.parent.name != "main"


def _listed_folder(session: Path) -> str | None:
    """kimi-cli keeps a session under the MD5 of its working folder, and lists the folders."""
    listed = optional_document(session.parent.parent.parent / "kimi.json").get("work_dirs")
    for entry in listed if isinstance(listed, list) else ():
        if isinstance(entry, dict) and (path := string(entry.get("path"))):
            hashed = hashlib.md5(path.encode(errors="replace"), usedforsecurity=False).hexdigest()
            if session.parent.name.endswith(hashed):
                return path
    return None


class KimiCli(Source):
    agent = "kimi-cli"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [
            named_folder(home, environment, "KIMI_CODE_HOME", home / ".kimi-code") / "sessions",
            named_folder(home, environment, "KIMI_SHARE_DIR", home / ".kimi") / "sessions",
        ]

    def matches(self, path: Path) -> bool:
        return path.name == "wire.jsonl"

    def recognises(self, path: Path, head: bytes) -> bool:
        if _is_copy(path):
            return True
        first = next(head_records(head), {})
        if first.get("type") == "metadata":
            return "protocol_version" in first
        return isinstance(message := first.get("message"), dict) and message.get("type") == "TurnBegin"

    def companions(self, path: Path) -> list[Path]:
        return [] if _is_subagent(path) else [_session_folder(path) / "state.json"]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if _is_copy(path):
            return iter([Batch(cursor={})])
        details = optional_document(_session_folder(path) / "state.json")
        title = string(details.get("title") or details.get("custom_title"))
        batches = read_lines(path, cursor, KimiParser, finished=finished)
        return with_title(batches, cursor, None if title == "New Session" else title)
