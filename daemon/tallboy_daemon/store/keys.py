"""Hashes and public ids.

A uid is a 64-bit hash of a user, a kind and a key. The kind is an agent's name for a message of its logs,
or one of the constants below. A message's id is its uid in hex, and a drawer's adds `.` and its number.
"""

import re
from hashlib import blake2b

from tallboy_daemon.store.sql import Db, column

TITLE = "title"
"""The key is a session's name. Its tombstone keeps the log's title from coming back."""
MEMORY = "memory"
"""The key is a memory's id. Its tombstone keeps an import from bringing it back."""
DOCUMENT = "document"

_PUBLIC_ID = re.compile(r"([0-9a-f]{16})(?:\.([0-9]{1,9}))?")


def digest(text: str, secret: bytes = b"") -> int:
    data = text.encode("utf-8", "surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8, key=secret).digest(), signed=True)


def uid(user: str, kind: str, key: str, secret: bytes = b"") -> int:
    return digest(f"{len(user)}:{user}{len(kind)}:{kind}{key}", secret)


def secrets(db: Db) -> list[bytes]:
    """The store's own secret, then those that imports brought."""
    return column(db, "SELECT secret FROM secrets ORDER BY id")


def message_id(uid: int) -> str:
    return uid.to_bytes(8, signed=True).hex()


def drawer_id(uid: int, number: int) -> str:
    return f"{message_id(uid)}.{number}"


def parse(public_id: str) -> tuple[int, int | None] | None:
    """The message's uid and the drawer's number; None for what can only be a memory's id."""
    if not (match := _PUBLIC_ID.fullmatch(public_id)):
        return None
    return int.from_bytes(bytes.fromhex(match[1]), signed=True), int(match[2]) if match[2] else None
