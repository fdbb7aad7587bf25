"""Collects the audit log's entries, and writes them a second later, so that no read waits for the writer."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

import msgspec
from msgspec import Struct

from tallboy.display import beginning
from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon.recording import admission
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.runtime import failures
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.store.access import audit
from tallboy_daemon.store.access.audit import NewEntry
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import pauses, sessions, wings
from tallboy_daemon.text import blanking

QUERY_LENGTH = 200
REDACTED_LENGTH = 20_000
"""More than the kept part is redacted, so that a secret which begins in it is still recognised."""
DELAY_SECONDS = 1
MOST_PENDING = 10_000
"""While the store cannot be written, older entries than these are lost."""
MOST_ERASED_WORDS = 100_000


class PendingEntry(Struct):
    entry: NewEntry
    home: str | Project | None
    """Where the caller works."""
    named: Collection[str]
    """Further wings that the call names."""


def shortened(chunker: Chunker, query: str | None) -> str | None:
    if not query:
        return None
    return beginning(" ".join(chunker.clean_message(query[:REDACTED_LENGTH]).split()), QUERY_LENGTH)


class AuditLog:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._pending: deque[PendingEntry] = deque(maxlen=MOST_PENDING)
        self._added, self._flushing = asyncio.Event(), asyncio.Lock()
        self._erased_words: set[int] = set()
        self.epoch = 0
        """Rises when an erasure begins and when it ends, so it is odd during one."""

    def add(self, pending: PendingEntry, epoch: int) -> None:
        """`epoch` is that of the call's start. An erasure cannot see the query of a call that overlaps it."""
        if epoch != self.epoch or epoch % 2:
            pending.entry.query = None
        self._pending.append(pending)
        self._added.set()

    @asynccontextmanager
    async def erasing(self) -> AsyncIterator[None]:
        self.epoch += 1
        try:
            await self.flush()
            yield
        finally:
            self.epoch += 1

    def suppress_words(self, words: Collection[str]) -> None:
        """Searching for what was just erased, to be sure of it, must not write it down again. Never stored."""
        if len(self._erased_words) > MOST_ERASED_WORDS:
            self._erased_words = set()
        self._erased_words = self._erased_words.union(map(hash, words))

    async def keep_flushing(self) -> None:
        while True:
            await self._added.wait()
            await asyncio.sleep(DELAY_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        async with self._flushing:
            self._added.clear()
            batch = list(self._pending)
            self._pending.clear()
            try:
                if batch:
                    # Shielded, since a write that is still queued would be cancelled with its caller.
                    await asyncio.shield(self._store.write(lambda db: self._write(db, batch), durable=False))
            except StoreError:
                self._pending = deque([*batch, *self._pending], MOST_PENDING)
                self._added.set()
                raise

    async def try_flush(self) -> None:
        """For where a full disk must not stop what comes next."""
        try:
            await self.flush()
        except StoreError as error:
            failures.report("writing the audit log", error)

    def _write(self, db: Db, batch: list[PendingEntry]) -> None:
        audit.add(db, [self._placed(db, pending) for pending in batch], self._settings.audit.max_entries)

    def _placed(self, db: Db, pending: PendingEntry) -> NewEntry:
        entry, user = pending.entry, pending.entry.user
        home = wings.find(db, user, pending.home) if pending.home else None
        its_session = sessions.wing_of(db, sessions.named(db, user, entry.session)) if entry.session else None
        named = [wings.named(db, user, name) for name in pending.named]
        query = entry.query
        if query and (self._is_unrecorded(db, pending, home, its_session) or self._quotes_erased(db, query)):
            query = None
        return msgspec.structs.replace(
            entry,
            wing=entry.wing or (wings.name_of(db, home) if home else None),
            query=query,
            wings=set(filter(None, [home, its_session, *named, *audit.wings_of(db, entry.ids)])),
        )

    def _is_unrecorded(self, db: Db, pending: PendingEntry, *places: int | None) -> bool:
        """A hook's query is the user's prompt, so it is kept only where the prompt would be."""
        entry, project = pending.entry, pending.home if isinstance(pending.home, Project) else None
        # A hook is `hook:AGENT`, and a plugin bears its agent's name.
        agents = [(entry.client or "").removeprefix("hook:")]
        return admission.is_excluded(db, self._settings, entry.user, project, *places) or any(
            (span.since or 0) <= entry.time <= (span.until or entry.time)
            for span in pauses.spans(db, entry.user, agents, places, project)
        )

    def _quotes_erased(self, db: Db, query: str) -> bool:
        return bool(
            audit.unstored(db, [word for word in blanking.words(query) if hash(word) in self._erased_words])
        )
