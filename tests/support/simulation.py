"""Real stores with all the daemon's parts in the test's own process, so that a thousand histories take minutes.

Peers speak the real protocol over a socket pair. The test sets each machine's clock, and cuts connections.
"""

import asyncio
import contextlib
import functools
import os
import shutil
import socket
import tempfile
import time
from pathlib import Path

import apsw
import msgspec
import pytest

from tallboy import paths, wire
from tallboy.settings import Settings
from tallboy_daemon.api import dispatch
from tallboy_daemon.peers import protocol, remote
from tallboy_daemon.recording.scanner import Scanner
from tallboy_daemon.services import Services
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.database import Store
from tests.support.daemon import Daemon


class _OneThread(asyncio.SelectorEventLoop):
    """Does a thread's work itself, at its next turn. That is cheaper, and a history takes the same course each time."""

    def run_in_executor(self, _, work, *args):
        def run():
            try:
                future.cancelled() or future.set_result(work(*args))
            except Exception as error:  # noqa: BLE001 - raised where it is awaited
                future.set_exception(error)

        future = self.create_future()
        self.call_soon(run)
        return future


@functools.cache
def _empty_store():
    with tempfile.TemporaryDirectory() as folder:
        opening.for_writing(path := f"{folder}/tallboy.db").close()
        return Path(path).read_bytes()


class Simulation:
    def __init__(self, folder, monkeypatch):
        self.folder, self.loop, self.machines = folder, _OneThread(), {}
        self.ahead = 0
        """Seconds that the clock is ahead of the real one."""
        self.lines_left = None
        """If set, the connection is cut once it has carried so many."""
        self.wire, self.writes = bytearray(), []
        real = time.time_ns
        monkeypatch.setattr(time, "time_ns", lambda: real() + int(self.ahead * 1e9))
        monkeypatch.setattr(apsw, "connection_hooks", [self._prepare])

    def _prepare(self, db):
        db.create_scalar_function("unixepoch", lambda _: time.time_ns() / 1e9, 1)

    def start(self, name, peers, **settings):
        self.machines[name] = Simulated(self, name, peers, settings)
        return self.machines[name]

    @contextlib.asynccontextmanager
    async def connect(self, peer):
        near, far = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]

        async def serve():
            with contextlib.closing(far[1]), contextlib.suppress(ConnectionError):
                await self.machines[peer.name].services.network.serve(far[0], _Tapped(self, far[1]))

        serving = asyncio.create_task(serve())
        try:
            assert await near[0].readline() == wire.PEER_GREETING
            yield _Noting(self, peer.name, protocol.Lines(near[0], _Tapped(self, near[1])))
        finally:
            near[1].close()
            await serving

    def close(self):
        for machine in self.machines.values():
            machine.stop()
        self.loop.close()


class _Tapped:
    def __init__(self, simulation, writer):
        self._simulation, self._writer, self.drain = simulation, writer, writer.drain

    def write(self, data):
        simulation = self._simulation
        if simulation.lines_left is not None and data != wire.PEER_GREETING:
            simulation.lines_left -= 1
            if simulation.lines_left < 0:
                self._writer.write(data[: len(data) // 2])
                self._writer.close()
                return
        simulation.wire += data
        self._writer.write(data)


class _Noting(remote.Remote):
    """Keeps each batch, for the test to deliver again."""

    def __init__(self, simulation, name, lines):
        super().__init__(lines)
        self._simulation, self._name, self._card = simulation, name, None

    async def ask(self, request):
        if isinstance(request, protocol.Meet):
            self._card = request.card
        elif isinstance(request, protocol.Write) and request.batch.header:
            self._simulation.writes.append((self._name, self._card, request))
        return await super().ask(request)


class Simulated:
    """Called like a `Daemon`."""

    all, say = Daemon.all, Daemon.say

    def __init__(self, simulation, name, peers, settings):
        self._simulation, self.name, self.data = simulation, name, simulation.folder / name
        self.run = simulation.loop.run_until_complete
        given = {
            "machine": name,
            "peers": [{"name": peer, "command": ["unused"], "automatic": False} for peer in peers],
            "embedding": {"provider": "none"},
            "recording": {"auto_record": False},
        }
        self.settings = msgspec.convert(given | settings, Settings)
        self.data.mkdir()
        (path := self.data / "tallboy.db").write_bytes(_empty_store())
        with contextlib.closing(opening.for_writing(str(path))) as db:
            db.execute("UPDATE secrets SET secret = randomblob(32)")
        self.start()

    def start(self):
        async def wired():
            services = Services(self.settings, Store(str(self.data / "tallboy.db")), Scanner({}, ()))
            services.network._connect = self._simulation.connect
            await services._apply_settings()
            await services.eraser.finish()
            return services

        self.services = self.run(wired())

    def stop(self):
        self.services.store.close()

    def restore(self, backup):
        self.stop()
        for path in self.data.glob("tallboy.db*"):
            path.unlink()
        shutil.copy(backup, self.data / "tallboy.db")
        self.start()

    def __call__(self, method, /, **params):
        result = self.run(dispatch.perform(self.services, lambda _: None, lambda: True, method, params))
        return msgspec.to_builtins(result)


@pytest.fixture
def simulation(monkeypatch):
    """In memory where it can be, since syncing to a disk would take most of the time."""
    os.makedirs(paths.data_folder())
    folder = tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None)
    with folder, contextlib.closing(Simulation(Path(folder.name), monkeypatch)) as made:
        yield made
