"""The state of one export's import, and the wings that its records go to."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from tallboy_daemon import remotes, times
from tallboy_daemon.store import imported, wing_admin, wings
from tallboy_daemon.store.portable import records
from tallboy_daemon.store.portable.forgetting import Owed
from tallboy_daemon.store.portable.records import Header
from tallboy_daemon.store.portable.translation import Translation
from tallboy_daemon.store.sql import Db, next_id, one
from tallboy_daemon.store.visibility import Visibility


class Merge:
    def __init__(
        self,
        db: Db,
        header: Header,
        cutoffs: Iterable[records.Cutoff],
        seen: Visibility,
        wing: str | None,
        tally: imported.Tally,
    ) -> None:
        self.header, self.seen, self.tally = header, seen, tally
        self.translation = Translation(db, header, seen)
        self.owed: dict[str, Owed] = defaultdict(Owed)
        self.kept: set[int] = set()
        """The memories that this store already had."""
        self.blanked: set[int] = set()
        """The messages that are blanked in the export too."""
        self.memories_by_tombstone: dict[str, dict[int, int]] = {}
        self.first_message, self.first_item = next_id(db, "messages"), next_id(db, "items")
        """Lower ids were here before the import."""
        self._wing = wing
        self._survived = {span(cutoff) for cutoff in cutoffs}

    def is_visible(self, db: Db, user: str, wing: str | None) -> bool:
        return imported.is_visible(db, self.seen, self.tally, user, self._destination(db, user, wing))

    def is_flushed(self, db: Db, user: str, wing: str | None, time: datetime, *, turns: bool = False) -> bool:
        """An export's own cut-offs spare its items, which have outlived them once."""
        spans = imported.erased_spans(db, user, (wing, self._wing), turns=turns)
        moment = times.from_datetime(time)
        return any(each.covers(moment) and (each.since, each.until) not in self._survived for each in spans)

    def admits(self, db: Db, record: records.Message | records.Memory) -> bool:
        user = self.translation.user(record.user)
        if not self.is_visible(db, user, record.wing):
            return False
        if isinstance(record, records.Memory) and record.scope == "global" and user == self.seen.owner:
            return True  # No flush touches it.
        turns = bool(record.role if isinstance(record, records.Message) else record.origins)
        flushed = self.is_flushed(db, user, record.wing, record.time, turns=turns)
        self.tally.flushed += flushed
        return not flushed

    def wing(self, db: Db, user: str, name: str | None) -> int | None:
        return wings.ensure(db, user, chosen) if (chosen := self._destination(db, user, name)) else None

    def _destination(self, db: Db, user: str, name: str | None) -> str | None:
        """What is private stays in its own wing, whichever the import names."""
        if self._wing and name and wings.is_private(db, wings.named(db, user, name)):
            return name
        return self._wing or name


def span(cutoff: records.Cutoff) -> tuple[int | None, int]:
    return times.from_datetime(cutoff.since) if cutoff.since else None, times.from_datetime(cutoff.until)


def add_wing(db: Db, merge: Merge, record: records.Wing) -> None:
    """A wing that is here under an earlier name, or by its folder, keeps its name and gains the new one."""
    user, names = merge.translation.user(record.user), [record.name, *record.aliases]
    by_folder = "SELECT wing FROM wing_folders WHERE user = ? AND folder = ?"
    found = [wings.named(db, user, name) for name in names]
    found += [one(db, by_folder, (user, folder)) for folder in record.folders]
    marked = record.private or record.excluded
    if not (any(found) or marked) and merge.is_flushed(db, user, None, merge.header.time):
        return
    wing = next(filter(None, found), None) or wings.ensure(db, user, record.name)
    db.executemany(
        "INSERT OR IGNORE INTO wing_aliases VALUES (?, ?, ?)",
        [(user, name, wing) for name in names if wings.named(db, user, name) is None],
    )
    if wing in merge.seen.hidden:
        return
    db.executemany(
        "INSERT OR IGNORE INTO wing_folders VALUES (?, ?, ?, ?)",
        [(user, folder, wing, repository) for folder, repository in record.folders.items()],
    )
    db.execute(
        "UPDATE wings SET exact_refused = max(exact_refused, ?), near_refused = max(near_refused, ?) WHERE id = ?",
        (record.exact_refused, record.near_refused, wing),
    )
    wing_admin.mark(db, wing, private=record.private or None, excluded=record.excluded or None)
    if remote := record.remote and remotes.normalised(f"git://{record.remote}"):
        wings.note_remote(db, wing, remote)
