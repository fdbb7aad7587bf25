"""One erasure at a time: commit it, tell subscribers, and scrub the files before returning. Retention too."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from tallboy import staging
from tallboy.errors import StoreError
from tallboy.records import Receipt
from tallboy.settings import Recording, Settings
from tallboy_daemon.privacy.audit_log import AuditLog
from tallboy_daemon.runtime import failures, times
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import scrub
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.erasure import plans, receipts, removal
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.erasure.receipts import ErasedFrom
from tallboy_daemon.store.tables import teammates

WAITS_MS = (50, 100, 200, 400, 800, 1600, 3200, 3200, 3200, 3200, 3200)
"""How long each try waits for readers. Between tries, other writes have their turn."""

T = TypeVar("T")
Planner = Callable[[Db], Plan]


class Eraser:
    def __init__(
        self, store: Store, settings: Settings, events: Events, audit: AuditLog, on_text: Callable[[], None]
    ) -> None:
        self._store, self._settings, self._events, self._audit = store, settings, events, audit
        self._on_text = on_text
        self._busy, self._unfinished = asyncio.Lock(), asyncio.Event()
        self._unfinished.set()  # The last run may have ended in the middle of one.

    async def preview(self, planner: Callable[[Db], list[Plan]]) -> Receipt:
        def account(db: Db) -> Receipt:
            return receipts.total(
                [
                    receipts.receipt(db, plan, receipts.affected_by(db, plan), dry_run=True)
                    for plan in planner(db)
                ]
            )

        await self._audit.try_flush()
        return await self._store.read(account)

    async def erase(self, planner: Planner) -> Receipt:
        """When it returns, no file of ours holds what the plan named."""
        return await self.erase_during(lambda db, erase: erase(planner(db)))

    async def erase_all(self, planner: Callable[[Db], list[Plan]]) -> Receipt:
        """Several users' plans, or none of them."""
        return await self.erase_during(lambda db, erase: receipts.total(list(map(erase, planner(db)))))

    async def erase_during(self, work: Callable[[Db, Callable[[Plan], Receipt]], T]) -> T:
        """Run `work` in one transaction, and give it the means to carry out plans there."""
        erased: list[tuple[str, dict[ErasedFrom, list[str]]]] = []

        def carry_out(db: Db, plan: Plan) -> Receipt:
            affected = receipts.affected_by(db, plan)
            receipt = receipts.receipt(db, plan, affected, dry_run=False)
            is_copy = plan.visibility.user.startswith(teammates.PREFIX)  # It is the owner who was shown it.
            erased.append(
                (
                    plan.visibility.owner if is_copy else plan.visibility.user,
                    receipts.erased_ids(db, affected),
                )
            )
            self._audit.suppress_words(removal.carry_out(db, plan, affected))
            return receipt

        async with self._busy:
            await _remove_abandoned_exports()
            self._unfinished.set()
            async with self._audit.erasing():
                result = await self._store.write(lambda db: work(db, partial(carry_out, db)))
            for user, by_wing in erased:
                for each, ids in by_wing.items():
                    wings = (each.wing,) if each.wing else ()
                    self._events.publish(
                        "erased", user, ids, wing=each.name, wings=wings, everyone=each.shared
                    )
            await self._scrub()
        self._on_text()  # What was rewritten needs new vectors.
        return result

    async def finish(self) -> None:
        """Return once no committed erasure has left bytes behind."""
        if await self._store.read(scrub.is_pending):
            async with self._busy:
                if await self._store.read(scrub.is_pending):
                    await self._scrub()

    async def erase_turns(
        self, user: str, *, session: int | None = None, before: int | None = None
    ) -> Receipt:
        """Erase and tombstone a session's turns, or those before a time. Summaries and memories stay."""
        visibility = Visibility(user=user, owner=self._settings.user)
        return await self.erase(lambda db: plans.of_turns(db, visibility, session=session, before=before))

    def postponed(self) -> asyncio.Lock:
        """Held around a long read, which no erasure could outlast: it waits its turn instead."""
        return self._busy

    async def keep_finishing(self) -> None:
        """Scrub for an erasure that a crash or a stubborn reader interrupted."""
        async with self._busy:
            await _remove_abandoned_exports()
        while True:
            await self._unfinished.wait()
            async with self._busy:
                if await self._store.read(scrub.is_pending):
                    await self._scrub()
                self._unfinished.clear()

    async def _scrub(self) -> None:
        for wait_ms in WAITS_MS:
            if await self._store.maintain(partial(scrub.attempt, wait_ms=wait_ms)):
                return
        raise StoreError(
            f"the erasure is committed, but its bytes are still in {self._store.path}: an export, a backup or "
            "another program is reading the store. Tallboy removes them as soon as that reader has finished; "
            "`tallboy status` shows a problem until then."
        )


async def _remove_abandoned_exports() -> None:
    try:
        await asyncio.to_thread(staging.remove_abandoned)
    except OSError as error:  # The erasure goes on, and its receipt names the copy that remains.
        failures.report("removing an abandoned export", error)


LONGEST_GRACE = 3_600_000
"""Turns may be overdue by a hundredth of their lifetime, up to an hour, so that they go in batches."""


async def keep_expiring(store: Store, eraser: Eraser, settings: Recording) -> None:
    if settings.retention_days is None:
        return
    lifetime = int(settings.retention_days * times.DAY)
    while True:
        before = times.now() - lifetime
        oldest = await store.read(plans.oldest_turn)
        if oldest is not None and oldest < before - min(lifetime // 100, LONGEST_GRACE):
            for user in await store.read(partial(plans.users_with_turns, before=before)):
                await eraser.erase_turns(user, before=before)
        await asyncio.sleep(settings.scan_seconds)
