"""Frames: several texts compressed together, as one ordinary zstd frame with no dictionary.

Decoded, a frame is UTF-8 texts with the byte 0xFF between them, which UTF-8 never holds. Its id is that of its first
text, and each later place belongs to the next id. The place of a text that is plain or gone is empty.

A frame always fits within one page of the store. Larger ones would compress a fifth better, but SQLite would cut them
up, and then no scan of the file's bytes could decode them.
"""

import threading
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, cast

import apsw
import zstandard

from tallboy_daemon.store.engine.sql import Db

MOST_BYTES = 4052
"""What a page of 4,096 bytes holds without overflow."""
FULL_BYTES = 3850
"""Each closer fit costs another try."""
MOST_DECODED = 1 << 16
LEVEL = 4
BETWEEN = b"\xff"
_FLAGS, _HAS_CHECKSUM = 4, 0b100


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(LEVEL, write_checksum=True).compress
        self.decoder = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(texts: Mapping[int, bytes]) -> tuple[dict[int, bytes], list[int]]:
    """The frames for texts that are not empty, both by id, and the texts that are too large for any."""
    if not texts:
        return {}, []
    ids = sorted(texts)
    gaps = (min(b - a, MOST_DECODED) for a, b in pairwise(ids))
    parts = [texts[id] + BETWEEN * gap for id, gap in zip(ids, [*gaps, 0], strict=True)]
    offsets = [0, *accumulate(map(len, parts))]
    made, too_large, first, ratio = {}, [], 0, 3.5
    while first < len(ids):
        best, fits, too_far = b"", first, bisect_right(offsets, offsets[first] + MOST_DECODED)
        while too_far - fits > 1 and len(best) < FULL_BYTES:
            guess = bisect_right(offsets, offsets[first] + ratio * MOST_BYTES) - 1
            end = min(max(guess, fits + 1), too_far - 1)
            content = b"".join(parts[first:end]).rstrip(BETWEEN)
            frame = _codecs.compress(content)
            ratio = len(content) / len(frame)
            if len(frame) <= MOST_BYTES:
                best, fits = frame, end
            else:
                too_far = end
        if best:
            made[ids[first]] = best
        else:
            too_large.append(ids[first])
        first = max(fits, first + 1)
    return made, too_large


def unpack(id: int, frame: bytes) -> dict[int, bytes]:
    """Its texts by id."""
    return {each: text for each, text in enumerate(_places(id, frame), id) if text}


def add_function(db: Db) -> None:
    """For the view `texts`."""
    db.create_scalar_function("unpacked", cast("Any", _text), 3, deterministic=True)


def _text(id: int, frame: bytes, text: int) -> str | None:
    places = _places(id, frame)
    return places[text - id].decode() or None if text - id < len(places) else None


@lru_cache(maxsize=16)  # By its bytes, so that it is right in every snapshot.
def _places(id: int, frame: bytes) -> list[bytes]:
    return decoded(id, frame).split(BETWEEN)


def decoded(id: int, frame: bytes) -> bytes:
    with suppress(zstandard.ZstdError, TypeError):
        if zstandard.frame_content_size(frame) <= MOST_DECODED:  # A garbled size would be allocated.
            return _codecs.decoder.decompress(frame, allow_extra_data=False)
    raise apsw.CorruptError(f"the frame {id} is damaged")


def found_in(data: bytes) -> Iterator[bytes]:
    """The content of each frame among any bytes, even one whose checksum was overwritten."""
    start = -1
    while (start := data.find(zstandard.FRAME_HEADER, start + 1)) >= 0:
        frame = bytearray(data[start : start + MOST_BYTES])
        with suppress(zstandard.ZstdError, IndexError):  # Those four bytes also occur by chance.
            frame[_FLAGS] &= ~_HAS_CHECKSUM
            yield _codecs.decoder.decompressobj().decompress(frame)
