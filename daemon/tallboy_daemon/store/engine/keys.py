"""Hashes and public ids.

A uid is a 64-bit hash of a user, a kind and a key. The kind is an agent's name for a message of its logs,
or one of the constants below. A message's id is its uid in hex, and a drawer's adds `.` and its number.
"""

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

from tallboy_daemon.store.engine.sql import Db, column

TITLE = "title"
"""The key is a session's name. Its tombstone keeps the log's title from coming back."""
MEMORY = "memory"
"""The key is a memory's id. Its tombstone keeps an import from bringing it back."""
DOCUMENT = "document"
LINEAGE = "lineage"
IMPORTED = "imported"
"""The key is a message's id in another user's export."""

_ROUNDS = range(4)
_PUBLIC_ID = re.compile(r"([0-9a-f]{16})(?:\.([0-9]{1,9}))?")


def digest(text: str, secret: bytes = b"") -> int:
    data = text.encode("utf-8", "surrogatepass")
    return int.from_bytes(blake2b(data, digest_size=8, key=secret).digest(), signed=True)


def uid(user: str, kind: str, key: str, secret: bytes = b"") -> int:
    plain = digest(f"{len(user)}:{user}{len(kind)}:{kind}{key}")
    return _permuted(plain, secret, _ROUNDS) if secret else plain


def under_other_secrets(uid: int, theirs: Sequence[bytes], ours: Sequence[bytes]) -> list[int]:
    """If a uid was made with one of `theirs`, what its key gives with each of `ours`."""
    plain = {secret: _permuted(uid, secret, _ROUNDS[::-1]) for secret in theirs}
    return [_permuted(plain[their], our, _ROUNDS) for their in theirs for our in ours if our != their]


@lru_cache(4096)
def _permuted(value: int, secret: bytes, rounds: range) -> int:
    """A Feistel network, undone by its rounds in reverse.

    A keyed hash would hide the key as well, but then two stores that read one log could never tell that they
    hold, or have erased, the same message.
    """
    left, right = divmod(value % (1 << 64), 1 << 32)
    for number in rounds:
        mask = blake2b(secret + (number << 32 | right).to_bytes(5), digest_size=4).digest()
        left, right = right, left ^ int.from_bytes(mask)
    return int.from_bytes((right << 32 | left).to_bytes(8), signed=True)


def secrets(db: Db) -> list[bytes]:
    """The store's own secret, then those that imports brought."""
    return column(db, "SELECT secret FROM secrets ORDER BY id")


def place(db: Db) -> str:
    """The same for a backup that is restored here, but not for a copy of the store in another folder or machine."""
    return message_id(digest(f"{os.uname().nodename}:{db.filename}", secrets(db)[0]))


def seeds(db: Db, user: str) -> list[str]:
    """The names that a user's uids may hash: their own, then those that they have in their other stores."""
    return [user, *column(db, "SELECT seed FROM seeds WHERE user = ?", (user,))]


def uids(db: Db, user: str, kind: str, key: str) -> list[int]:
    return [uid(seed, kind, key) for seed in seeds(db, user)]


def message_id(uid: int) -> str:
    return uid.to_bytes(8, signed=True).hex()


def uid_of(message_id: str) -> int:
    return int.from_bytes(bytes.fromhex(message_id), signed=True)


def drawer_id(uid: int, number: int) -> str:
    return f"{message_id(uid)}.{number}"


def parse(public_id: str) -> tuple[int, int | None] | None:
    """The message's uid and the drawer's number; None for what can only be a memory's id."""
    if not (match := _PUBLIC_ID.fullmatch(public_id)):
        return None
    return uid_of(match[1]), int(match[2]) if match[2] else None
