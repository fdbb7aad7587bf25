"""A worker process: it prepares logs for the daemon, whose socket is its standard input.

It opens no store and writes no file, and it ends as soon as that socket closes.
"""

import gc
import os
import pickle
import socket
import sys
import threading
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

from msgspec import Struct

from tallboy import __version__
from tallboy_daemon.recording import batches
from tallboy_daemon.recording.batches import Order, Part
from tallboy_daemon.recording.chunking import Chunker

BUILD = f"{__version__} {os.stat(__file__).st_mtime_ns}"
"""Tallboy may be upgraded under a running daemon, whose workers would then be of another build."""
_LENGTH_BYTES = 8


class Next(Struct):
    """Answered with the log's next part, None at its end, or the name of an exception."""

    log: int
    order: Order | None
    """With the first request for a log."""


class Close(Struct):
    log: int


def send(channel: socket.socket, value: object) -> None:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    channel.sendall(len(data).to_bytes(_LENGTH_BYTES))
    channel.sendall(data)


def receive(channel: socket.socket) -> Any:
    return pickle.loads(_exactly(channel, int.from_bytes(_exactly(channel, _LENGTH_BYTES))))


def _exactly(channel: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:  # Usually once: each turn waits for the GIL.
        if not (more := channel.recv(size - len(data), socket.MSG_WAITALL)):
            raise ConnectionResetError("the other process has ended")
        data += more
    return data


def _listen(channel: socket.socket, requests: SimpleQueue[Any]) -> None:
    try:
        while True:
            requests.put(receive(channel))
    finally:
        os._exit(0)  # Even in the middle of a long log.


def run() -> None:
    if sys.argv[1] != BUILD:
        return
    channel, requests = socket.socket(fileno=sys.stdin.fileno()), SimpleQueue[Any]()
    threading.Thread(target=_listen, args=(channel, requests), daemon=True).start()
    settings = requests.get()
    chunker, logs = Chunker(settings), dict[int, Iterator[Part]]()
    gc.freeze()
    gc.set_threshold(20_000)  # A batch is many objects, and no cycle.
    gc.enable()
    send(channel, "ready")
    while request := requests.get():
        if isinstance(request, Close):
            del logs[request.log]
            continue
        if request.order:
            logs[request.log] = batches.read(request.order, settings, chunker)
        try:
            send(channel, next(logs[request.log], None))
        except Exception as error:  # noqa: BLE001 - the daemon reads on by itself, and reports what it meets
            send(channel, type(error).__name__)
