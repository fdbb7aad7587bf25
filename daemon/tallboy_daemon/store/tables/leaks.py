"""How many secrets of each kind were redacted from a message."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from tallboy_daemon.store.engine.sql import EACH, Db, array, rows
from tallboy_daemon.store.tables import messages

_MARKER = re.compile(r"\[redacted:(?!private\])([^\[\]\n]{1,100})\]")
"""What the user marked private is no secret to rotate."""


def count(text: str, original: str = "") -> dict[str, int]:
    """The markers in a cleaned text, less those that it came with."""
    if "[redacted:" not in text:
        return {}
    quoted = Counter(_MARKER.findall(original))
    return {kind: max(0, found - quoted[kind]) for kind, found in Counter(_MARKER.findall(text)).items()}


def put(db: Db, counts: Mapping[int, Mapping[str, int]], *, guessed: bool = False) -> None:
    """`counts` are by message. What is `guessed` from a stored text alone gives way to any other count."""
    db.executemany(
        f"INSERT OR {'IGNORE' if guessed else 'REPLACE'} INTO leaks VALUES (?, ?, ?)",
        [(message, *leak) for message, leaks in counts.items() for leak in leaks.items()],
    )


def lower(db: Db, message: int, counts: Mapping[str, int]) -> None:
    """Another store's counts. The lowest is the truest: only a guess takes quoted markers for secrets."""
    db.executemany(
        "INSERT INTO leaks VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = ?3 WHERE count > ?3",
        [
            (message, kind, min(found, counts.get(kind, found)))
            for kind, found in count(messages.text(db, message)).items()
        ],
    )


def follow_texts(db: Db, changed: Collection[int]) -> None:
    """After these messages were rewritten."""
    sql = f"DELETE FROM leaks WHERE message IN {EACH} RETURNING message, kind, count"
    for message, kind, counted in rows(db, sql, (array(changed),)):
        if left := count(messages.text(db, message)).get(kind):
            put(db, {message: {kind: min(left, counted)}})
