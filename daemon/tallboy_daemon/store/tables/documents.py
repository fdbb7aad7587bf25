"""Documents: texts stored on purpose. Within a wing, a source names one, and equal texts are one.

Stores that each gave a source a document of their own keep both.
"""

import secrets
from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon.runtime import times
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.tables import items, messages, sources, stamps, versions
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.messages import ChunkedText, NewMessage

REPLACED = "replaced."
"""With a document's id, the field of a stamp: the claim of that one which this one's source has left behind."""
_OWN = "own"
"""Stamps a document that was stored on this machine. It does not travel."""
_IN_WING = "EXISTS (SELECT 1 FROM items WHERE message = m.id AND +wing = ? AND role IS NULL)"


class Stored(Struct):
    message: int
    created: list[int]
    """The drawers whose text is new to the wing."""
    removed: int


def digest_of(db: Db, text: str) -> int:
    """Editors disagree about the blank lines at a file's end, so those do not make another document."""
    return keys.digest(text.rstrip(), keys.secrets(db)[0])


def with_digest(db: Db, wing: int | None, digest: int) -> int:
    """The wing's document with that text, or 0."""
    return one(db, f"SELECT id FROM messages m WHERE digest = ? AND {_IN_WING}", (digest, wing)) or 0


def of_source(db: Db, wing: int | None, source: int | None) -> list[int]:
    """The wing's documents of that source: this machine's first, then the latest."""
    sql = f"SELECT m.id FROM sightings JOIN messages m ON m.id = message WHERE source = ? AND {_IN_WING}"
    found = column(db, sql, (source, wing))
    return sorted(found, key=lambda m: (not stamps.get(db, "message", m, _OWN), -claim(db, m, source)))


def store(db: Db, at: Placement, text: str, body: ChunkedText) -> Stored:
    digest = digest_of(db, text)
    same, previous = with_digest(db, at.wing, digest), next(iter(of_source(db, at.wing, at.source)), 0)
    left = claim(db, previous, at.source)
    claimed = max(stamps.tick(db), left + 1)
    added: list[int] = []
    removed: list[int] = []
    outdated = previous and previous != same and drop_source(db, previous, at.source)
    if same:
        message = same
    elif outdated:
        message, outdated = previous, False
        added, removed = messages.rewrite(db, message, body)
        db.execute("UPDATE messages SET digest = ? WHERE id = ?", (digest, message))
        db.execute("UPDATE items SET time = ? WHERE message = ?", (times.now(), message))
    else:
        uid = keys.uid(at.user, keys.DOCUMENT, secrets.token_hex())
        (message,) = messages.add(db, at, [NewMessage(uid, body, times.now(), embed=True, digest=digest)])
        added = messages.drawers(db, [message])
    if not same:
        versions.note_edit(db, "message", message)
    stamps.put(db, "message", message, _OWN, 1)
    if previous and previous != message:
        inherited = stamps.of(db, "message", [previous])[previous]
        note_replaced(db, message, inherited | {REPLACED + id: left for id in ids(db, previous)})
    if outdated:
        removed = messages.drawers(db, [previous])
        messages.remove(db, [previous])
    if at.source:
        sources.add_sightings(db, at.source, [message])
        stamps.put(db, "message", message, stamps.source_field(at.source), claimed)
        db.execute("UPDATE items SET source = ? WHERE message = ? AND source IS NULL", (at.source, message))
    sql = "UPDATE wings SET exact_refused = exact_refused + ? WHERE id = ?"
    db.execute(sql, (len(body.chunks) - len(added), at.wing))
    return Stored(message, _new_to_wing(db, added), len(removed))


def claim(db: Db, message: int, source: int | None) -> int:
    """When the source was last given this document's text."""
    stamped = stamps.get(db, "message", message, stamps.source_field(source)) if source else 0
    return stamped or versions.of(db, "message", message).latest


def ids(db: Db, message: int) -> list[str]:
    sql = "SELECT uid FROM messages WHERE id = ?1 UNION SELECT uid FROM aliases WHERE message = ?1"
    return list(map(keys.message_id, column(db, sql, (message,))))


def note_replaced(db: Db, message: int, clocks: dict[str, int]) -> None:
    for field, clock in clocks.items():
        if field.startswith(REPLACED) and clock > stamps.get(db, "message", message, field):
            stamps.put(db, "message", message, field, clock)


def replaces(clocks: dict[str, int], ids: Iterable[str], claimed: int) -> bool:
    """Whether a document with these stamps has taken a source from the one with those ids, and that claim."""
    return any(clocks.get(REPLACED + id, -1) >= claimed for id in ids)


def drop_source(db: Db, message: int, source: int | None) -> bool:
    """The source no longer holds this text. True if nothing else does either."""
    db.execute("DELETE FROM sightings WHERE message = ? AND source = ?", (message, source))
    if other := one(db, "SELECT source FROM sightings WHERE message = ?", (message,)):
        messages.set_source(db, [message], other)
    return not other


def _new_to_wing(db: Db, drawers: list[int]) -> list[int]:
    return column(
        db,
        f"""SELECT id FROM items i WHERE id IN {EACH} AND NOT EXISTS (
                SELECT 1 FROM items WHERE text = i.text AND wing = i.wing AND id < i.id AND +message IS NOT NULL)""",
        (array(drawers),),
    )


def folded(db: Db, drawers: list[int]) -> list[int]:
    return column(db, f"SELECT id FROM items WHERE id IN {EACH} AND +twin IS NOT NULL", (array(drawers),))


def drop(db: Db, message: int, wing: int | None, drawers: list[int]) -> None:
    """Discard near-duplicates. What is left of the document becomes its text."""
    items.remove(db, drawers)
    db.execute("UPDATE wings SET near_refused = near_refused + ? WHERE id = ?", (len(drawers), wing))
    if messages.drawers(db, [message]):
        text = messages.text(db, message)
        db.execute(
            "UPDATE messages SET hash = ?, length = ? WHERE id = ?", (keys.digest(text), len(text), message)
        )
    else:
        messages.remove(db, [message])
