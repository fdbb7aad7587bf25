"""The two files beside Codex's logs that speak of its threads: their names, and which are copies."""

import os
from functools import lru_cache
from pathlib import Path, PureWindowsPath

import msgspec

from tallboy_daemon.sources.base import Batch, Conversation, Unreadable
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads

TREES = ("sessions", "archived_sessions")
NAMES, COPIES = "session_index.jsonl", "external_agent_session_imports.json"


class _Name(msgspec.Struct):
    id: str
    thread_name: str


class _Copy(msgspec.Struct):
    imported_thread_id: str = ""
    source_path: str = ""


class _Copies(msgspec.Struct):
    records: list[_Copy] = []


_NAME, _COPIES = msgspec.json.Decoder(_Name), msgspec.json.Decoder(_Copies)


def home_of(log: Path) -> Path | None:
    return next((folder.parent for folder in log.parents if folder.name in TREES), None)


def look_up(log: Path, index: str, thread: str) -> str | None:
    """A thread's name, or the session that it copies."""
    try:
        return _entries(home / index).get(thread) if (home := home_of(log)) else None
    except (OSError, Unreadable):
        return None  # It is read as a log too, which reports the cause, and makes this up once it can.


def read(index: Path) -> Batch:
    """They describe sessions, and create none: a log that is read later looks itself up."""
    conversations = [
        Conversation(session=thread, title=value)
        if index.name == NAMES
        else Conversation(session=thread, parent=value)
        for thread, value in _entries(index).items()
    ]
    return Batch(cursor={}, conversations=conversations, noise=len(conversations), restarted=True)


def _entries(index: Path) -> dict[str, str]:
    status = os.stat(index)
    return _parsed(index, (status.st_ino, status.st_size, status.st_mtime_ns)) if index.is_file() else {}


@lru_cache(maxsize=4)
def _parsed(index: Path, _state: tuple[int, int, int]) -> dict[str, str]:
    data = index.read_bytes()
    if index.name == NAMES:
        return {name.id: name.thread_name for name in map(_name, data.splitlines()) if name}
    try:
        copies = loads(data, _COPIES).records if data.strip() else []
    except BAD_RECORD as error:
        raise Unreadable("it is not a whole JSON list of imported threads") from error
    # Claude Code names each log after its session. This kind of path takes either slash.
    return {copy.imported_thread_id: PureWindowsPath(copy.source_path).stem for copy in copies}


def _name(line: bytes) -> _Name | None:
    try:
        name: _Name = loads(line, _NAME)
    except BAD_RECORD:
        return None  # blank, or still being written
    return name
