"""Starting and stopping the daemon. It holds a lock on one file for as long as it lives."""

import contextlib
import fcntl
import os
import sys
import time
from collections.abc import Callable, Iterator

from tallboy import lock_note, paths, wire
from tallboy.errors import StoreError, Unavailable

START_SECONDS = 120
STOP_SECONDS = 60
_POLL_SECONDS = 0.01
_UPGRADE_POLL_SECONDS = 0.1

Waiting = Callable[[str], None]
"""Is told again and again what a start is waiting for. It may raise, to give up."""


@contextlib.contextmanager
def _opened(path: str) -> Iterator[int]:
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_RDONLY if _is_read_only(path) else os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StoreError(f"cannot open {path}: {error.strerror}. Is the data folder writable?") from error
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _is_read_only(path: str) -> bool:
    return os.path.exists(path) and not os.access(path, os.W_OK)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def daemon_lock() -> Iterator[Callable[[int | None], None]]:
    """Yields a function that tells clients the percentage of an upgrade, or None for its end."""
    with _opened(paths.lock_file()) as descriptor:
        # `running_pid` holds a shared lock for an instant, which must not pass for a daemon.
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if pid := running_pid():
                raise Unavailable(
                    f"a daemon already runs on {paths.data_folder()}, as process {pid}. "
                    "Stop it with `tallboy daemon stop`."
                )
        _sign(descriptor, lock_note.own())
        try:
            yield lambda percent: _sign(descriptor, lock_note.own(percent))
        finally:
            _sign(descriptor, lock_note.NOBODY)


def _sign(descriptor: int, note: bytes) -> None:
    """Where a full disk refuses even this, `running_pid` asks the daemon."""
    with contextlib.suppress(OSError):
        os.pwrite(descriptor, note, 0)


def running_pid() -> int | None:
    if not os.path.exists(paths.lock_file()):
        return None
    with _opened(paths.lock_file()) as descriptor:
        for _ in range(500):  # A daemon that has just taken the lock is about to write its id, or to listen.
            if _try_lock(descriptor, fcntl.LOCK_SH):
                return None
            written = (
                b""
                if _is_read_only(paths.lock_file())
                else os.pread(descriptor, lock_note.LINE_BYTES, 0).strip()
            )
            if pid := int(written) if written.isdigit() and is_alive(int(written)) else _asked_pid():
                return pid
            time.sleep(_POLL_SECONDS)
    raise Unavailable(f"{paths.lock_file()} is locked by a process of another machine or container.")


def _asked_pid() -> int | None:
    with contextlib.suppress(Unavailable), contextlib.closing(wire.Connection(timeout=5)) as connection:
        pid = int(connection.call("status", {})["pid"])
        return pid if is_alive(pid) else None
    return None


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def answers() -> bool:
    try:
        wire.connect(timeout=5).close()
    except Unavailable:
        return False
    return lock_note.upgrade() is None


def upgrade() -> int | None:
    """The percentage that is done, while the daemon upgrades its store."""
    percent = lock_note.upgrade()
    return percent if percent is not None and running_pid() else None


class Patience:
    """An upgrade takes as long as it takes. All else must be over in `START_SECONDS`."""

    def __init__(self, waiting: Waiting) -> None:
        self.waiting = waiting
        self.renew()

    def renew(self) -> None:
        self._deadline = time.monotonic() + START_SECONDS

    def wait(self) -> None:
        while (percent := upgrade()) is not None:
            self.waiting(lock_note.upgrading(percent))
            time.sleep(_UPGRADE_POLL_SECONDS)
            self.renew()
        if time.monotonic() > self._deadline:
            raise Unavailable(
                f"the daemon (process {running_pid()}) does not answer at {paths.socket_file()}. "
                "Is TALLBOY_SOCKET the same for both? Try `tallboy daemon restart`."
            )
        time.sleep(_POLL_SECONDS)


def connect() -> wire.Connection:
    """A connection to the daemon, which is started if need be."""
    try:
        return wire.Connection()
    except Unavailable:
        start()
        return wire.Connection()


def start(waiting: Waiting = lambda _: None, first: Callable[[Patience], None] = lambda _: None) -> int:
    """The process id of the daemon, once it answers. Callers take turns, and each turn begins with `first`."""
    folder, patience = paths.data_folder(), Patience(waiting)
    with _opened(folder if _is_read_only(folder) else os.path.join(folder, "starting.lock")) as turn:
        while not _try_lock(turn, fcntl.LOCK_EX):
            patience.renew()  # The one whose turn it is has a deadline of its own.
            patience.wait()
        first(patience)
        await_daemon(patience)
    with contextlib.closing(wire.Connection()) as connection:
        return running_pid() or int(connection.call("status", {})["pid"])


def await_daemon(patience: Patience) -> None:
    """Within a turn of `start`."""
    while not answers():
        if running_pid():
            patience.wait()
        else:
            _spawn(patience)


def _spawn(patience: Patience) -> None:
    """Start a daemon that outlives this login, and wait until it answers or gives its reason not to."""
    import subprocess

    environment = dict(os.environ)
    for name, path in (("TALLBOY_HOME", paths.data_folder()), ("TALLBOY_SOCKET", paths.socket_file())):
        if environment.get(name):
            environment[name] = path  # It may have been relative to our folder.
    # A pipe, since a temporary file needs a disk with room.
    reading, writing = os.pipe()
    with open(reading, "rb") as output:
        with open(writing, "wb") as end:
            process = subprocess.Popen(
                [sys.executable, "-m", "tallboy_daemon"],
                stdin=subprocess.DEVNULL,
                stdout=end,
                stderr=end,
                cwd="/",
                env=environment,
                start_new_session=True,
            )
        try:
            while not answers():
                if process.poll() is not None:
                    if running_pid():  # A service manager started one in the same instant.
                        return
                    said = output.read().decode(errors="replace").strip().rpartition("\n")[2]
                    reason = (
                        said if said and process.returncode > 0 else f"it was stopped. See {paths.log_file()}"
                    )
                    raise Unavailable(f"the daemon did not start: {reason}")
                patience.wait()
        finally:
            process.returncode = 0  # Left running on purpose, which Popen would otherwise warn of.


def stop() -> int | None:
    """Stop the daemon and wait for it. Returns its process id, or None if there was none."""
    import signal

    if pid := running_pid():
        with contextlib.suppress(ProcessLookupError):  # It was stopping anyway.
            os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + STOP_SECONDS
        while running_pid() == pid:
            if time.monotonic() > deadline:
                raise Unavailable(f"the daemon has not stopped. `kill -9 {pid}` ends it and loses nothing.")
            time.sleep(_POLL_SECONDS)
    return pid
