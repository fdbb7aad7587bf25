"""Codex: a rollout file for each thread, which may be moved, compressed, migrated or built on another."""

import glob
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from tallboy.errors import InvalidParams
from tallboy.textfiles import read_text
from tallboy_daemon.runtime import remotes
from tallboy_daemon.sources.base import Batch, Conversation, Cursor, Source, Unreadable, named_folder
from tallboy_daemon.sources.formats.codex import indexes
from tallboy_daemon.sources.formats.codex.indexes import COPIES, NAMES, TREES
from tallboy_daemon.sources.formats.codex.parser import CodexParser
from tallboy_daemon.sources.formats.codex.records import field
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, head_records, loads
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.streams import LineStream, open_log, read_head

MAX_BASES = 64
"""How long a chain of forks is followed back."""


class _Base(msgspec.Struct):
    """The start of an earlier file, which a paginated fork refers to instead of copying it."""

    thread_id: str
    end_ordinal_exclusive: int | None = None
    end_byte_offset: int | None = None


class _Header(msgspec.Struct):
    id: str
    cwd: str | None = None
    git: Any = None
    history_base: _Base | None = None


class Codex(Source):
    agent = "codex"
    version = 2

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        usual = home / ".codex"
        folders = named_folder(home, environment, "CODEX_HOME", usual), usual
        return [folder / name for folder in dict.fromkeys(folders) for name in (*TREES, NAMES, COPIES)]

    def matches(self, path: Path) -> bool:
        return path.name.startswith("rollout-") and path.name.endswith((".jsonl", ".jsonl.zst", ".json"))

    def recognises(self, path: Path, head: bytes) -> bool:
        first = next(head_records(head), {})
        flat = "type" not in first and first.keys() >= {"id", "timestamp", "instructions"}
        enveloped = b'"session_meta"' in head[:200] or (
            first.get("type") in ("session_meta", "response_item") and "payload" in first
        )
        return flat or (enveloped and head.lstrip().startswith(b"{")) or _is_document(head)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        if path.name in (NAMES, COPIES):
            yield indexes.read(path)
            return
        if path.suffix == ".zst" and path.with_suffix("").is_file():
            return  # unpacked again, and the plain twin is the one that grows
        if path.suffix == ".json" and _is_document(read_head(path)):
            yield _read_document(path)
            return
        for batch in read_lines(path, cursor, CodexParser, finished=finished):
            # Until the header is whole there is nothing to inherit, and nothing has been counted.
            if batch.restarted or not (cursor or {}).get("number"):
                yield from _inherited_batches(path)
            cursor = batch.cursor
            yield batch


def _inherited_batches(path: Path) -> Iterator[Batch]:
    """A fork's history. The empty cursor makes a reading that is cut short begin with it again."""
    fork = _header_of(path)
    if fork is None or fork.history_base is None:
        return
    remote = remotes.normalised(field(fork.git, "repository_url"))
    for file, base in reversed(_bases(path)):
        for conversation in _read_base(file, base):
            for message in conversation.messages:
                message.inherited, message.branch = True, None
            copy = Conversation(session=fork.id, cwd=fork.cwd, remote=remote, messages=conversation.messages)
            copy.earlier_steps = conversation.earlier_steps
            yield Batch(cursor={}, conversations=[copy])


def _bases(path: Path) -> list[tuple[Path, _Base]]:
    """The files that a log builds on, nearest first, as far as they still exist."""
    chain: dict[Path, _Base] = {}
    file: Path | None = path
    while file and len(chain) < MAX_BASES and (header := _header_of(file)) and header.history_base:
        file = _find_rollout(path, header.history_base.thread_id, {path, *chain})
        if file:
            chain[file] = header.history_base
    return list(chain.items())


def _find_rollout(near: Path, identifier: str, taken: set[Path]) -> Path | None:
    root = indexes.home_of(near)
    name = f"rollout-*[-_]{glob.escape(Path(identifier).name)}.jsonl*"
    found = [file for tree in TREES for file in (root / tree).rglob(name)] if root else near.parent.glob(name)
    usable = (file for file in found if file.suffix in (".jsonl", ".zst") and file not in taken)
    return min(usable, key=lambda file: file.suffix, default=None)


def _header_of(path: Path) -> _Header | None:
    with open_log(path) as file:
        stream = LineStream(file)
        first = next((line for lines in stream for line in lines if line and line.strip()), None)
        first = first or stream.rest or b""
    try:
        return msgspec.convert(loads(first)["payload"], _Header)
    except BAD_RECORD:
        return None  # flat, or damaged, which the parser counts


def _read_base(path: Path, base: _Base) -> Iterator[Conversation]:
    parser = CodexParser(path, {})
    offset = 0
    with open_log(path) as file:
        for lines in LineStream(file):
            for line in lines:
                offset += len(line or b"") + 1
                if _is_past(base, line, offset):
                    yield from parser.take_batch({}).conversations
                    return
                parser.feed(line)
            yield from parser.take_batch({}).conversations


def _is_past(base: _Base, line: bytes | None, offset: int) -> bool:
    """Ordinals decide where there are any, since they survive a rewrite of the file."""
    try:
        ordinal = loads(line or b"", CodexParser.decoder).ordinal
    except BAD_RECORD:
        return False
    if ordinal is not None and base.end_ordinal_exclusive is not None:
        return bool(ordinal >= base.end_ordinal_exclusive)
    return base.end_byte_offset is not None and offset > base.end_byte_offset


def _is_document(head: bytes) -> bool:
    return b"".join(head[:64].split()).startswith(b'{"session":{') and b'"items"' in head


def _read_document(path: Path) -> Batch:
    """The first Codex wrote one JSON document, again and again."""
    try:
        document = loads(read_text(str(path)))
        records: list[Any] = [document["session"], *document["items"]]
    except InvalidParams as error:
        raise Unreadable(str(error)) from error
    except BAD_RECORD as error:
        raise Unreadable("it is not a whole JSON document of a session and its items") from error
    parser = CodexParser(path, {})
    for record in records:
        parser.feed(msgspec.json.encode(record))
    batch = parser.take_batch({})
    batch.restarted = True
    return batch
