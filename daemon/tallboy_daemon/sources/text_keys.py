"""Keys for messages that have no id, made from what they say."""

import hashlib
import zlib
from pathlib import Path

from msgspec import Struct

LEAST_LINEAGE = 24
"""Characters. Unrelated conversations may begin alike for so long."""


class Lineage(Struct):
    """Names each message of a conversation by itself and all that came before. It can be kept in a cursor."""

    checksum: int = 0
    length: int = 0

    def extend(self, said: str) -> str | None:
        self.checksum = zlib.crc32(said.encode(errors="surrogatepass"), self.checksum)
        self.length += len(said)
        return f"{self.checksum}:{digest(said)}" if self.length >= LEAST_LINEAGE else None


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


def bucket(text: str, bits: int = 12) -> int:
    """A hash short enough for a cursor: countless texts share each value, so it gives none of them away."""
    return zlib.crc32(text.encode(errors="surrogatepass")) >> (32 - bits)


def occurrence_key(text: str, counts: dict[str, int], *, again: bool = False) -> str:
    """Tells a second "yes" from the first. `counts` is updated, and can be kept in a cursor."""
    name = str(bucket(text))
    counts[name] = counts.get(name, 0) + (not again)
    return f"{digest(text)}:{counts[name]}"


def session_for(path: Path) -> str:
    """An id for the session of a file that names none. Two folders may each hold a `chat.txt`."""
    name = path.name.removesuffix(".zst")
    stem = Path(name).stem.encode(errors="replace").decode()
    return f"{stem}-{digest(str(path.resolve().with_name(name)))[:8]}"
