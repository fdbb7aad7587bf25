"""Starting and stopping the daemon. It holds a lock on one file for as long as it lives."""

import contextlib
import fcntl
import os
import sys
import time
from collections.abc import Iterator

from tallboy import paths, wire
from tallboy.errors import StoreError, Unavailable

START_SECONDS = 120
STOP_SECONDS = 60
_POLL_SECONDS = 0.01


@contextlib.contextmanager
def _opened(path: str) -> Iterator[int]:
    try:
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    except OSError as error:
        raise StoreError(f"cannot open {path}: {error.strerror}. Is the data folder writable?") from error
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextlib.contextmanager
def daemon_lock() -> Iterator[None]:
    with _opened(paths.lock_file()) as descriptor:
        # `running_pid` holds a shared lock for an instant, which must not pass for a daemon.
        while not _try_lock(descriptor, fcntl.LOCK_EX):
            if pid := running_pid():
                raise Unavailable(
                    f"a daemon already runs on {paths.data_folder()}, as process {pid}. "
                    "Stop it with `tallboy daemon stop`."
                )
        # Overwritten in place, which works on a full disk.
        os.pwrite(descriptor, f"{os.getpid():<10}\n".encode(), 0)
        yield


def running_pid() -> int | None:
    if not os.path.exists(paths.lock_file()):
        return None
    with _opened(paths.lock_file()) as descriptor:
        for _ in range(100):  # A daemon that has just taken the lock is about to write its id.
            if _try_lock(descriptor, fcntl.LOCK_SH):
                return None
            written = os.pread(descriptor, 32, 0).strip()
            if written.isdigit() and _is_alive(int(written)):
                return int(written)
            time.sleep(_POLL_SECONDS)
    raise Unavailable(f"{paths.lock_file()} is locked by a process of another machine or container.")


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _answers() -> bool:
    try:
        wire.connect(timeout=5).close()
    except Unavailable:
        return False
    return True


def connect() -> wire.Connection:
    """A connection to the daemon, which is started if need be."""
    try:
        return wire.Connection()
    except Unavailable:
        start()
        return wire.Connection()


def start() -> int:
    """The process id of the daemon, once it answers. Of many callers at once, one starts it."""
    with _opened(os.path.join(paths.data_folder(), "starting.lock")) as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        deadline = time.monotonic() + START_SECONDS
        while not _answers():
            if time.monotonic() > deadline:
                raise Unavailable(
                    f"the daemon (process {running_pid()}) does not answer at {paths.socket_file()}. "
                    "Is TALLBOY_SOCKET the same for both? Try `tallboy daemon restart`."
                )
            if running_pid():
                time.sleep(_POLL_SECONDS)
            else:
                _spawn(deadline)
    with contextlib.closing(wire.Connection()) as connection:
        return running_pid() or int(connection.call("status", {})["pid"])


def _spawn(deadline: float) -> None:
    """Start a daemon that outlives this login, and wait until it answers or gives its reason not to."""
    import subprocess
    import tempfile

    environment = dict(os.environ)
    for name, path in (("TALLBOY_HOME", paths.data_folder()), ("TALLBOY_SOCKET", paths.socket_file())):
        if environment.get(name):
            environment[name] = path  # It may have been relative to our folder.
    with tempfile.TemporaryFile() as output:
        command = [sys.executable, "-m", "tallboy_daemon"]
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
        while not _answers() and time.monotonic() < deadline:
            if process.poll() is not None:
                if running_pid():  # A service manager started one in the same instant.
                    return
                output.seek(0)
                said = output.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(f"the daemon did not start: {said or f'see {paths.log_file()}'}")
            time.sleep(_POLL_SECONDS)
        process.returncode = 0  # Left running on purpose, which Popen would otherwise warn of.


def stop() -> int | None:
    """Stop the daemon and wait for it. Returns its process id, or None if there was none."""
    import signal

    if pid := running_pid():
        os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + STOP_SECONDS
        while running_pid() == pid:
            if time.monotonic() > deadline:
                raise Unavailable(f"the daemon has not stopped. `kill -9 {pid}` ends it and loses nothing.")
            time.sleep(_POLL_SECONDS)
    return pid
