"""Zed: a database with a row for each thread, which holds it as one JSON document without times."""

import re
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec.structs import replace

from tallboy_daemon.runtime import remotes
from tallboy_daemon.sources.base import Batch, Cursor, Unreadable
from tallboy_daemon.sources.toolkit.content import placeholder, text_of
from tallboy_daemon.sources.toolkit.database import (
    Database,
    DatabaseSource,
    has_columns,
    is_database,
)
from tallboy_daemon.sources.toolkit.decoding import loads, string
from tallboy_daemon.sources.toolkit.folders import data_home, local_path, with_macos
from tallboy_daemon.sources.toolkit.records import MAX_DOCUMENT_BYTES
from tallboy_daemon.sources.toolkit.rewritten import TurnParser, read_rows
from tallboy_daemon.sources.toolkit.steps import Status, tells_of_failure
from tallboy_daemon.sources.toolkit.streams import read_all

Record = dict[str, Any]

_VERSIONS = "id, summary, updated_at, octet_length(data) AS size"
_FAILED = re.compile(r'Command ["`].*?["`] failed with exit code (-?\d{1,10})', re.DOTALL)
"""It quotes the whole command, which may have any length."""


class ZedParser(TurnParser):
    def locate_changes(self, folders: list[str]) -> None:
        """Zed's tools lead a path with the name of one of the open folders."""
        parents = {folder.name: folder.parent for folder in map(PurePosixPath, reversed(folders))}
        for message in self.conversation.messages:
            message.changes = tuple(
                replace(change, path=str(parents[name] / change.path))
                if (name := change.path.partition("/")[0]) in parents
                else change
                for change in message.changes
            )

    def parse(self, record: Record | str) -> None:
        if isinstance(record, str) or "Compaction" in record:
            self.noise += 1
        elif "User" in record:
            words = "".join(map(_typed, record["User"]["content"]))
            self._prompt(words, string(record["User"].get("id")))
        elif "Agent" in record:
            for block in record["Agent"]["content"]:
                with self.one_record():
                    self._block(block)
            for call_id, result in (record["Agent"].get("tool_results") or {}).items():
                self._result(call_id, result)
        elif "role" in record:
            self._older(record)
        else:
            self.skip_unknown(record)

    def _prompt(self, words: str, name: str | None) -> None:
        if name:
            self.follow_id(name)
        else:
            self.follow_text(words)
        self.add("user", words)

    def _block(self, block: Record) -> None:
        if "Text" in block:
            self.add("assistant", block["Text"])
        elif "Thinking" in block:
            self.add("thinking", block["Thinking"]["text"])
        elif "ToolUse" not in block:
            self.skip_unknown(block)
        elif (call := block["ToolUse"]).get("is_input_complete") is not False:
            arguments = call.get("input")
            if isinstance(arguments, dict) and arguments.keys() == {"type", "value"}:
                arguments = arguments["value"]
            self.add_call(call["name"], arguments or call.get("raw_input"), call.get("id"))

    def _result(self, call_id: str | None, result: Record) -> None:
        content = result.get("content")
        text = text_of([_shown(part) for part in (content if isinstance(content, list) else [content])])
        code = int(found[1]) if (found := _FAILED.match(text)) else None
        self.add_result(text, call_id, Status(bool(result.get("is_error")) or tells_of_failure(text), code))

    def _older(self, message: Record) -> None:
        segments = message.get("segments") or [{"type": "text", "text": message.get("text") or ""}]
        if message.get("is_hidden") or message["role"] not in ("user", "assistant"):
            self.noise += 1
        elif message["role"] == "assistant":
            for segment in segments:
                self.add("assistant" if segment["type"] == "text" else "thinking", segment.get("text") or "")
        elif words := text_of([segment.get("text") for segment in segments]):
            self._prompt(words, None)
        for call in message.get("tool_uses") or ():
            self.add_call(call["name"], call.get("input"), call.get("id"))
        for result in message.get("tool_results") or ():
            self._result(result.get("tool_use_id"), result)


def _typed(block: Record) -> str:
    """An attachment stands in mid-sentence, so it leaves its name."""
    if "Mention" not in block:
        return text_of(_shown(block))
    target = block["Mention"]["uri"]
    if isinstance(target, dict):
        kind, fields = next(iter(target.items()))
        fields = fields if isinstance(fields, dict) else {}
        if url := string(fields.get("url")):
            return url
        target = fields.get("name") or fields.get("abs_path") or kind
    return "@" + PurePosixPath(local_path(target) or "").name


def _shown(part: object) -> object:
    if isinstance(part, dict) and "Image" in part:
        return placeholder(None, kind="image")
    return part.get("Text", part) if isinstance(part, dict) else part


def _thread(path: Path, database: Database, number: int) -> ZedParser | None:
    columns = database.select(
        "threads", "id", "summary", "updated_at", "created_at", "parent_id", "folder_paths"
    )
    sql = f"SELECT {columns}, CAST(data AS BLOB) AS data_blob FROM threads WHERE rowid = ?"
    if not (rows := database.rows(sql, number)):
        return None
    row = rows[0]
    parser = ZedParser(path, str(row["id"]))
    conversation = parser.conversation
    conversation.title, conversation.parent = string(row["summary"]), string(row["parent_id"])
    conversation.automatic = conversation.parent is not None
    with parser.one_record():
        thread = loads(_decompressed(row["data_blob"]))
        snapshot = thread.get("initial_project_snapshot") or {}
        trees = {string(tree["worktree_path"]): tree for tree in snapshot.get("worktree_snapshots") or ()}
        folders = list(filter(None, [*str(row["folder_paths"] or "").splitlines(), *trees]))
        parser.cwd = next(iter(folders), None)
        git = trees.get(parser.cwd, {}).get("git_state") or {}
        conversation.remote = remotes.normalised(git.get("remote_url"))
        parser.branch = string(git.get("current_branch"))
        parser.set_time(row["created_at"] or snapshot.get("timestamp") or row["updated_at"])
        for message in thread["messages"]:
            parser.take(message)
        parser.locate_changes(folders)
        parser.date_last_turn(row["updated_at"])
    return parser


def _decompressed(data: bytes) -> bytes:
    try:
        return read_all(BytesIO(data), MAX_DOCUMENT_BYTES)
    except Unreadable as error:
        raise ValueError("one thread is damaged, and not the database") from error


class Zed(DatabaseSource):
    agent = "zed"
    file_name = "threads.db"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        parents = with_macos(home, data_home(home, environment))
        return [parent / name / "threads" for parent, name in zip(parents, ("zed", "Zed"), strict=False)]

    def descends(self, folder: Path) -> bool:
        return folder.name == "threads"

    def recognises(self, path: Path, head: bytes) -> bool:
        return is_database(head) and has_columns(path, "threads", "summary", "data_type", "data")

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        return read_rows(path, cursor, "threads", _VERSIONS, _thread)
