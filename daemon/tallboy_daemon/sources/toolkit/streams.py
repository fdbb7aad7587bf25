"""A log's bytes as UTF-8 lines, whether it is plain, compressed with zstd or saved as UTF-16."""

import codecs
import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import zstandard

from tallboy.textfiles import encoding_of, wide_encoding
from tallboy_daemon.sources.base import BATCH_BYTES, Unreadable

MAX_LINE_BYTES = 128 << 20
"""A longer line is skipped without being held in memory, and counts as unparsed."""
GUARD_BYTES = 4096
"""How much of what precedes an offset must be unchanged for the offset to hold."""
HEAD_BYTES = 64 << 10

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def open_log(path: Path) -> BinaryIO:
    """Opens a regular file. Opening a FIFO in the ordinary way would wait for its writer."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Unreadable("not a regular file")
    return os.fdopen(descriptor, "rb")


def read_head(path: Path, size: int = HEAD_BYTES) -> bytes:
    """The start of a file: decompressed, in UTF-8 if it was UTF-16, and without a BOM."""
    with open_log(path) as file:
        return _take(chunks(file, 0, HEAD_BYTES), size).removeprefix(codecs.BOM_UTF8)


def read_all(file: BinaryIO, limit: int) -> bytes:
    """The whole content, as `chunks` gives it."""
    content = _take(chunks(file, 0), limit + 1)
    if len(content) > limit:
        raise Unreadable(f"it is larger than the limit of {limit >> 20} MB")
    return content


def own_encoding(path: Path, limit: int) -> str | None:
    """The codec for the `chunks` of a file that a user or their own program wrote."""
    with open_log(path) as file:
        return encoding_of(_take(chunks(file, 0), limit))


def chunks(file: BinaryIO, start: int, size: int = BATCH_BYTES) -> Iterator[bytes]:
    """The content from `start` on. Offsets count decompressed, UTF-8 bytes; only a plain file can seek."""
    file.seek(0)
    head = file.read(GUARD_BYTES)
    compressed = head.startswith(_ZSTD_MAGIC)
    converted = compressed or wide_encoding(head) is not None
    file.seek(0 if converted else start)
    content = _decompressed(file, size) if compressed else iter(lambda: file.read(size), b"")
    return _after(_as_utf8(content), start) if converted else content


class LineStream:
    """The complete lines after an offset, a chunk's worth at a time."""

    def __init__(self, file: BinaryIO, offset: int = 0) -> None:
        self.offset = offset
        """Just past the last line handed out."""
        self.rest: bytes | None = b""
        """Once the lines are exhausted: what follows the last newline, or None if that is too long."""
        self._file = file
        start = max(0, offset - GUARD_BYTES)
        self._before = _take(chunks(file, start, GUARD_BYTES), offset - start)

    @property
    def guard(self) -> int:
        """A checksum of the bytes before the offset."""
        return zlib.crc32(self._before)

    def __iter__(self) -> Iterator[list[bytes | None]]:
        """Lines without their newline. None stands for one that is too long."""
        pending: list[bytes] = []
        pending_bytes = 0
        recent = self._before
        for chunk in chunks(self._file, self.offset):
            end = chunk.rfind(b"\n") + 1
            if end:
                first, *others, tail = chunk.split(b"\n")
                fits = pending_bytes + len(first) <= MAX_LINE_BYTES
                lines = [b"".join([*pending, first]) if fits else None, *others]
                self.offset += pending_bytes + end
                self._before = (recent + chunk[max(0, end - GUARD_BYTES) : end])[-GUARD_BYTES:]
                pending, pending_bytes = [tail], len(tail)
                yield lines
            else:
                pending_bytes += len(chunk)
                pending = [*pending, chunk] if pending_bytes <= MAX_LINE_BYTES else []
            recent = (recent + chunk[-GUARD_BYTES:])[-GUARD_BYTES:]
        self.rest = b"".join(pending) if pending_bytes <= MAX_LINE_BYTES else None

    def consume_rest(self) -> None:
        """Moves the offset past a last line that has no newline."""
        assert self.rest is not None
        self.offset += len(self.rest)
        self._before = (self._before + self.rest[-GUARD_BYTES:])[-GUARD_BYTES:]
        self.rest = b""


def lines_of(path: Path) -> Iterator[bytes]:
    """For looking something up in a log: its complete lines, less those that are empty or too long."""
    with open_log(path) as file:
        for lines in LineStream(file):
            yield from filter(None, lines)


def _decompressed(file: BinaryIO, size: int) -> Iterator[bytes]:
    reader = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True, closefd=False)
    try:
        while chunk := reader.read(size):
            yield chunk
    except zstandard.ZstdError as error:
        raise Unreadable(f"its zstd compression is damaged ({error})") from error


def _as_utf8(content: Iterator[bytes]) -> Iterator[bytes]:
    first = next(content, b"")
    encoding = wide_encoding(first)
    decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
    for chunk in chain([first], content):
        yield decoder.decode(chunk).encode() if decoder else chunk


def _after(content: Iterable[bytes], start: int) -> Iterator[bytes]:
    for chunk in content:
        if start < len(chunk):
            yield chunk[start:]
        start = max(0, start - len(chunk))


def _take(content: Iterable[bytes], count: int) -> bytes:
    taken = bytearray()
    for chunk in content:
        taken += chunk
        if len(taken) >= count:
            break
    return bytes(taken[:count])
