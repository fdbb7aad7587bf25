"""Continue: a JSON file for each session, written whole by its editor extension or its command."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Batch, Cursor, Source, named_folder
from tallboy_daemon.sources.toolkit.content import placeholder, text_of
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.folders import local_path
from tallboy_daemon.sources.toolkit.records import index_entry, list_in, read_document
from tallboy_daemon.sources.toolkit.rewritten import TurnParser, read_rewritten
from tallboy_daemon.sources.toolkit.steps import Status

Item = dict[str, Any]

INDEX = "sessions.json"
_UNTITLED = ("Untitled Session", "New Session")


class ContinueParser(TurnParser):
    @classmethod
    def read(cls, path: Path, cursor: Cursor | None) -> Iterator[Batch]:
        document = read_document(path, dict)
        parser = cls(path, string(document.get("sessionId")) or path.stem)
        updated, parser.cwd = parser.time, cls.project(path, document)
        parser.set_time(index_entry(path.with_name(INDEX), "sessionId", path.stem).get("dateCreated"))
        title = string(document.get("title"))
        parser.conversation.title = None if title in _UNTITLED else title
        for item in list_in(document, "history", path):
            parser.take(item)
        parser.date_last_turn(updated)
        return read_rewritten(parser, cursor)

    @staticmethod
    def project(path: Path, document: Item) -> str | None:
        return local_path(document.get("workspaceDirectory"))

    def parse(self, record: Item) -> None:
        message = record["message"]
        role, text = message["role"], _text(message.get("content"))
        is_summary = bool(text) and text == record.get("conversationSummary")
        if name := string(message.get("id")):
            self.follow_id(name)
        elif role == "user" or is_summary:
            self.follow_text(text)
        if is_summary or role == "system":
            self.noise += 1
        elif role in ("user", "thinking"):
            self.add(role, text)
        elif role == "assistant":
            self.reply(record, text)
        elif role == "tool":
            self.add_result(text, message.get("toolCallId"))
        else:
            self.skip_unknown(record)

    def reply(self, item: Item, text: str) -> None:
        self.add("thinking", text_of((item.get("reasoning") or {}).get("text")))
        self.add("assistant", text)
        states = {s["toolCallId"]: s for s in item.get("toolCallStates") or [item.get("toolCallState")] if s}
        for call in item["message"].get("toolCalls") or [state["toolCall"] for state in states.values()]:
            state = states.get(call.get("id"), {})
            if state.get("status") != "generating":
                self.add_call(call["function"]["name"], call["function"].get("arguments"), call.get("id"))
                output = text_of([each.get("content") for each in state.get("output") or ()])
                ended = str(state.get("status"))
                status = Status({"done": False, "errored": True}.get(ended), stopped=ended == "canceled")
                self.add_result(output, call.get("id"), status)


def _text(content: object) -> str:
    parts = content if isinstance(content, list) else [content]
    return text_of(
        [placeholder(None, kind="image") if isinstance(p, dict) and "imageUrl" in p else p for p in parts]
    )


class Continue(Source):
    agent = "continue"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [named_folder(home, environment, "CONTINUE_GLOBAL_DIR", home / ".continue") / "sessions"]

    def descends(self, folder: Path) -> bool:
        return folder.name == "sessions"

    def matches(self, path: Path) -> bool:
        return path.suffix == ".json" and path.parent.name == "sessions" and path.name != INDEX

    def recognises(self, path: Path, head: bytes) -> bool:
        is_session = b'"contextItems"' in head or (b'"workspaceDirectory"' in head and b'"sessionId"' in head)
        return (
            path.suffix == ".json" and head.lstrip().startswith(b"{") and b'"history"' in head and is_session
        )

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        return ContinueParser.read(path, cursor)
