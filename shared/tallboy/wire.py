"""JSON-RPC over the socket with the standard library alone, for callers that count milliseconds."""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Callable

from tallboy import __version__, errors, lock_note, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_REQUEST_BYTES = 64 * 1024 * 1024
MAX_LIMIT = 1000
"""The most items in one page, or hits in one search."""
PEER_WORD = b'{"tallboy_exchange":'
PEER_GREETING = PEER_WORD + b"1}\n"
"""Turns a connection into a peer's, and is the daemon's answer. Raise the number when records or requests change."""
MAX_ADDRESS_BYTES = 103  # The smallest sun_path, on macOS.


def at_address(path: str, use: Callable[[str], None]) -> None:
    """Call `use`, a socket's bind or connect, also when the path is too long to be an address."""
    if len(os.fsencode(path)) <= MAX_ADDRESS_BYTES:
        return use(path)
    folder, name = os.path.split(path)
    if not os.path.isdir("/proc/self/fd") or len(os.fsencode(name)) > 80:
        raise errors.SettingsError(
            f"the socket's path is too long for this system: {path}. Set TALLBOY_SOCKET to a shorter one."
        )
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        return use(f"/proc/self/fd/{descriptor}/{name}")
    finally:
        os.close(descriptor)


def connect(path: str | None = None, timeout: float | None = None) -> socket.socket:
    path = path or paths.socket_file()
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(timeout)
    try:
        at_address(path, connection.connect)
    except OSError as error:
        connection.close()
        raise errors.Unavailable(
            f"no daemon answers at {path} ({error.strerror or error}). Start one with `tallboy daemon start`."
        ) from error
    return connection


def request(method: str, params: dict[str, Any]) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


def result(line: bytes) -> Any:
    """The result in a reply, or its error raised."""
    if not line.endswith(b"\n"):
        raise errors.Unavailable(f"the daemon closed the connection. Its log is {paths.log_file()}.")
    try:
        reply = json.loads(line)
        if "error" not in reply:
            return reply["result"]
        code, message = reply["error"]["code"], reply["error"]["message"]
        version = (reply["error"].get("data") or {}).get("version", __version__)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise errors.Unavailable("what answers on the socket is not a Tallboy daemon.") from error
    if version != __version__:
        older = lock_note.is_older(str(version))
        remedy = "run `tallboy daemon restart`" if older else "upgrade or restart this client"
        message += f" (The daemon is version {version}, this client {__version__}: {remedy}.)"
    raise errors.from_reply(code, message)


def if_current() -> Connection | None:
    """None if the daemon must first be started, waited for or replaced."""
    before = lock_note.is_current()
    try:
        connection = Connection()
    except errors.Unavailable:
        return None
    # Without a lock file, TALLBOY_SOCKET names another folder's daemon, which is not ours to replace.
    if (before and lock_note.is_current()) or not os.path.exists(paths.lock_file()):
        return connection
    connection.close()
    return None


def lost(error: OSError) -> errors.Unavailable:
    if isinstance(error, TimeoutError) and (percent := lock_note.upgrade()) is not None:
        return errors.Unavailable(f"{lock_note.upgrading(percent)}. It answers after that.")
    return errors.Unavailable(
        f"the daemon did not answer ({str(error) or 'timed out'}). Try `tallboy doctor`."
    )


class Connection:
    """One blocking connection. Parameters and results are plain JSON values."""

    def __init__(self, path: str | None = None, timeout: float | None = None) -> None:
        self._socket = connect(path, timeout)
        self._replies = self._socket.makefile("rb")

    def call(self, method: str, params: dict[str, Any]) -> Any:
        try:
            self._socket.sendall(request(method, params))
        except BrokenPipeError:
            pass  # A daemon that hangs up says why first.
        except OSError as error:
            raise lost(error) from error
        return result(self.readline())

    def readline(self) -> bytes:
        try:
            return self._replies.readline()
        except OSError as error:
            raise lost(error) from error

    def close(self) -> None:
        self._replies.close()
        self._socket.close()
