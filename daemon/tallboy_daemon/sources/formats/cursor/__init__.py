"""Cursor: the editor's one database, the command's database for each chat, and transcripts of either."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.formats.cursor.chats import own_folders, read_chat
from tallboy_daemon.sources.formats.cursor.editor import TABLE, read_editor
from tallboy_daemon.sources.formats.cursor.transcripts import read_transcript
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, write_ahead_log
from tallboy_daemon.sources.toolkit.folders import editor_folders, fits, leads_to
from tallboy_daemon.sources.toolkit.streams import read_head

_TRANSCRIPTS = tuple(
    f"projects/*/agent-transcripts/{name}"
    for name in ("*.jsonl", "*.txt", "*/*.jsonl", "*/subagents/*.jsonl")
)
_LOGS = ("globalStorage/state.vscdb", "chats/*/*/store.db", *_TRANSCRIPTS)


class CursorEditor(Source):
    agent = "cursor"
    names_folder_late = True

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        folders = own_folders(home, environment)
        return [
            *(user / "globalStorage" for user in editor_folders(home, environment, ["Cursor"])),
            *(folder / name for folder in folders for name in ("chats", "projects")),
        ]

    def descends(self, folder: Path) -> bool:
        return leads_to(folder, _LOGS)

    def matches(self, path: Path) -> bool:
        return fits(path, _LOGS)

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            is_chat = has_columns(path, "blobs", "id", "data") and has_columns(path, "meta", "key", "value")
            return is_chat or has_columns(path, TABLE, "key", "value")
        return fits(path, _TRANSCRIPTS)

    def companions(self, path: Path) -> list[Path]:
        if fits(path, _TRANSCRIPTS):
            return []
        return [write_ahead_log(path), *([path.with_name("meta.json")] if path.name == "store.db" else [])]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.suffix not in (".db", ".vscdb") and not is_database(read_head(path)):
            return read_transcript(path, cursor, finished=finished)
        if path.name == "state.vscdb" or has_columns(path, TABLE, "key"):
            return read_editor(path, cursor or {})
        return read_chat(path, cursor)
