"""Summarises sessions: when asked, and when they go quiet."""

import asyncio

from tallboy.errors import StoreError
from tallboy.settings import Compaction
from tallboy_daemon.context import summaries
from tallboy_daemon.context.summaries import Draft, OllamaWriter
from tallboy_daemon.embedding.backfill import Embeddings
from tallboy_daemon.recording.chunking import Chunker, whole
from tallboy_daemon.runtime import times
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.runtime.failures import on_own_thread
from tallboy_daemon.store.access import derived
from tallboy_daemon.store.access.derived import Conversation
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import wings
from tallboy_daemon.store.tables.memories import NewMemory

RECENT = 7 * times.DAY
"""A session that ended earlier is history that was loaded, not a conversation that went quiet."""
LEAST_TURNS, LEAST_CHARACTERS = 4, 1000
"""A shorter session is its own summary."""
LOOKS = 4
"""At the store, in each quiet period."""
ATTEMPTS = 3
SALIENCE = 0.3


class Compactor:
    def __init__(
        self, store: Store, settings: Compaction, chunker: Chunker, embeddings: Embeddings, events: Events
    ) -> None:
        self._store, self._chunker, self._embeddings, self._events = store, chunker, embeddings, events
        self._quiet_seconds = settings.quiet_minutes * 60
        self._ollama = (
            OllamaWriter(settings.ollama_url, settings.ollama_model) if settings.ollama_model else None
        )

    async def keep_compacting(self) -> None:
        """Quiet means unchanged in the store, whatever the clock of the session's log says."""
        looks: dict[tuple[int, int, int], int] = {}
        while True:
            await asyncio.sleep(max(self._quiet_seconds / LOOKS, 0.05))
            states = await self._store.read(
                lambda db: derived.unsummarised(db, times.now() - RECENT, LEAST_TURNS)
            )
            looks = {state: looks.get(state, -1) + 1 for state in states}
            for (session, _, _), unchanged in looks.items():
                if unchanged == LOOKS:
                    await self.compact(session, asked=False)

    async def compact(self, session: int, *, asked: bool) -> int | None:
        """The summary's item; None if there is nothing to summarise."""
        for _ in range(ATTEMPTS):
            said = await self._store.read(lambda db: _worth_summarising(db, session, asked))
            if not said or not (draft := await self._draft(said)):
                return None
            if item := await self._save(said, draft, asked):
                return item
        raise StoreError("the session kept changing while it was summarised; try again")

    async def _draft(self, said: Conversation) -> Draft | None:
        if ollama := self._ollama:
            shown = summaries.shown(said.turns)
            if text := await on_own_thread(lambda: ollama.write(shown), low_priority=False):
                clean = self._chunker.clean(text)[: summaries.MAX_WRITTEN]
                return Draft(clean, list(shown), f"ollama/{ollama.model}")
        return await self._store.read(lambda db: summaries.extract(db, said))

    async def _save(self, said: Conversation, draft: Draft, asked: bool) -> int | None:
        """None if the store changed under the draft."""

        def write(db: Db) -> tuple[int, str, str] | None:
            uid, _ = derived.summary_id(db, said)
            if not derived.are_intact(db, said, draft.sources) or not (asked or _is_wanted(db, said)):
                return None
            new = NewMemory(
                chunk=whole(draft.text, "episodic"),
                tags=["summary"],
                metadata={
                    "turns": [turn.id for turn in draft.sources],
                    "method": draft.method,
                },
                uid=uid,
                time=said.ended,
                salience=SALIENCE,
                origins=[turn.message for turn in draft.sources],
            )
            return derived.save_summary(db, said, new), uid, wings.name_of(db, said.wing)

        if not (saved := await self._store.write(write, durable=asked)):
            return None
        item, uid, wing = saved
        self._embeddings.wake()
        self._events.publish("recorded", said.user, [uid], wing=wing, wings=(said.wing,), session=said.name)
        return item


def _worth_summarising(db: Db, session: int, asked: bool) -> Conversation | None:
    said = derived.conversation(db, session)
    return said if said and said.turns and (asked or _is_wanted(db, said)) else None


def _is_wanted(db: Db, said: Conversation) -> bool:
    """Whether to summarise it unasked."""
    if len(said.turns) < LEAST_TURNS or sum(turn.length for turn in said.turns) < LEAST_CHARACTERS:
        return False
    return not derived.summary_id(db, said)[1]
