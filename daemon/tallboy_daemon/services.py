"""The daemon's parts, put together."""

import asyncio
from dataclasses import dataclass, field
from typing import Self

from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon.audit_log import AuditLog
from tallboy_daemon.embedding.backfill import Embeddings
from tallboy_daemon.erasure import retention
from tallboy_daemon.erasure.eraser import Eraser
from tallboy_daemon.events import Events
from tallboy_daemon.failures import Supervisor
from tallboy_daemon.progress import Progress
from tallboy_daemon.recall.baseline import Baseline
from tallboy_daemon.recall.compaction import Compactor
from tallboy_daemon.recall.usage import Usage
from tallboy_daemon.recording.reader import Reader
from tallboy_daemon.recording.recorder import Recorder
from tallboy_daemon.recording.scanner import Scanner
from tallboy_daemon.store import logs, salience, vectors
from tallboy_daemon.store.database import Store
from tallboy_daemon.store.sql import Db


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    events: Events
    embeddings: Embeddings
    reader: Reader
    recorder: Recorder
    supervisor: Supervisor
    usage: Usage
    audit: AuditLog = field(kw_only=True)
    eraser: Eraser = field(kw_only=True)
    compactor: Compactor = field(kw_only=True)
    baseline: Baseline = field(kw_only=True)
    linking: asyncio.Lock = field(default_factory=asyncio.Lock, kw_only=True)
    """Held by `auto_tunnel`: two at once would double its memory and overrun its cap."""
    progress: Progress = field(default_factory=Progress, kw_only=True)

    @classmethod
    async def start(cls, settings: Settings, store: Store) -> Self:
        def apply_settings(db: Db) -> None:
            vectors.use_roles(db, settings.embedding.roles)
            salience.use_half_life(db, settings.memories.half_life_days)

        events, supervisor = Events(), Supervisor()
        try:
            await store.write(apply_settings, durable=False)
        except StoreError:  # On a full disk, reads must go on.
            supervisor.keep("applying the settings", lambda: store.write(apply_settings, durable=False))
        embeddings = Embeddings(store, settings, events)
        reader = Reader(store, settings, events, embeddings.wake)
        scanner = Scanner(await store.read(logs.stamps), settings.recording.exclude)
        recorder = Recorder(store, settings, reader, scanner)
        audit = AuditLog(store, settings)
        eraser = Eraser(store, settings, events, audit, embeddings.wake)
        supervisor.keep("finishing an erasure", eraser.keep_finishing)
        supervisor.keep("writing the audit log", audit.keep_flushing)
        supervisor.keep(
            "erasing old turns", lambda: retention.keep_expiring(store, eraser, settings.recording)
        )
        compactor = Compactor(store, settings.compaction, reader.cutter, embeddings, events)
        if settings.compaction.automatic:
            supervisor.keep("summarising quiet sessions", compactor.keep_compacting)
        supervisor.keep("embedding", embeddings.run)
        supervisor.keep("reading logs", recorder.keep_reading)
        supervisor.keep("scanning for logs", recorder.keep_scanning)
        if settings.recording.auto_record:
            supervisor.keep("following file events", recorder.keep_following)
            for watcher in recorder.watchers:
                supervisor.keep("watching folders", watcher.run)
        return cls(
            settings,
            store,
            events,
            embeddings,
            reader,
            recorder,
            supervisor,
            Usage(store),
            audit=audit,
            eraser=eraser,
            compactor=compactor,
            baseline=Baseline(embeddings),
        )
