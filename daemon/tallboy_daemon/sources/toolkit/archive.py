"""Streams an export one conversation at a time, so that its size does not matter."""

import codecs
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any, ClassVar

import ijson

from tallboy.textfiles import STRAY_BYTES, wide_encoding
from tallboy_daemon.sources.base import Batch, Cursor, Source, Unreadable
from tallboy_daemon.sources.toolkit.records import RecordParser, from_start
from tallboy_daemon.sources.toolkit.streams import HEAD_BYTES, open_log
from tallboy_daemon.text import surrogates

MAX_ZIP_DEPTH = 4
MAX_INNER_ZIPS = 100
"""So many of the zips in one zip are searched for conversations."""

_NAME = re.compile(r"conversations(-\d+)?\.(json|zip)")
_ZIP_MAGIC = b"PK\x03\x04"
_DAMAGED_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


class Export(Source):
    parser: ClassVar[type[RecordParser]]
    field: ClassVar[str]
    """The field of a conversation that only this service's export has."""

    def matches(self, path: Path) -> bool:
        return _NAME.fullmatch(path.name) is not None

    def recognises(self, path: Path, head: bytes) -> bool:
        if not head.lstrip().startswith((b"[", b"{", _ZIP_MAGIC)):
            return False
        with open_log(path) as file:
            try:
                return any(self._has_field(document) for document in _documents(file))
            except (Unreadable, ijson.JSONError, *_DAMAGED_ZIP):
                return False

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        """Each export repeats everything, so it is always read whole."""
        return from_start(self._batches(path))

    def _batches(self, path: Path) -> Iterator[Batch]:
        parser = self.parser(path, {})
        try:
            for conversation in _conversations(path):
                parser.take(conversation)
                if parser.full:
                    yield parser.take_batch({})
        except (ijson.JSONError, *_DAMAGED_ZIP):
            yield parser.take_batch({})
            # The cause is dropped because ijson quotes the text around the fault.
            raise Unreadable("the export is cut short or damaged; what precedes the fault was read") from None
        yield parser.take_batch({})

    def _has_field(self, document: "_CleanJson") -> bool:
        """Looks no further than the first conversation."""
        for prefix, event, value in ijson.parse(document):
            if prefix == document.prefix and event in ("map_key", "end_map") and value in (self.field, None):
                return bool(value)
            if document.handed_out > 16 * HEAD_BYTES:
                break
        return False


class _CleanJson:
    """A JSON file as ijson needs it: UTF-8 without a BOM, and without the lone surrogates that it garbles."""

    def __init__(self, file: IO[bytes]) -> None:
        head = file.read(HEAD_BYTES)
        encoding = wide_encoding(head) or "utf-8-sig"
        content = chain([head], iter(lambda: file.read(HEAD_BYTES), b""))
        texts = codecs.iterdecode(content, encoding, STRAY_BYTES)
        self._chunks = filter(None, surrogates.replaced_in_json(text.encode() for text in texts))
        self.prefix = "" if head.decode(encoding, STRAY_BYTES).lstrip().startswith("{") else "item"
        """Where the conversations are: a file can also hold a single one."""
        self.handed_out = 0

    def read(self, size: int) -> bytes:
        chunk = next(self._chunks, b"") if size else b""
        self.handed_out += len(chunk)
        return chunk


def _conversations(path: Path) -> Iterator[Any]:
    with open_log(path) as file:
        for document in _documents(file):
            yield from ijson.items(document, document.prefix)


def _documents(file: IO[bytes]) -> Iterator[_CleanJson]:
    if not _is_zip(file):
        yield _CleanJson(file)
        return
    documents = _in_zip(file, 1)
    if (first := next(documents, None)) is None:
        raise Unreadable(f"the zip holds no conversations.json, even in zips {MAX_ZIP_DEPTH} deep")
    yield from chain([first], documents)


def _in_zip(file: IO[bytes], depth: int) -> Iterator[_CleanJson]:
    """Zips of other names are searched only where no conversations lie beside them: there they are uploads."""
    with zipfile.ZipFile(file) as archive:
        entries = sorted(archive.infolist(), key=lambda entry: entry.filename)
        named = [entry for entry in entries if _NAME.fullmatch(PurePosixPath(entry.filename).name)]
        zips = [entry for entry in entries if entry.filename.lower().endswith(".zip")]
        zips.sort(key=lambda entry: "conversation" not in entry.filename.lower())
        for member in named or zips[:MAX_INNER_ZIPS]:
            if member.flag_bits & 1:
                raise Unreadable("the zip is encrypted; unpack it first")
            with archive.open(member) as inner:
                if _is_zip(inner):
                    if depth < MAX_ZIP_DEPTH:
                        yield from _in_zip(inner, depth + 1)
                elif named:
                    yield _CleanJson(inner)


def _is_zip(file: IO[bytes]) -> bool:
    magic = file.read(len(_ZIP_MAGIC))
    file.seek(0)
    return magic == _ZIP_MAGIC
