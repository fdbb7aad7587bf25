"""Keys for messages that have no id, made from what they say."""

import hashlib
import zlib
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from tallboy_daemon.sources.base import Message

BUCKET_BITS = 12
OPENING_CHARACTERS = 48
LEAST_LINEAGE = 24
"""Characters. Unrelated conversations may begin alike for so long."""


class LooseMessage(Message, gc=False):
    """A message whose key may change, or be another's. recording/identity.py decides which message it is."""

    label: str = ""
    """A later message of the conversation with this label and role is a newer version of this one."""
    replaces: bool = False
    """A newer version takes this one's place in the log, rather than following it."""
    counted: bool = False
    """The label is a number, which the log may begin again."""
    unique: bool = False
    """The key holds an id that is too long to be used twice."""
    stamp: str = ""
    """The time or the unique id that the log gives it, which tells it from others with the same words."""
    dated: bool = False
    """Its words, with its stamp or its origin, are said only once."""
    origin: str = ""
    """What the log itself calls the conversation, in any copy."""
    read_before: bool = False
    """Format 1 has read past it, so if it is not stored, it must not be."""


class Lineage(Struct):
    """Names each message of a conversation by itself and all that came before. It can be kept in a cursor.

    Threads stay in their store. This is what an erasure takes to another, and what format 1 has left.
    """

    checksum: int = 0
    length: int = 0

    def extend(self, said: str) -> str | None:
        self.checksum = zlib.crc32(said.encode(errors="surrogatepass"), self.checksum)
        self.length += len(said)
        return f"{self.checksum}:{digest(said)}" if self.length >= LEAST_LINEAGE else None


def loosened(message: Message) -> LooseMessage:
    return LooseMessage(*astuple(message))


def opening(role: str, text: str) -> str:
    return role + ":" + text[:OPENING_CHARACTERS].partition("\n")[0]


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


def bucket(text: str) -> int:
    """A hash short enough for a cursor: countless texts share each value, so it gives none of them away."""
    return zlib.crc32(text.encode(errors="surrogatepass")) >> (32 - BUCKET_BITS)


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
