"""The state of one merge, of an export or a peer's batch, and the wings that its records go to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from tallboy.words import Role, Scope
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, next_id
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import imported, records, selecting
from tallboy_daemon.store.exchange.records import Header
from tallboy_daemon.store.exchange.translation import Translation
from tallboy_daemon.store.tables import sessions, sources, stamps, tombstones, wings
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.messages import ChunkedText
from tallboy_daemon.store.tables.rules import Rules
from tallboy_daemon.store.tables.tombstones import Kind


class PendingErasure(Struct):
    """What one user must lose for one reason. It is erased like anything else, between the merge's writes."""

    messages: set[int] = set()
    memories: set[int] = set()
    steps: list[Callable[[Db, Plan], None]] = []
    """Each adds to the plan, within the erasure's transaction."""


class Merge:
    def __init__(
        self,
        db: Db,
        header: Header,
        cutoffs: Iterable[records.Cutoff],
        visibility: Visibility,
        wing: str | None,
        tally: imported.Tally,
        cut: Callable[[str, Role | None], ChunkedText],
        *,
        is_peer: bool = False,
    ) -> None:
        self.is_peer = is_peer
        self.renamed: dict[tuple[str, str], str] = {}
        """By user and name, its wings that go by another name here, where a different project has theirs."""
        self.header, self.visibility, self.tally, self.cut = header, visibility, tally, cut
        self.translation = Translation(db, header, visibility)
        self.is_home = self.translation.is_this_store and header.place in (None, keys.place(db))
        self.is_redirected = wing is not None
        self.pending: dict[tuple[str, Kind], PendingErasure] = defaultdict(PendingErasure)
        self.kept: set[int] = set()
        """The memories that the export holds."""
        self.blanked: dict[str, int] = {}
        """The `blanked_at` of its blanked messages, by their id there."""
        self.memory_index: dict[str, dict[int, list[tuple[int, bool]]]] = {}
        """See `forgetting`. It is dropped when a memory is written."""
        self.first_message, self.first_item = next_id(db, "messages"), next_id(db, "items")
        """Lower ids were here before the import."""
        self.spared: set[int] = set()
        """The items that a rule selects, but may not erase."""
        self.unblanked: dict[int, str] = {}
        """The messages that were blanked there in places that it no longer knows, with their ids."""
        self.titles: dict[str, dict[int, int]] = {}
        """By user, the sessions that the tombstones of titles would name."""
        self.stage = 0
        """Of the latest record: see transfer/merging.py."""
        self._wing, self._upgraded = wing, tombstones.upgraded(db)
        self._survived = {span(cutoff) for cutoff in cutoffs}
        self._rules: dict[str, Rules] = {}

    def erase_later(self, user: str, step: Callable[[Db, Plan], None]) -> None:
        self.pending[user, "erased"].steps.append(step)

    def is_visible(self, db: Db, user: str, wing: str | None) -> bool:
        return imported.is_visible(db, self.visibility, self.tally, user, self._destination(db, user, wing))

    def is_flushed(self, db: Db, user: str, wing: str | None, time: datetime, *, turns: bool = False) -> bool:
        """An export's own cut-offs spare its items, which have outlived them once. Peers go by rules alone."""
        if self.is_peer:
            return False
        spans = imported.erased_spans(db, user, (wing, self._wing), turns=turns)
        moment = times.from_datetime(time)
        return any(each.covers(moment) and (each.since, each.until) not in self._survived for each in spans)

    def admits(self, db: Db, record: records.Message | records.Memory, *, counted: bool = True) -> bool:
        user = self.translation.user(record.user)
        if not self.is_visible(db, user, record.wing):
            return False
        if user not in self._rules:
            self._rules[user] = Rules(db, user, shared=self.is_peer)
        wing = record.wing and self.renamed.get((user, record.wing), record.wing)
        born, made = record.born or record.time, selecting.latest_rule(self._rules[user], record, wing)
        flushed = made is not None and times.from_datetime(born) <= made
        if not (
            isinstance(record, records.Memory) and record.scope == "global" and user == self.visibility.owner
        ):
            turns = bool(record.role if isinstance(record, records.Message) else record.origins)
            flushed = flushed or self.is_flushed(db, user, record.wing, born, turns=turns)
        self.tally.flushed += flushed and counted
        return not flushed

    def may_have_forgotten(self, db: Db, record: records.Message | records.Memory) -> bool:
        """Whether format 1 erased in its session. Under another name, nothing tells which of the turns it took."""
        if not (self.is_peer and record.session and times.from_datetime(record.time) < self._upgraded):
            return False
        titled = tombstones.kinds_of(db, self.translation.user(record.user), keys.TITLE, record.session)
        return "unsure" in titled and len(self.translation.seeds(record.user)) > 1

    def note_first_wing(self, db: Db, key: Literal["id", "message"], id: int, record: records.Item) -> None:
        if record.began and not self.is_redirected:
            sql = f"INSERT OR IGNORE INTO first_wings SELECT id, ? FROM items WHERE {key} = ?"
            db.execute(sql, (self.translation.hashed(record.began), id))

    def placement(self, db: Db, record: records.Message | records.Memory) -> Placement:
        user = self.translation.user(record.user)
        if isinstance(record, records.Message):
            scope: Scope = "turns" if record.role else "user"
        else:
            scope = "user" if record.scope == "global" and user != self.visibility.owner else record.scope
        return Placement(
            user=user,
            scope=scope,
            wing=self.wing(db, user, record.wing),
            session=None if record.session is None else sessions.ensure(db, user, record.session),
            source=sources.ensure(db, user, record.source) if record.source else None,
        )

    def wing(self, db: Db, user: str, name: str | None) -> int | None:
        return wings.ensure(db, user, chosen) if (chosen := self._destination(db, user, name)) else None

    def known_wing(self, db: Db, user: str, name: str | None) -> int | None:
        return wings.named(db, user, chosen) if (chosen := self._destination(db, user, name)) else None

    def _destination(self, db: Db, user: str, name: str | None) -> str | None:
        """What is private stays in its own wing, whichever the import names."""
        name = name and self.renamed.get((user, name), name)
        if self._wing and name and wings.is_private(db, wings.named(db, user, name)):
            return name
        return self._wing or name


def note_birth(db: Db, subject: stamps.Subject, id: int, record: records.Item) -> None:
    born = times.from_datetime(record.born) * 1000 if record.born else None
    if born is not None and born > stamps.get(db, subject, id, stamps.BORN):
        stamps.put(db, subject, id, stamps.BORN, born)


def span(cutoff: records.Cutoff) -> tuple[int | None, int]:
    return times.from_datetime(cutoff.since) if cutoff.since else None, times.from_datetime(cutoff.until)
