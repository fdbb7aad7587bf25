"""What the content of a memory or document has been through, without the content.

Of two stores' versions, one is simply older if the other's history has its latest edit. Otherwise they were made
at the same time. Clocks name the edits, not stores, so a restored or copied store needs no care.
"""

from collections.abc import Iterable

from msgspec import Struct

from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, column, rows
from tallboy_daemon.store.tables import stamps
from tallboy_daemon.store.tables.stamps import Subject

_RIVAL = "~"
_LOST = -1
"""In the column `blanked`, for an edit that lost."""


class History(Struct):
    edits: set[int] = set()
    blankings: dict[int, int] = {}
    """By its clock, how long each forgotten text was; 0 if that is unknown."""
    lost: set[int] = set()
    """Those of the edits that lost to another in a merge, so that the content does not descend from them."""

    @property
    def latest(self) -> int:
        return max(self.edits, default=0)

    @property
    def ancestors(self) -> set[int]:
        return self.edits - self.lost

    def has_same_events(self, other: "History") -> bool:
        return (self.edits, self.blankings) == (other.edits, other.blankings)

    def unknown_to(self, other: "History") -> set[int]:
        """The lengths of the texts that were blanked here, and not there."""
        return {length for moment, length in self.blankings.items() if moment not in other.blankings}


def of(db: Db, subject: Subject, id: int) -> History:
    found = rows(db, "SELECT clock, blanked FROM versions WHERE subject = ? AND id = ?", (subject, id))
    return History(
        {moment for moment, length in found if length in (None, _LOST)},
        {moment: length for moment, length in found if length not in (None, _LOST)},
        {moment for moment, length in found if length == _LOST},
    )


def add(db: Db, subject: Subject, id: int, history: History) -> None:
    sql = "DELETE FROM versions WHERE subject = ? AND id = ? AND clock = ? AND blanked IS NULL"
    db.executemany(sql, [(subject, id, moment) for moment in history.lost])
    edits = [(moment, _LOST if moment in history.lost else None) for moment in history.edits | history.lost]
    events = [*edits, *history.blankings.items()]
    db.executemany("INSERT OR IGNORE INTO versions VALUES (?, ?, ?, ?)", [(subject, id, *e) for e in events])


def note_edit(db: Db, subject: Subject, id: int) -> None:
    add(db, subject, id, History(edits={max(stamps.tick(db), of(db, subject, id).latest + 1)}))


def note_blanking(db: Db, subject: Subject, ids: Iterable[int], length: int) -> None:
    history = History(blankings={stamps.tick(db): length})
    for id in ids:
        add(db, subject, id, history)


def rival_id(memory: str, edit: int) -> str:
    """The id under which an edit is kept when another, made at the same time, takes the memory's place."""
    return f"{memory}{_RIVAL}{keys.message_id(edit)}"


def rival_of(memory: str) -> str | None:
    original, _, edit = memory.rpartition(_RIVAL)
    return original if original and keys.parse(edit) else None


def rivals(db: Db, memories: str) -> list[int]:
    """Of the items in a JSON array."""
    sql = f"""SELECT r.item FROM json_each(?) CROSS JOIN memories m ON m.item = value
              CROSS JOIN memories r ON r.uid > m.uid || '{_RIVAL}' AND r.uid < m.uid || '{_RIVAL}g'
              WHERE length(r.uid) = length(m.uid) + 17
              AND (SELECT user FROM items WHERE id = r.item) = (SELECT user FROM items WHERE id = m.item)"""
    return column(db, sql, (memories,))


def originals(db: Db, memories: str) -> list[tuple[int, int]]:
    """Those of the items in a JSON array that are rivals, each with the memory that it lost to."""
    sql = f"""SELECT r.item, m.item FROM json_each(?) CROSS JOIN memories r ON r.item = value
              CROSS JOIN memories m ON m.uid = substr(r.uid, 1, length(r.uid) - 17)
              WHERE substr(r.uid, -17, 1) = '{_RIVAL}'
              AND (SELECT user FROM items WHERE id = r.item) = (SELECT user FROM items WHERE id = m.item)"""
    return rows(db, sql, (memories,))
