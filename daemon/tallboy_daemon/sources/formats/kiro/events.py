"""Kiro's appending logs: that of its command's release 2, and that of the editor and of release 3."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tallboy.words import Role
from tallboy_daemon.sources.base import Batch, Cursor
from tallboy_daemon.sources.formats.kiro.results import outcome
from tallboy_daemon.sources.toolkit.content import placeholder, text_of
from tallboy_daemon.sources.toolkit.decoding import identifier, string
from tallboy_daemon.sources.toolkit.folders import local_path
from tallboy_daemon.sources.toolkit.lines import read_lines, with_title
from tallboy_daemon.sources.toolkit.records import RecordParser, optional_document
from tallboy_daemon.sources.toolkit.steps import Status

Record = dict[str, Any]

_OPERATIONS: dict[str, Role] = {"Say": "assistant", "Reasoning": "thinking"}


class KiroParser(RecordParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        about = optional_document(description_of(path))
        if path.name == "messages.jsonl":
            self.session = path.parent.name
        folders = about.get("workspacePaths")
        self.cwd = self.cwd or local_path(
            folders[0] if isinstance(folders, list) and folders else about.get("cwd")
        )
        if not self.dated:
            self.set_time(about.get("created_at") or about.get("createdAt"))

    def parse(self, record: Record) -> None:
        if "payload" in record:
            self.set_time(record.get("timestamp"))
            self._event(f"{self.session}:{identifier(record['id'])}", record["payload"])
        elif record.get("kind") in ("Prompt", "AssistantMessage", "ToolResults"):
            self._message(record["data"], prompt=record["kind"] == "Prompt")
        elif record.get("kind") == "Compaction":
            self.conversation.compacted = self.time
            self.noise += 1
        else:
            self.skip_unknown(record)

    def _event(self, key: str, event: Record) -> None:
        kind, text = event["type"], text_of(event.get("content"))
        if kind == "user":
            self.say(key, "user", text)
        elif kind == "assistant" and (role := _OPERATIONS.get(event.get("operationType") or "Say")):
            self.say(f"{key}:{role}", role, text)
        elif kind == "tool_call":
            self.say_call(f"{key}:call", event["toolName"], event.get("args"), event.get("toolCallId"))
        elif kind == "tool_result":
            self.say_result(
                f"{key}:result", text, event.get("toolCallId"), Status(event.get("success") is False)
            )
        else:
            self.noise += 1

    def _message(self, message: Record, *, prompt: bool) -> None:
        key = f"{self.session}:{identifier(message.get('message_id') or self.number)}"
        self.set_time((message.get("meta") or {}).get("timestamp"))
        typed = []
        for index, block in enumerate(message["content"]):
            with self.one_record():
                if prompt and block["kind"] in ("text", "image"):
                    typed.append(
                        block["data"] if block["kind"] == "text" else placeholder(None, kind="image")
                    )
                else:
                    self._block(f"{key}:{index}", block["kind"], block.get("data"))
        self.say(key, "user", text_of(typed))

    def _block(self, key: str, kind: str, data: Any) -> None:
        if kind in ("text", "thinking"):
            text = data.get("text") if isinstance(data, dict) else data
            self.say(key, "assistant" if kind == "text" else "thinking", text_of(text))
        elif kind == "toolUse":
            self.say_call(key, data["name"], data.get("input"), data.get("toolUseId"))
        elif kind == "toolResult":
            text, status = outcome(data)
            self.say_result(key, text, data.get("toolUseId"), status)
        else:
            self.skip_unknown({"data": data})


def description_of(path: Path) -> Path:
    return path.with_name("session.json") if path.name == "messages.jsonl" else path.with_suffix(".json")


def read_events(path: Path, cursor: Cursor | None, *, finished: bool) -> Iterator[Batch]:
    title = string(optional_document(description_of(path)).get("title"))
    return with_title(read_lines(path, cursor, KiroParser, finished=finished), cursor, title)
