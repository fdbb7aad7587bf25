"""Mistral Vibe: a folder for each session, with a snapshot and a journal, or in 2.x a JSONL of messages."""

import re
import time
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Batch, Conversation, Cursor, Source, Unreadable, named_folder
from tallboy_daemon.sources.toolkit.content import epoch_ms, error_text, text_of
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, head_records, identifier, string
from tallboy_daemon.sources.toolkit.lines import read_lines, with_title
from tallboy_daemon.sources.toolkit.parts import (
    Block,
    Call,
    Part,
    PartsParser,
    Result,
    Words,
    structured_result,
    words_in,
)
from tallboy_daemon.sources.toolkit.records import optional_document, read_document, whole_lines
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.streams import read_head

META_SECONDS = 0.3
"""2.x writes the file that names a new session just after its first messages."""

_STORE_FORMAT = b"mistral.vibe.unified-session-store"
_FAILED = re.compile(r"\A<(?:tool_error|user_cancellation)>|^returncode: -?[1-9]\d*\s*\Z", re.MULTILINE)
_BOOKKEEPING = ("callback", "checkpoint", "notice")


class _Session(PartsParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        self.meta = _meta(path.parent)
        self.branch = string(self.meta.get("git_branch"))
        self.session = saved.get("session") or _session_in(path.parent)
        if isinstance(environment := self.meta.get("environment"), dict):
            self.cwd = self.cwd or string(environment.get("working_directory"))

        folder = path.parent
        self.served = _session_in(folder.parent.parent) if folder.parent.name == "agents" else None
        """The session of which this is a subagent. `parent_session_id` may also be a fork's origin."""

    def new_conversation(self) -> Conversation:
        title = string(self.meta.get("title"))
        return Conversation(
            session=self.session, title=title, automatic=bool(self.served), parent=self.served
        )


class _Lines(_Session):
    def parse(self, record: Block) -> None:
        role, id = record.get("role"), record.get("message_id")
        if record.get("injected") or role == "system":
            self.noise += 1
        elif role == "tool":
            text = text_of(record.get("content"))
            status = Status(bool(_FAILED.search(text)), stopped=text.startswith("<user_cancellation>"))
            result = Result(text, record.get("tool_call_id"), status, record.get("name"))
            self.say_parts(self.state.get("latest") or self.session, [result])
        elif role in ("user", "assistant"):
            key = self.state["latest"] = self.key_for(id) if id else f"{self.session}:at:{self.number}"
            parts = (
                self.chat_parts(record) if role == "assistant" else [Words(role, text_of(record["content"]))]
            )
            self.say_parts(key, parts, by_text=not id)
        else:
            self.skip_unknown(record)


class _Entries(_Session):
    def replay(self) -> list[Block]:
        """The snapshot's entries, with the journal's changes: a running or killed turn is only there."""
        folder = self.path.parent
        generation = _inside(folder / "generations", read_document(self.path, dict)["generation"])
        manifest = _needed(generation / "manifest.json", dict)
        if self.meta.get("parent_session_id") or not self.cwd:
            runtime = optional_document(generation / "runtime-state.json")
            self.cwd = self.cwd or string((runtime.get("session_metadata") or {}).get("cwd"))
            if (identity := runtime.get("identity") or {}).get("kind") == "subagent":
                self.served = string(identity.get("parent_session_id"))
        if (chunks := manifest["projection_state"].get("chunks")) is None:
            state = _needed(_inside(generation, manifest["projection_state"]["path"]), dict)
            listed = state["snapshot"]["history"]["entries"]
        else:
            listed = [e for name in chunks for e in _needed(_inside(folder / "chunks", f"{name}.json"), list)]
        entries: dict[str, Block] = {}
        for entry in listed:
            with self.one_record():
                entries[entry["id"]] = entry
        journal = _inside(folder / "journal", manifest["recovery_journal_segment"]["path"])
        records, damaged = whole_lines(journal) if journal.exists() else ([], 0)
        self.unparsed += damaged
        for record in records:
            with self.one_record():
                for change in record["payload"]["delta"] if record.get("type") == "projection_delta" else ():
                    _apply(change, entries)
        return list(entries.values())

    def parse(self, record: Block) -> None:
        kind = record["type"]
        self.set_time(record.get("createdAt"))
        if record.get("generationStatus", "completed") != "completed":
            return
        if kind in _BOOKKEEPING or (record.get("outcome") or {}).get("type") == "discarded":
            self.noise += 1
            if record.get("kind") == "compaction":
                self.conversation.compacted = self.time
        elif kind in ("message", "reasoning", "effect"):
            began = epoch_ms(self.meta.get("start_time")) if self.meta.get("parent_session_id") else None
            self.say_parts(
                self.key_for(record["id"]), self._parts(record), inherited=self.time < (began or 0)
            )
        else:
            self.skip_unknown(record)

    def _parts(self, entry: Block) -> list[Part]:
        if entry["type"] == "reasoning":
            return [Words("thinking", text_of(entry.get("text") or entry.get("summary")))]
        if entry["type"] == "effect":
            call = Call(entry["detail"]["toolName"], entry["detail"].get("input"), entry["id"])
            return [call, _result(entry["state"], entry["id"])]
        role = entry["role"]
        if role == "assistant" or (
            role == "user" and entry.get("source") in (None, "turn_start", "turn_steer")
        ):
            return self.parts_of(entry["content"], lambda block: words_in(block, role))
        return []


def _apply(change: Block, entries: dict[str, Block]) -> None:
    if change["op"] in ("append_entry", "replace_entry"):
        entries[change.get("id") or change["entry"]["id"]] = change["entry"]
    elif change["op"] == "remove_entry":
        entries.pop(change["id"], None)
    elif change["op"] == "set_history_entries":
        listed = {entry["id"]: entry for entry in change["entries"]}
        entries.clear()
        entries.update(listed)


def _result(state: Block, call_id: str) -> Result:
    output, failed = state.get("output"), state.get("status") != "completed"
    if isinstance(output, dict) and output.keys() & {"structured_content", "content"} and "type" in output:
        failed = failed or output["type"] != "success"
        output = output.get("structured_content") or output.get("content") or output.get("error")
    others = [state.get("outputText"), error_text(state.get("error")), state.get("reason")]
    return structured_result(
        output or others, call_id, Status(failed, stopped=state.get("status") in ("cancelled", "skipped"))
    )


def _meta(folder: Path) -> Block:
    return optional_document(folder / "meta.json")


def _session_in(folder: Path) -> str:
    return string(_meta(folder).get("session_id")) or folder.name


def _inside(folder: Path, name: object) -> Path:
    """A name in the store never leads out of it."""
    return folder / Path(identifier(name)).name


def _needed(path: Path, shape: type) -> Any:
    try:
        return read_document(path, shape)
    except FileNotFoundError:
        raise Unreadable(f"{path.parent.name}/{path.name}, which it needs, is missing") from None


def _is_store(head: bytes) -> bool:
    return _STORE_FORMAT in head and next(head_records(head.replace(b"\n", b"")), {}).keys() >= {"generation"}


def _is_chunk(path: Path) -> bool:
    """It is read through its store, and would pass for a conversation of its own."""
    return path.parent.name == "chunks" and (path.parent.parent / "CURRENT").is_file()


class MistralVibe(Source):
    agent = "mistral-vibe"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        own = named_folder(home, environment, "VIBE_HOME", home / ".vibe")
        usual = own / "logs" / "session"
        try:
            logging = tomllib.loads(read_head(own / "config.toml").decode())["session_logging"]
            moved = named_folder(home, logging, "save_dir", usual)
        except (OSError, Unreadable, *BAD_RECORD):
            return [usual]  # It is not set, or Vibe cannot read it either.
        return [usual, moved] if moved.is_absolute() and moved != usual else [usual]

    def descends(self, folder: Path) -> bool:
        return super().descends(folder) and folder.name not in ("generations", "chunks", "journal")

    def matches(self, path: Path) -> bool:
        return path.name in ("CURRENT", "messages.jsonl")

    def recognises(self, path: Path, head: bytes) -> bool:
        first = next(head_records(head), {})
        in_session = path.match("session_*/messages.jsonl") and "role" in first
        return in_session or first.keys() >= {"role", "injected"} or _is_store(head) or _is_chunk(path)

    def companions(self, path: Path) -> list[Path]:
        return [path.with_name("meta.json"), path.with_name("journal")]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.name == "CURRENT":
            return _read_store(path, cursor)
        if _is_chunk(path):
            return iter([Batch(cursor={})])
        if not (cursor or finished or _meta(path.parent)):
            time.sleep(META_SECONDS)
        meta = _meta(path.parent)

        def parser(path: Path, saved: Cursor) -> _Lines:
            lines = _Lines(path, saved)
            if finished:  # Unlike the file's own time, this survives copying.
                lines.time = epoch_ms(meta.get("end_time")) or lines.time
            return lines

        return with_title(
            read_lines(path, cursor, parser, finished=finished), cursor, string(meta.get("title"))
        )


def _read_store(path: Path, cursor: Cursor | None) -> Iterator[Batch]:
    parser = _Entries(path, {})
    try:
        entries = parser.replay()
    except BAD_RECORD:
        raise Unreadable("it, or the manifest that it names, is JSON of another format") from None
    for entry in entries:
        parser.take(entry)
    return read_rewritten(parser, cursor)
