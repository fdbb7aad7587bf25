"""What OpenClaw knows about a session apart from its transcript: its key, its spawners, its origin.

Keys decide whose a session is, so they never come from message text, which anyone in a chat can write.
"""

import glob
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.pi import session_header
from tallboy_daemon.sources.toolkit.database import Database, Row, open_database
from tallboy_daemon.sources.toolkit.decoding import UUID, string
from tallboy_daemon.sources.toolkit.records import read_document
from tallboy_daemon.sources.toolkit.streams import read_head

DATABASE = "openclaw-agent.sqlite"
_LISTED = ("session_key", "spawned_by", "display_name")


class Listing(NamedTuple):
    key: str
    spawned_by: str | None
    title: str | None


class Sessions:
    """The sessions of the agent that a log belongs to, from its database and its `sessions.json`."""

    def __init__(self, log: Path, database: Database | None = None) -> None:
        self._database = database
        self._folder = _sessions_folder(log)

    def describe(self, session: str) -> tuple[tuple[str, ...], str | None]:
        """The session's key followed by those of its spawners, and its title."""
        listing = self._listing(self._folder, "session_id", session)
        if listing is None:
            return (), None
        keys, parent = [listing.key], listing.spawned_by
        while parent and parent not in keys:
            keys.append(parent)
            spawner = self._listing(self._folder_of(parent), "session_key", parent)
            parent = spawner.spawned_by if spawner else None
        if re.match(r"agent:[^:]+:subagent:", keys[-1]):
            keys.append("main")  # Its parent is no longer listed, so it counts as a session without a key.
        return tuple(keys), listing.title

    def header(self, session: str) -> dict[str, Any]:
        """A session's first entry; empty if the session is gone."""
        with self._opened(self._folder) as database:
            if database and database.columns("transcript_events"):
                sql = "SELECT CAST(event_json AS BLOB) AS entry FROM transcript_events WHERE session_id = ?"
                for row in database.rows(f"{sql} ORDER BY seq LIMIT 1", session):
                    return session_header((row["entry"] or "").encode()) or {}
        files = sorted(self._folder.glob(f"*{glob.escape(session)}*.jsonl*"))
        headers = (session_header(read_head(path)) for path in files if path.is_file())
        return next((header for header in headers if header and header["id"] == session), {})

    def _listing(self, folder: Path, column: str, value: str) -> Listing | None:
        with self._opened(folder) as database:
            for table in ("session_windows", "session_transcript_archives"):
                rows = database.find(table, column, value, *_LISTED) if database else []
                if rows and (listing := _listed(rows[-1])):
                    return listing
        return _index(folder / "sessions.json").get((column, value))

    def _folder_of(self, key: str) -> Path:
        """A key such as `agent:main:...` names the agent that has the session."""
        agent = re.match(r"agent:([\w-]+):", key)
        folder = self._folder.parent.parent / agent[1] if agent else None
        return folder / "sessions" if folder and folder.is_dir() else self._folder

    @contextmanager
    def _opened(self, folder: Path) -> Iterator[Database | None]:
        path = folder.parent / "agent" / DATABASE
        if self._database and folder == self._folder:
            yield self._database
        elif path.is_file():
            with open_database(path) as database:
                yield database
        else:
            yield None


def parent_of(header: dict[str, Any]) -> str | None:
    """The session that a fork was made from. Its header names it by id or by path."""
    name = PureWindowsPath(string(header.get("parentSession")) or "").name
    uuid = UUID.search(name)
    return uuid[0] if uuid else name.partition(".jsonl")[0] or None


def damaged_index(log: Path) -> list[Path]:
    """`sessions.json` while it cannot be read: transcripts wait for it, not to be given to the wrong user."""
    path = _sessions_folder(log) / "sessions.json"
    try:
        _index(path)
    except (OSError, Unreadable):
        return [path]
    return []


def _sessions_folder(log: Path) -> Path:
    if log.parent.name == "agent":
        return log.parent.parent / "sessions"
    return next((folder for folder in log.parents[:3] if folder.name == "sessions"), log.parent)


def _listed(row: Row) -> Listing | None:
    key = string(row["session_key"])
    return Listing(key, string(row["spawned_by"]), string(row["display_name"])) if key else None


def _index(path: Path) -> dict[tuple[str, str], Listing]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return {}
    return _read_index(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=16)
def _read_index(path: Path, *_version: int) -> dict[tuple[str, str], Listing]:
    index = {}
    for key, entry in read_document(path, dict).items():
        if isinstance(entry, dict):
            title = string(entry.get("label") or entry.get("displayName"))
            listing = index["session_key", key] = Listing(key, string(entry.get("spawnedBy")), title)
            earlier = entry.get("usageFamilySessionIds")
            for session in [entry.get("sessionId"), *(earlier if isinstance(earlier, list) else ())]:
                index.setdefault(("session_id", str(session)), listing)
    return index
