"""Amp: one JSON document for each thread, rewritten whole. Later releases keep threads on the server only."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.runtime import remotes
from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.toolkit.content import error_text
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.folders import data_home, local_path
from tallboy_daemon.sources.toolkit.parts import Block, Call, Part, PartsParser, structured_result, words_in
from tallboy_daemon.sources.toolkit.records import list_in, read_document
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten
from tallboy_daemon.sources.toolkit.steps import Status

_THREAD_ID = re.compile(rb'"id":\s*"T-[0-9a-f]{8}-')
_STOPPED = ("cancelled", "rejected-by-user")


class _Thread(PartsParser):
    def header(self, thread: Block) -> None:
        self.session = string(thread.get("id")) or self.session
        self.set_time(thread.get("created"))
        self.conversation.title = string(thread.get("title"))
        for tree in (((thread.get("env") or {}).get("initial") or {}).get("trees") or [])[:1]:
            self.cwd = local_path(tree.get("uri"))
            self.conversation.remote = remotes.normalised((tree.get("repository") or {}).get("url"))
            ref = string((tree.get("repository") or {}).get("ref")) or ""
            self.branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None

    def parse(self, record: Block) -> None:
        role, id = record["role"], record.get("messageId")
        self.set_time(
            (record.get("meta") or {}).get("sentAt") or (record.get("usage") or {}).get("timestamp")
        )
        if role not in ("user", "assistant"):
            self.noise += 1
            return
        parts = self.parts_of(record.get("content"), lambda block: _part(block, role))
        key = f"{self.session}:at:{self.number}" if id is None else self.key_for(id)
        self.say_parts(key, parts, by_text=id is None)


def _part(block: Block, role: Role) -> Part | None:
    if block["type"] == "tool_use":
        complete = block.get("complete") is not False
        return Call(block["name"], block.get("input"), block.get("id")) if complete else None
    if block["type"] != "tool_result":
        return words_in(block, role)
    run = block["run"]
    if run["status"] not in ("done", "error", *_STOPPED):
        return None
    outcome = run.get("result") or error_text(run.get("error") or run.get("reason"))
    return structured_result(
        outcome, block.get("toolUseID"), Status(run["status"] == "error", stopped=run["status"] in _STOPPED)
    )


def _is_streaming(message: object) -> bool:
    state = message.get("state") if isinstance(message, dict) else None
    return isinstance(state, dict) and state.get("type") == "streaming"


class Amp(Source):
    agent = "amp"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [data_home(home, environment) / "amp" / "threads"]

    def matches(self, path: Path) -> bool:
        return path.match("T-*.json")

    def recognises(self, path: Path, head: bytes) -> bool:
        named = self.matches(path) or _THREAD_ID.search(head[:200]) is not None
        return named and head.lstrip().startswith(b"{") and b'"messages"' in head and b'"created"' in head

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        thread, parser = read_document(path, dict), _Thread(path, {})
        messages = list_in(thread, "messages", path)
        with parser.one_record():
            parser.header(thread)
        if messages and not finished and _is_streaming(messages[-1]):
            messages.pop()
        for parser.number, message in enumerate(messages):
            parser.take(message)
        return read_rewritten(parser, cursor)
