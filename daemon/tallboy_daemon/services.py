"""The daemon's parts, put together."""

import asyncio
from functools import partial
from typing import Self

from tallboy import paths
from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon.context.compaction import Compactor
from tallboy_daemon.context.relevance import Baseline
from tallboy_daemon.context.usage import Usage
from tallboy_daemon.embedding.backfill import Embeddings
from tallboy_daemon.hub.member import Member
from tallboy_daemon.peers.local import Parts
from tallboy_daemon.peers.network import Network
from tallboy_daemon.privacy import eraser
from tallboy_daemon.privacy.audit_log import AuditLog
from tallboy_daemon.privacy.eraser import Eraser
from tallboy_daemon.recording.catching_up import CatchingUp
from tallboy_daemon.recording.reader import Reader
from tallboy_daemon.recording.recorder import Recorder
from tallboy_daemon.recording.scanner import Scanner
from tallboy_daemon.runtime import edits
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.runtime.failures import Supervisor
from tallboy_daemon.runtime.progress import Progress
from tallboy_daemon.search import warming
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.tables import logs, marks, pauses, salience, sessions


class Services:
    """`__init__` wires the parts together, and `start` sets them to work."""

    def __init__(self, settings: Settings, store: Store, scanner: Scanner) -> None:
        self.settings, self.store = settings, store
        self.events = Events()
        self.supervisor = Supervisor()
        self.progress = Progress()
        self.audit = AuditLog(store, settings)

        self.embeddings = Embeddings(store, settings, self.events)
        self.reader = Reader(store, settings, self.events, self.embeddings.wake)
        self.recorder = Recorder(store, settings, self.reader, scanner)
        self.eraser = Eraser(store, settings, self.events, self.audit, self.embeddings.wake)

        parts = Parts(
            store,
            settings,
            self.reader.chunker,
            self.eraser,
            self.recorder,
            self.events,
            self.embeddings.wake,
        )
        self.network = Network(parts, self.progress)
        self.hub = Member(parts, self.progress)

        self.cache = SearchCache(store.share)
        self.usage = Usage(store)
        self.baseline = Baseline(self.embeddings)
        self.compactor = Compactor(
            store, settings.compaction, self.reader.chunker, self.embeddings, self.events
        )
        self.linking = asyncio.Lock()
        """Held by `auto_tunnel`: two at once would double its memory and overrun its cap."""

    @classmethod
    async def start(cls, settings: Settings, store: Store) -> Self:
        services = cls(settings, store, Scanner(await store.read(logs.stamps), settings.recording.exclude))
        try:
            await services._apply_settings()
        except StoreError:  # On a full disk, reads must go on.
            services.supervisor.keep("applying the settings", services._apply_settings)
        catching_up = CatchingUp(store)
        services.supervisor.keep("updating an older store", catching_up.run)
        await catching_up.head_start()
        services._start_background_work()
        return services

    async def _apply_settings(self) -> None:
        def write(db: Db) -> None:
            vectors.use_roles(db, self.settings.embedding.roles)
            salience.use_half_life(db, self.settings.memories.half_life_days)
            pauses.follow_settings(db, self.settings.recording.exclude)
            marks.settle_all(db)
            sessions.place_older(db, self.settings.machine)

        await self.store.write(write, durable=False)

    def _start_background_work(self) -> None:
        keep, recording = self.supervisor.keep, self.settings.recording
        keep("finishing an erasure", self.eraser.keep_finishing)
        keep("writing the audit log", self.audit.keep_flushing)
        keep("erasing old turns", partial(eraser.keep_expiring, self.store, self.eraser, recording))
        if self.settings.compaction.automatic:
            keep("summarising quiet sessions", self.compactor.keep_compacting)
        keep("loading the search cache", partial(warming.warm, self.store, self.cache))
        keep("embedding", self.embeddings.run)
        keep("reading logs", self.recorder.keep_reading)
        keep("scanning for logs", self.recorder.keep_scanning)
        keep("exchanging with peers", self.network.keep_exchanging)
        keep("exchanging with the hub", self.hub.keep_exchanging)
        followers = self.network.follow_settings, self.hub.follow_settings
        keep("following the settings", partial(edits.keep_following, paths.config_file(), *followers))
        if recording.auto_record:
            keep("following file events", self.recorder.keep_following)
            for watcher in self.recorder.watchers:
                keep("watching folders", watcher.run)
