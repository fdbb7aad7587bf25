"""Cursor's transcripts, which have no ids, times or results. One counts only if no database has its chat."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from tallboy.textfiles import decode_utf8
from tallboy_daemon.sources.base import Batch, Cursor, Unreadable
from tallboy_daemon.sources.formats.cursor.chats import own_folders
from tallboy_daemon.sources.formats.cursor.editor import holds_chat
from tallboy_daemon.sources.formats.cursor.messages import blocks_of, typed, without_redaction
from tallboy_daemon.sources.toolkit.content import cut_spans, text_of
from tallboy_daemon.sources.toolkit.folders import editor_folders
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.parts import Block
from tallboy_daemon.sources.toolkit.records import MAX_DOCUMENT_BYTES, RecordParser
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten
from tallboy_daemon.sources.toolkit.streams import open_log, read_all, read_head

_PATH = re.compile(r"(?<=[\"\s])/[^\"\\\n]{1,1000}")
_SPEAKER = re.compile(r"^(user|assistant):[ \t]*$", re.MULTILINE)
_MARKER = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?", re.MULTILINE)
_ARGUMENT = re.compile(r"^  (\w+): ", re.MULTILINE)


class TranscriptParser(RecordParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        self._subagent = path.parent.name == "subagents"
        if self._subagent:
            self.session = path.parent.parent.name
        self.cwd = self.cwd or _project(path)

    def parse(self, record: dict[str, Any]) -> None:
        role = record.get("role")
        if role not in ("user", "assistant"):
            self.skip_unknown({} if role == "system" or record.get("type") == "turn_ended" else record)
            return
        self.state["messages"] = self.state.get("messages", 0) + 1
        key = f"{self.path.stem}:transcript:{self.state['messages']}"
        blocks = blocks_of(record["message"]["content"])
        if role == "user":
            self.say(key, "brief" if self._subagent else "user", typed(blocks), subagent=self._subagent)
            return
        for index, block in enumerate(blocks):
            with self.one_record():
                self._block(f"{key}:{index}", block)

    def _block(self, key: str, block: Block) -> None:
        if block["type"] == "text":
            self.say(key, "assistant", without_redaction(block["text"]), subagent=self._subagent)
        elif block["type"] == "thinking":
            self.say(key, "thinking", text_of(block.get("thinking")), subagent=self._subagent)
        elif block["type"] == "tool_use":
            self.say_call(key, block["name"], block.get("input"), block.get("id"), subagent=self._subagent)
        else:
            self.skip_unknown(block)


def read_transcript(path: Path, cursor: Cursor | None, *, finished: bool) -> Iterator[Batch]:
    # Once left out, always: the database's copy has been recorded, even if Cursor deletes that later.
    if (cursor or {}).get("in_database") or _in_database(path, even_empty=False):
        return iter([Batch(cursor={"in_database": True})])
    if not (finished or cursor) and _in_database(path, even_empty=True):
        return iter([])
    if path.suffix != ".txt":
        return read_lines(path, cursor, TranscriptParser, finished=finished)
    with open_log(path) as file:
        text = decode_utf8(read_all(file, MAX_DOCUMENT_BYTES)).removeprefix("\ufeff").replace("\r\n", "\n")
    parser = TranscriptParser(path, {})
    before, *parts = _SPEAKER.split(text)
    if before.strip() and not parts and (finished or "\n" in before):
        raise Unreadable("it has no line `user:` or `assistant:`")
    for role, said in zip(parts[0::2], parts[1::2], strict=True):
        parser.take({"role": role, "message": {"content": said if role == "user" else list(_blocks(said))}})
    return read_rewritten(parser, cursor)


def _blocks(reply: str) -> Iterator[Block]:
    """A marker's block runs to the next blank line, and what follows that is spoken."""
    spoken, *parts = _MARKER.split(cut_spans(reply, "<think>", "</think>"))
    yield {"type": "text", "text": spoken.strip()}
    for marker, part in zip(parts[0::2], parts[1::2], strict=True):
        marked, _, spoken = part.partition("\n\n")
        if marker == "Thinking":
            yield {"type": "thinking", "thinking": marked.strip()}
        elif marker == "Tool call":
            name, *fields = map(str.strip, _ARGUMENT.split(marked))
            yield {
                "type": "tool_use",
                "name": name,
                "input": dict(zip(fields[0::2], fields[1::2], strict=True)),
            }
        yield {"type": "text", "text": spoken.strip()}


def _in_database(path: Path, *, even_empty: bool) -> bool:
    session, project = path.stem, _project_storage(path)
    for folder in [*own_folders(Path.home(), os.environ), *([project.parent.parent] if project else [])]:
        if any((chats / session / "store.db").is_file() for chats in (folder / "chats").glob("*")):
            return True
    editors = (
        user / "globalStorage" / "state.vscdb" for user in editor_folders(Path.home(), os.environ, ["Cursor"])
    )
    try:
        return any(
            editor.is_file() and holds_chat(editor, session, even_empty=even_empty) for editor in editors
        )
    except Unreadable as error:
        raise Unreadable(f"it waits for Cursor's database, which may hold the same chat: {error}") from error


def _project_storage(path: Path) -> Path | None:
    return next((folder.parent for folder in path.parents if folder.name == "agent-transcripts"), None)


def _project(path: Path) -> str | None:
    """Its folder's name does not tell a slash from a dash, so the disk or a path in the transcript must."""
    if (storage := _project_storage(path)) is None:
        return None
    slug = _slug(storage.name)
    named = map(PurePosixPath, _PATH.findall(read_head(path).decode(errors="replace")))
    folders = (str(folder) for each in named for folder in (each, *each.parents))
    return _on_disk("/", slug) or next((folder for folder in folders if _slug(folder) == slug), None)


def _on_disk(folder: str, slug: str) -> str | None:
    for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else ():
        part, inner = _slug(name), os.path.join(folder, name)
        begins = part and f"{slug}-".startswith(f"{part}-") and os.path.isdir(inner)
        if begins and (found := inner if part == slug else _on_disk(inner, slug[len(part) + 1 :])):
            return found
    return None


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")
