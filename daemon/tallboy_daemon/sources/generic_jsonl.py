"""Anyone's own agent: objects with a role and content, one on each line or in the lists of a JSON document."""

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from tallboy.textfiles import MAX_FILE_BYTES, decode_utf8
from tallboy_daemon.sources.base import Batch, Cursor, Source, Unreadable
from tallboy_daemon.sources.decoding import head_records
from tallboy_daemon.sources.generic_parser import GenericParser, is_message, lists_messages
from tallboy_daemon.sources.lines import read_lines
from tallboy_daemon.sources.records import from_start, read_document
from tallboy_daemon.sources.streams import LineStream, open_log, own_encoding, read_head
from tallboy_daemon.sources.text_keys import session_for


class GenericJsonl(Source):
    agent = "jsonl"
    named_by_path = True

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        session = (cursor or {}).get("file_session") or session_for(path)
        if _is_document(path):
            return from_start(_read_document(path, session))
        read_before = 0
        if cursor and "offset" in cursor and "labelled" not in cursor:  # Format 1 kept no thread of it.
            with open_log(path) as file:
                read_before = cursor["number"] * (LineStream(file, cursor["offset"]).guard == cursor["guard"])
            cursor = None
        parser = partial(_Lines, file_session=session, read_before=read_before)
        return read_lines(path, cursor, parser, finished=finished)

    def matches(self, path: Path) -> bool:
        return _is_named_as_lines(path)

    def recognises(self, path: Path, head: bytes) -> bool:
        in_lines = head.lstrip().startswith(b"{") and any(map(is_message, head_records(head)))
        return in_lines or lists_messages(head)


class _Lines(GenericParser):
    """A home-made program writes in its system's encoding, which is asked for once a line is not UTF-8."""

    def feed(self, line: bytes | None) -> None:
        if line and line.rstrip().endswith(b"}") and decode_utf8(line).encode() != line:
            line = line.decode(self._encoding, "replace").encode()
        super().feed(line)

    @cached_property
    def _encoding(self) -> str:
        return own_encoding(self.path, MAX_FILE_BYTES) or "utf-8"  # One damaged line must not stop a log.


def _is_document(path: Path) -> bool:
    """One JSON value, rather than one on each line."""
    head = read_head(path).lstrip()
    first_line, newline, _ = head.partition(b"\n")
    laid_out = bool(newline) and not _is_named_as_lines(path) and not any(head_records(first_line))
    return (laid_out or head.startswith(b"[")) and lists_messages(head)


def _is_named_as_lines(path: Path) -> bool:
    return path.name.removesuffix(".zst").endswith((".jsonl", ".ndjson"))


def _read_document(path: Path, session: str) -> Iterator[Batch]:
    if not (encoding := own_encoding(path, MAX_FILE_BYTES)):
        raise Unreadable(f"the encoding of {path.name} cannot be told; save it as UTF-8")
    document = read_document(path, object, encoding)
    parser = GenericParser(path, {}, session)
    for record in document if isinstance(document, list) else [document]:
        parser.number += 1
        parser.take(record)
        if parser.full:
            yield parser.take_batch({})
    yield parser.take_batch({})
