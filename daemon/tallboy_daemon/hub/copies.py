"""Writes teammates' changes into the store, and drops the copies that the member may no longer have."""

import asyncio
from collections import defaultdict
from functools import partial

import apsw
from msgspec import Struct

from tallboy.methods.peers import Exchanged
from tallboy_daemon.peers.local import Parts
from tallboy_daemon.runtime import failures
from tallboy_daemon.store.engine.sql import Db, next_id
from tallboy_daemon.store.exchange import copying, receiving, records
from tallboy_daemon.store.exchange.copying import Page, Row
from tallboy_daemon.store.exchange.receiving import Erase, Ready
from tallboy_daemon.store.tables import teammates, texts, wings
from tallboy_daemon.transfer import export_lines

_REFUSALS = (ValueError, LookupError, OverflowError, apsw.ConstraintError)
"""What a record may raise that has the right form, and no sense."""


class _Changes(Struct):
    """One teammate's."""

    gone: list[Row] = []
    ready: list[Ready] = []
    vectors: dict[int, bytes] = {}
    unread: int = 0


class Copies:
    def __init__(self, parts: Parts) -> None:
        self._parts, self._owner = parts, parts.settings.user

    async def drop(self, hub_wing: str) -> int:
        dropped = await self._parts.merge(
            lambda db, erase: copying.drop_wing(db, self._owner, hub_wing, erase)
        )
        self._parts.events.publish("changed", self._owner, [])
        return dropped

    async def apply(self, hub_wing: str, wing: int, page: Page, result: Exchanged) -> None:
        """The page and its cursor commit together."""
        parts = self._parts
        name = await parts.store.read(partial(wings.name_of, wing=wing))
        by_author = await asyncio.to_thread(self._read, page, name)

        def write(db: Db, erase: Erase) -> Exchanged:
            made, first_item = Exchanged(), next_id(db, "items")
            for author, changes in by_author.items():
                user = teammates.ensure(db, hub_wing, author, name)
                merge = partial(copying.merge, db, self._owner, user, cut=parts.chunker.body, erase=erase)
                tally = merge(changes.gone, changes.ready)
                receiving.adopt_vectors(db, changes.vectors, first_item, user)
                made.received += tally.messages + tally.memories + tally.erased
                made.erased += tally.erased
            teammates.note_copied(db, hub_wing, page.reached)
            return made

        try:
            made = await parts.merge(write)
        except _REFUSALS as error:  # One record must not hold up the whole wing.
            if len(page.rows) > 1:
                half = len(page.rows) // 2
                known = await parts.store.read(teammates.copied)
                for some, reached in (
                    (page.rows[:half], known.get(hub_wing, 0)),
                    (page.rows[half:], page.reached),
                ):
                    await self.apply(hub_wing, wing, Page(some, page.vectors, reached), result)
                return
            failures.report("merging a teammate's record", error)
            by_author = {author: _Changes(unread=1) for author in by_author}
            made = await parts.merge(write)
        result.received += made.received
        result.erased += made.erased
        result.problems += [
            f"{changes.unread} of the records of {author!r} in {hub_wing!r} are not understood, and were left out"
            for author, changes in by_author.items()
            if changes.unread
        ]
        if page.rows:
            parts.on_text()
            parts.events.publish("recorded" if made.received > made.erased else "changed", self._owner, [])

    def _read(self, page: Page, wing: str) -> dict[str, _Changes]:
        found: dict[str, _Changes] = defaultdict(_Changes)
        for row in page.rows:
            changes = found[row.author]
            if row.state != "held":
                changes.gone.append(row)
            elif not self._add(changes, row, page, wing):
                changes.unread += 1
        return found

    def _add(self, changes: _Changes, row: Row, page: Page, wing: str) -> bool:
        if not (record := row.decoded()) or export_lines.beyond_limits(record):
            return False
        try:
            record = row.as_copy(record, wing)
            changes.ready.append(export_lines.ready(record, self._parts.chunker, self._parts.settings))
        except _REFUSALS as error:
            failures.report("reading a teammate's record", error)
            return False
        for number, text in () if isinstance(record, records.Session) else copying.texts(record).items():
            if vector := page.vectors.get((row.author, row.key, number)):
                changes.vectors[texts.fnv1a(text)] = vector
        return True
