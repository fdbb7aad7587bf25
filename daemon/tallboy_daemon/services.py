"""The daemon's parts, put together."""

from dataclasses import dataclass, field
from typing import Self

from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon import failures
from tallboy_daemon.embedding.backfill import Embeddings
from tallboy_daemon.events import Events
from tallboy_daemon.failures import Supervisor
from tallboy_daemon.progress import Progress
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
    progress: Progress = field(default_factory=Progress, kw_only=True)

    @classmethod
    async def start(cls, settings: Settings, store: Store) -> Self:
        def apply_settings(db: Db) -> None:
            vectors.use_roles(db, settings.embedding.roles)
            salience.use_half_life(db, settings.memories.half_life_days)

        try:
            await store.write(apply_settings, durable=False)
        except StoreError as error:  # On a full disk, reads must go on.
            failures.report("applying the settings", error)
        events, supervisor = Events(), Supervisor()
        embeddings = Embeddings(store, settings, events)
        reader = Reader(store, settings, events, embeddings.wake)
        scanner = Scanner(await store.read(logs.stamps), settings.recording.exclude)
        recorder = Recorder(store, settings, reader, scanner)
        supervisor.keep("embedding", embeddings.run)
        supervisor.keep("reading logs", recorder.keep_reading)
        supervisor.keep("scanning for logs", recorder.keep_scanning)
        if settings.recording.auto_record:
            supervisor.keep("following file events", recorder.keep_following)
            for watcher in recorder.watchers:
                supervisor.keep("watching folders", watcher.run)
        return cls(settings, store, events, embeddings, reader, recorder, supervisor, Usage(store))
