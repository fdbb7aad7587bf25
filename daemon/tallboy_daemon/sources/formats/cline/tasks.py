"""Tasks, as older Cline, Roo Code and older Kilo Code keep them: two JSON arrays in a folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.formats.cline.history import folder_in
from tallboy_daemon.sources.formats.cline.messages import HistoryParser
from tallboy_daemon.sources.formats.cline.shown import ShownParser
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.folders import editor_folders
from tallboy_daemon.sources.toolkit.records import (
    RecordParser,
    index_entry,
    optional_document,
    optional_list,
    read_document,
)
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten

SHOWN, HISTORY, DESCRIPTION = "ui_messages.json", "api_conversation_history.json", "history_item.json"
TITLE_CHARACTERS = 200


class TaskSource(Source):
    extensions: ClassVar[tuple[str, ...]]
    """The names of its folders in an editor's `globalStorage`."""

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        users = editor_folders(home, environment)
        return [user / "globalStorage" / name / "tasks" for user in users for name in self.extensions]

    def descends(self, folder: Path) -> bool:
        return folder.parent.parent.name != "tasks" and super().descends(folder)  # Those are checkpoints.

    def matches(self, path: Path) -> bool:
        return path.name in (SHOWN, HISTORY)

    def is_task(self, path: Path, head: bytes) -> bool:
        return path.name in (SHOWN, HISTORY) and head.lstrip().startswith(b"[")

    def recognises(self, path: Path, head: bytes) -> bool:
        return self.is_task(path, head) and path.parent.parent.parent.name in self.extensions

    def companions(self, path: Path) -> list[Path]:
        return [path.with_name(HISTORY), path.with_name(DESCRIPTION)] if path.name == SHOWN else []

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        task = path.parent
        if path.name == HISTORY and (task / SHOWN).exists():
            return iter([])  # It is read with that file.
        records = read_document(path, list)
        history = records if path.name == HISTORY else history_of(task)
        if records and not finished and isinstance(records[-1], dict) and records[-1].get("partial"):
            records.pop()  # Earlier ones may keep that flag for ever.
            history = history[:-1] if len(history) > 1 else history  # It may have the same words already.
        parser: RecordParser = (HistoryParser if path.name == HISTORY else ShownParser)(path, task.name)
        index = task.parent.parent / "state" / "taskHistory.json"
        about = optional_document(task / DESCRIPTION) or index_entry(index, "id", task.name)
        named = string(about.get("workspace") or about.get("cwdOnTaskInitialization"))
        parser.cwd = named or folder_in(history)
        conversation = parser.conversation
        conversation.parent = string(about.get("parentTaskId"))
        conversation.automatic = conversation.parent is not None
        title = (string(about.get("task")) or "").strip().partition("\n")[0]
        conversation.title = title if 0 < len(title) <= TITLE_CHARACTERS else None
        for record in records:
            parser.take(record)
        if isinstance(parser, ShownParser):
            parser.say_all(history)
        return read_rewritten(parser, cursor)


def history_of(task: Path) -> list[Any]:
    return optional_list(task / HISTORY)
