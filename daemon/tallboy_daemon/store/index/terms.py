"""Lists the terms of the keyword index from its leaf pages, whose format is in https://sqlite.org/fts5.html.

`fts5vocab` would walk every item of every term to do so, which takes as long as reading all texts.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tallboy.errors import StoreError
from tallboy_daemon.store.engine.sql import Db, Ids

LONGEST = 32768
"""FTS5 cuts a term to so many bytes."""
_AT_ONCE = 500
_LEAVES = "SELECT block FROM keywords_data WHERE id >= 1 << 37 AND (id >> 31) & 63 = 0"


def in_batches(db: Db) -> Iterator[list[bytes]]:
    """A term comes once for each segment that has it."""
    leaves = db.execute(_LEAVES)
    while pages := [page for (page,) in islice(leaves, _AT_ONCE)]:
        try:
            yield _on(pages)
        except IndexError as error:
            raise StoreError("the keyword index is damaged; `tallboy reindex` rebuilds it") from error


def _on(pages: list[bytes]) -> list[bytes]:
    joined = b"".join([*pages, b"\0"])
    data, lengths = np.frombuffer(joined, np.uint8), np.array([len(page) for page in pages])
    starts = np.cumsum(lengths) - lengths
    # A page's footer has the distance to each term from the one before it.
    footers = data[starts + 2].astype(np.int64) << 8 | data[starts + 3]
    sizes = np.maximum(lengths - footers, 0)
    page = np.repeat(np.arange(len(pages)), sizes)
    at = np.arange(len(page)) + (starts + footers - np.cumsum(sizes) + sizes)[page]
    opens = np.roll(data[at] < 0x80, 1)
    page, distances = page[opens], _varints(data, at[opens])[0]
    first, offsets = np.diff(page, prepend=-1) > 0, np.cumsum(distances)
    at = starts[page] + offsets - np.maximum.accumulate((offsets - distances) * first)
    # Each but a page's first says how much it shares with the one before it. Then come a size and the rest.
    shared, after = _varints(data, at)
    sizes, at = _varints(data, np.where(first, at, after))
    # The first byte of them all names the index, and is left out.
    rests = np.where(first, 0, shared - 1).tolist(), (at + first).tolist(), (at + sizes).tolist()
    term = b""
    return [term := term[:kept] + joined[start:end] for kept, start, end in zip(*rests, strict=True)]


def _varints(data: NDArray[np.uint8], at: Ids) -> tuple[Ids, Ids]:
    """The number at each place, and the place after it."""
    numbers, at, going = np.zeros(len(at), np.int64), at.copy(), np.arange(len(at))
    while len(going):
        byte = data[at[going]]
        numbers[going] = numbers[going] << 7 | byte & 0x7F
        at[going] += 1
        going = going[byte >= 0x80]
    return numbers, at
