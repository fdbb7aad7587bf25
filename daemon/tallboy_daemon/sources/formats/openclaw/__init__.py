"""OpenClaw: one SQLite database per agent, and the JSONL transcripts and archives of earlier releases."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy_daemon.sources.base import Batch, Cursor, Source, named_folder
from tallboy_daemon.sources.formats.openclaw.entries import OpenClawParser
from tallboy_daemon.sources.formats.openclaw.events import read_database
from tallboy_daemon.sources.formats.openclaw.sessions import DATABASE, damaged_index
from tallboy_daemon.sources.formats.pi import session_header
from tallboy_daemon.sources.toolkit.database import has_columns, is_database, write_ahead_log
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.streams import read_head

_TRANSCRIPT = re.compile(r".+\.jsonl(\.(reset|deleted)\.[\w.-]+|\.zst)?")
_NOT_A_TRANSCRIPT = re.compile(r"\.trajectory\.|\.checkpoint\.|\.(bak|migrated|tmp|lock)\b")
_STATE_FOLDER = re.compile(r"[/\\]\.(openclaw|clawdbot)")


class OpenClaw(Source):
    agent = "openclaw"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        base = named_folder(home, environment, "OPENCLAW_HOME", home)
        state = named_folder(base, environment, "OPENCLAW_STATE_DIR", base / ".openclaw")
        others = [
            folder for folder in (*sorted(base.glob(".openclaw-*")), base / ".clawdbot") if folder.is_dir()
        ]
        # A migration leaves the former name as a link to the new folder.
        others = [folder for folder in others if folder.resolve() != state.resolve()]
        return [folder / "agents" for folder in (state, *others)]

    def descends(self, folder: Path) -> bool:
        if folder.name in ("agent", "sessions"):
            return folder.parent.name != "agent"
        return "agents" in (folder.name, folder.parent.name) or "cold" in (folder.name, folder.parent.name)

    def matches(self, path: Path) -> bool:
        if path.parent.name == "agent":
            return path.name == DATABASE
        return path.name == DATABASE or bool(
            _TRANSCRIPT.fullmatch(path.name) and not _NOT_A_TRANSCRIPT.search(path.name)
        )

    def recognises(self, path: Path, head: bytes) -> bool:
        if is_database(head):
            return has_columns(path, "transcript_events", "event_json")
        header = session_header(head)
        return header is not None and bool(
            _STATE_FOLDER.search(f"{path} {header.get('cwd')}")
            or path.match("agents/*/sessions/*")
            or re.search(r"\.jsonl\.(reset|deleted)\.", path.name)
            or re.search(rb'"customType": ?"(model-snapshot|openclaw)', head)
        )

    def companions(self, path: Path) -> list[Path]:
        return [write_ahead_log(path)] if path.name == DATABASE else damaged_index(path)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.name == DATABASE or (".jsonl" not in path.name and is_database(read_head(path))):
            return read_database(path, cursor or {})
        return read_lines(path, cursor, OpenClawParser, finished=finished)
