"""GitHub Copilot Chat in VS Code: a file for each session, and in some builds only a transcript."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy.agents import VS_CODE
from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.formats.copilot_chat.replay import Replay, replayed
from tallboy_daemon.sources.formats.copilot_chat.requests import RequestParser
from tallboy_daemon.sources.formats.copilot_cli import CopilotParser
from tallboy_daemon.sources.toolkit.decoding import head_records, string
from tallboy_daemon.sources.toolkit.folders import editor_folders, fits, leads_to, workspace_folder
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.records import read_document
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten

_NO_FOLDER = "globalStorage/emptyWindowChatSessions"
_SUFFIXES = (".jsonl", ".json")
_LOGS = (
    "workspaceStorage/*/GitHub.copilot-chat/transcripts/*.jsonl",
    *(
        f"{folder}/*{suffix}"
        for folder in ("workspaceStorage/*/chatSessions", _NO_FOLDER)
        for suffix in _SUFFIXES
    ),
)


class TranscriptParser(CopilotParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        self.cwd = self.cwd or workspace_folder(path.parent.parent.parent)


class CopilotChat(Source):
    agent = "copilot-chat"
    settle_seconds = 90
    """VS Code saves a session about once a minute."""

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        users = editor_folders(home, environment, VS_CODE)
        return [user / name for user in users for name in ("workspaceStorage", _NO_FOLDER)]

    def descends(self, folder: Path) -> bool:
        return leads_to(folder, _LOGS)

    def matches(self, path: Path) -> bool:
        return fits(path, _LOGS)

    def recognises(self, path: Path, head: bytes) -> bool:
        if _is_transcript(path):
            return any(event.get("type") == "session.start" for event in head_records(head))
        opening = head.lstrip()
        is_session = b'"responderUsername"' in opening[:4096] or _is_replayed(opening)
        return opening.startswith(b"{") and is_session and b'"requests"' in head

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if _is_transcript(path):
            return _read_transcript(path, cursor, finished)
        if path.suffix == ".json" and path.with_suffix(".jsonl").is_file():
            return iter([])  # VS Code has moved on to that one.
        session = replayed(path, finished) if path.suffix == ".jsonl" else Replay(read_document(path, dict))
        parser = RequestParser(path, path.stem)
        parser.cwd, parser.unparsed = workspace_folder(path.parent.parent), session.damaged
        parser.set_time(session.state.get("creationDate"))
        parser.conversation.title = string(session.state.get("customTitle"))
        requests = session.requests()
        for request in requests:
            parser.abandoned = finished or request is not requests[-1]
            parser.take(request)
        return read_rewritten(parser, cursor)


def _is_transcript(path: Path) -> bool:
    return fits(path, ("GitHub.copilot-chat/transcripts/*.jsonl",))


def _is_replayed(opening: bytes) -> bool:
    return opening[:64].replace(b" ", b"").startswith(b'{"kind":0,"v":{')


def _read_transcript(path: Path, cursor: Cursor | None, finished: bool) -> Iterator[Batch]:
    """It is written before the session's own file, which is the better log, so it waits for that."""
    workspace = path.parent.parent.parent
    folders = workspace / "chatSessions", workspace.parent.parent / _NO_FOLDER
    files = (folder / f"{path.stem}{suffix}" for folder in folders for suffix in _SUFFIXES)
    if (cursor or {}).get("has_file") or any(map(Path.is_file, files)):
        return iter([Batch(cursor={"has_file": True})])
    if folders[0].is_dir() and not (finished or cursor):
        return iter([])
    return read_lines(path, cursor, TranscriptParser, finished=finished)
