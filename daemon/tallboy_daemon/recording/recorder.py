"""Keeps the store up with the logs: the newest first, one batch at a time, so that live sessions go ahead."""

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon.recording import former_formats, late_folders, roots
from tallboy_daemon.recording.ahead import Queued, ReadAhead
from tallboy_daemon.recording.batches import Order, Part, head_of
from tallboy_daemon.recording.intake import Outcome
from tallboy_daemon.recording.preparing import Prepared, Reading
from tallboy_daemon.recording.reader import Also, Reader
from tallboy_daemon.recording.roots import Root, Stamp
from tallboy_daemon.recording.scanner import Log, Scanner
from tallboy_daemon.recording.watcher import Watcher
from tallboy_daemon.runtime import failures, projects, times
from tallboy_daemon.sources.base import Batch, Unreadable, cause
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import logs, wings

SECOND_LOOK_SECONDS = 0.3
"""Files made in a new folder before its watch is in place send no event."""


class Job(Struct):
    """One reading of a log, to its end."""

    log: Log
    stamp: Stamp
    done: asyncio.Future[StoreError | None]
    missed: int | None = None
    """When a scan last did not find this change."""
    begun: int = 0
    reading: Reading | None = None
    queued: Queued | None = None
    """Once no other job for its log is before it."""
    afresh: bool = False
    """It reads the log from its start, and has stored nothing yet."""
    failed_together: bool = False

    @property
    def goes_alone(self) -> bool:
        """Each of its batches has a transaction of its own."""
        return self.failed_together or self.log.source.names_folder_late

    @property
    def saved(self) -> logs.Log:
        return logs.Log(self.log.path, self.log.source.agent, self.log.root.path, self.log.source.version)


class Recorder:
    def __init__(self, store: Store, settings: Settings, reader: Reader, scanner: Scanner) -> None:
        self._store, self._settings, self._reader, self._scanner = store, settings, reader, scanner
        self._fixed = roots.configured(settings.recording)
        self._projects: dict[str, Root] = {}
        self._jobs: dict[str, list[Job]] = {}  # By path: the current job, and at most one after it.
        self._ahead = ReadAhead(settings, reader.chunker)
        self._hints: set[str] = set()
        self._failures: dict[str, tuple[Root, str]] = {}
        self._awaited_since: dict[str, int] = {}
        self._scanning = asyncio.Lock()
        self._hinted = asyncio.Event()
        self.scanned = False
        self._last_scan: int | None = None
        # Apart, so that a huge folder of the user's cannot use up the watches that the agents' need.
        deep = [root for root in self._fixed if not root.shallow]
        shallow = [root.path for root in self._fixed if root.shallow]
        trees = ([root.path for root in deep if root.named is named] for named in (False, True))
        self.watchers = (
            *(Watcher(paths.copy, self._hint, recursive=True) for paths in trees if paths),
            Watcher(lambda: [*shallow, *self._projects], self._hint, recursive=False),
        )

    @property
    def roots(self) -> list[Root]:
        return [*self._fixed, *self._projects.values()]

    def pending(self) -> Counter[Root]:
        return Counter(jobs[0].log.root for jobs in self._jobs.values())

    def problems(self, root: Root) -> dict[str, str]:
        failed = {
            path: why for path, (of, why) in self._failures.items() if of is root and os.path.exists(path)
        }
        return self._scanner.problems.get(root, {}) | failed

    async def sync(self) -> None:
        """Return when all that is on disk now has been read."""
        while True:
            await self._scan()
            waiting = [jobs[-1].done for jobs in self._jobs.values()]
            if waiting:
                await asyncio.wait(waiting)
            if error := next(filter(None, (done.result() for done in waiting)), None):
                raise error
            if not await self._find_projects():
                return

    async def catch_up(self, seconds: float) -> None:
        """As `sync`, but it does not wait for a backfill."""
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self.sync(), seconds)

    async def note_caught_up(self) -> None:
        """After a flush, or either end of a pause: whatever the logs gain from now on is later than that."""
        now = times.now()
        await self._scan()
        read = [path for path in self._scanner.logs if path not in self._jobs]
        all_found = all(jobs[0].log.read or path in self._failures for path, jobs in self._jobs.items())
        present = await asyncio.to_thread(lambda: list(filter(os.path.exists, read)))

        def write(db: Db) -> None:
            logs.note_caught_up(db, present, now)
            if all_found:
                logs.note_all_found(db, now)

        await self._store.write(write)

    async def keep_scanning(self) -> None:
        await self._find_projects()
        await self.note_caught_up()  # The settings may exclude other folders than before.
        await self._find_remotes()
        while True:
            await asyncio.sleep(self._settings.recording.scan_seconds)
            await self._find_projects()
            await self._scan()

    async def keep_following(self) -> None:
        while True:
            await self._hinted.wait()
            self._hinted.clear()
            hints, self._hints = self._hints, set()
            async with self._scanning:
                self._enqueue(await asyncio.to_thread(self._scanner.follow, self.roots, hints))

    async def keep_reading(self) -> None:
        try:
            while True:
                await self._ahead.first()
                await self._store_ready()
        finally:
            await self._ahead.stop_workers()

    def _hint(self, paths: set[str], again: bool = True) -> None:
        self._hints |= paths
        self._hinted.set()
        others = {path for path in paths if path not in self._scanner.logs}
        if again and (unknown := others - {root.path for root in self.roots}):
            asyncio.get_running_loop().call_later(SECOND_LOOK_SECONDS, self._hint, unknown, False)

    async def _scan(self) -> None:
        async with self._scanning:
            begun = times.now()
            self._enqueue(await asyncio.to_thread(self._scanner.scan, self.roots))
            self._last_scan = begun
        self.scanned = True

    async def _find_remotes(self) -> None:
        """Of wings that were made before their repository had one, or before Tallboy kept it."""
        lacking = await self._store.read(wings.repositories_without_remote)
        located = await asyncio.to_thread(
            lambda: [(w, folder, projects.locate(folder)) for w, folder in lacking]
        )
        for wing, folder, project in located:
            if project.remote and project.root == folder:
                await self._store.write(
                    partial(wings.note_remote, wing=wing, remote=project.remote), durable=False
                )

    async def _find_projects(self) -> bool:
        """Whether there are new ones."""
        if not self._settings.recording.auto_record:
            return False
        folders = await self._store.read(lambda db: wings.recorded_folders(db, self._settings.user))
        found = await asyncio.to_thread(roots.further, folders)
        found += await asyncio.to_thread(roots.profiles, self._fixed)  # Those made since the start.
        new = {root.path: root for root in found if root.path not in self._projects}
        self._projects = self._projects | new  # A new dictionary, as the watcher's thread reads it.
        return bool(new)

    def _enqueue(self, changed: Iterable[tuple[Log, Stamp]]) -> None:
        for log, stamp in changed:
            jobs = self._jobs.setdefault(log.path, [])
            if jobs and not (jobs[-1].queued and jobs[-1].queued.is_begun):
                jobs[-1].stamp = stamp
            elif not jobs or jobs[-1].stamp != stamp:
                jobs.append(Job(log, stamp, asyncio.get_running_loop().create_future(), self._last_scan))
            if jobs[0].queued:  # An old session may be taken up during a backfill.
                self._ahead.bring_forward(jobs[0].queued, (-stamp.modified, log.path))
            else:
                self._queue(jobs[0])

    def _queue(self, job: Job) -> None:
        path = job.log.path
        # A large log that stays damaged would start the workers at every scan.
        unread = 0 if path in self._failures else max(job.stamp.size - roots.size_in(job.log.read), 0)
        job.queued = Queued(path, (-job.stamp.modified, path), unread, partial(self._begin, job))
        self._ahead.add(job.queued)

    async def _store_ready(self) -> None:
        """In one transaction. If that fails, its logs are read again, to see which of them is at fault."""
        jobs: list[Job] = []
        parts: list[Part | None] = []
        try:
            for queued in self._ahead.ready():
                job = self._jobs[queued.path][0]
                if jobs and (job.goes_alone or jobs[0].goes_alone):
                    break
                jobs.append(job)
                parts.append(queued.take())
            await self._reader.commit_all(
                [await self._to_commit(*each) for each in zip(jobs, parts, strict=True)]
            )
        except Exception as error:  # noqa: BLE001 - reported; one log must not stop the rest
            if len(jobs) == 1:
                self._end(jobs[0], error)
                return
            for job in {job.log.path: job for job in jobs}.values():
                self._unqueue(job)
                job.failed_together = True
                self._queue(job)
        else:
            for job, part in zip(jobs, parts, strict=True):
                if not part:
                    self._end(job, None)

    async def _to_commit(self, job: Job, part: Part | None) -> tuple[list[Prepared], Also]:
        if not part:
            return [], lambda db, _: _finish(job, db)
        batch, prepared = part
        if job.log.source.names_folder_late:
            await self._await_folders(prepared)
        batch.restarted, job.afresh = batch.restarted or job.afresh, False
        if batch.restarted and job.reading:
            job.reading = replace(job.reading, appended=False)
        for conversation in prepared:
            conversation.reading = job.reading
        return prepared, partial(_save_cursor, job.saved, batch)

    def _end(self, job: Job, error: Exception | None) -> None:
        """A failed log is tried again at the next scan."""
        path = job.log.path
        if error is None:
            job.log.read = job.stamp.text
            self._failures.pop(path, None)
        elif isinstance(error, Unreadable | OSError):
            self._failures[path] = (job.log.root, cause(error))
        else:
            self._failures[path] = (job.log.root, failures.report(f"recording {path}", error))
        job.done.set_result(error if isinstance(error, StoreError) else None)
        self._unqueue(job)
        if later := self._jobs.pop(path)[1:]:
            self._jobs[path] = later
            self._queue(later[0])
        self._reader.announce_reading()

    def _unqueue(self, job: Job) -> None:
        assert job.queued
        self._ahead.remove(job.queued)

    async def _begin(self, job: Job) -> Order:
        log = job.log
        if log.read is None and not log.root.names_format:
            await self._keep_format(job)
        if log.source.named_by_path:
            await _follow_rename(self._store, job.saved)
        cursor = await self._store.read(lambda db: logs.cursor(db, job.saved))
        job.begun = times.now()
        job.reading = await self._store.read(partial(_reading, job, cursor is not None))
        job.afresh = cursor is None
        return Order(
            source=log.source,
            path=log.path,
            cursor=cursor,
            finished=job.stamp.settled,
            wing=log.root.wing,
            watched=True,
        )

    async def _keep_format(self, job: Job) -> None:
        log = job.log
        if former_formats.is_later(log.source) and not await self._store.read(
            partial(logs.cursor, log=job.saved)
        ):
            log.source = await former_formats.as_before(
                self._store, self._settings.user, log.source, log.path
            )

    async def _await_folders(self, prepared: list[Prepared]) -> None:
        now = times.now()
        for session in await self._store.read(lambda db: late_folders.awaited(db, self._settings, prepared)):
            if now - self._awaited_since.setdefault(session, now) < late_folders.WAIT_MILLISECONDS:
                raise Unreadable("it waits for the folder of a new session, which may be excluded or private")


async def _follow_rename(store: Store, log: logs.Log) -> None:
    """A log that format 1 last read under another name has no thread yet, so it needs the vanished file's cursor."""
    if not await store.read(logs.any_from_format_1):
        return
    status, head = await asyncio.to_thread(lambda: (os.stat(log.path), head_of(log.path)))

    def follow(db: Db) -> None:
        if logs.cursor(db, log) is None:
            alike = logs.lookalikes(db, log, status.st_ino % (1 << 63), status.st_size, head)
            if former := next((path for path in alike if not os.path.lexists(path)), None):
                logs.rename(db, former, log.path)

    await store.write(follow, durable=False)


def _reading(job: Job, has_cursor: bool, db: Db) -> Reading | None:
    modified = job.stamp.modified // 1_000_000
    if not (noted := logs.caught_up(db, job.log.path)):
        missed = job.missed or logs.all_found(db)
        return Reading(missed, modified, appended=False, first=True) if missed else None
    # A source that has improved, or a last line that has settled, gives messages that were there before.
    unchanged = (job.log.read or "").rstrip("~") == job.stamp.text.rstrip("~")
    return Reading(noted[0], modified) if noted[0] and has_cursor and not unchanged else None


def _finish(job: Job, db: Db) -> None:
    logs.finish(db, job.saved, job.stamp.text, job.stamp.size)
    logs.note_caught_up(db, [job.log.path], job.begun)


def _save_cursor(log: logs.Log, batch: Batch, db: Db, outcomes: list[Outcome]) -> None:
    if batch.restarted:  # If this reading is cut short, its rest must not pass for something appended.
        logs.note_caught_up(db, [log.path], None)
    logs.advance(
        db,
        log,
        batch.cursor,
        restarted=batch.restarted,
        understood=any(conversation.messages for conversation in batch.conversations),
        messages=sum(outcome.recorded for outcome in outcomes),
        noise=batch.noise,
        unparsed=batch.unparsed,
    )
