"""Which texts may hold a character beyond ASCII. The keyword index drops accents, and has no symbols at all."""

import threading
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tallboy_daemon.store.engine.sql import Db, Ids
from tallboy_daemon.store.tables import texts

AT_ONCE = 10_000
_LEADING = bytes([*range(0x80), *range(0xC0, 0x100)])
"""In UTF-8, the other 64 bytes continue a character."""
_MENDED = "\ufffd"
"""The only character that a text can gain once it is stored."""


class Characters:
    """Empty until a search needs it. A text's id is never given again, so each is read only once."""

    def __init__(self) -> None:
        self._lock, self._next = threading.Lock(), 1
        self._texts, self._bits = np.empty(0, np.int64), np.empty(0, np.uint64)

    def texts_like(self, db: Db, part: str, most_read: int) -> Ids | None:
        """All that hold it, among others. None if it is ASCII, or if more than `most_read` are still to be read."""
        [sought], unread = _bits([part.replace(_MENDED, "").encode()]), texts.spans(db, AT_ONCE, self._next)
        if not sought or sum(map(len, unread)) > most_read:
            return None
        with self._lock:
            for span in texts.spans(db, AT_ONCE, self._next):
                if found := texts.beyond_ascii(db, span):
                    self._texts = np.concatenate([self._texts, list(found)])
                    self._bits = np.concatenate([self._bits, _bits(list(found.values()))])
                self._next = span.stop
            like: Ids = self._texts[self._bits & sought == sought]
            return like


def _bits(encoded: Sequence[bytes]) -> NDArray[np.uint64]:
    """For each text, a bit for each continuing byte that it has."""
    rests = [text.translate(None, _LEADING) for text in encoded]
    owners = np.repeat(np.arange(len(rests)), [len(rest) for rest in rests])
    has = np.zeros((len(rests), 64), bool)
    has[owners, np.frombuffer(b"".join(rests), np.uint8) - 0x80] = True
    return np.packbits(has).view(np.uint64)
