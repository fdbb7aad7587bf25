"""`tallboy peer serve`: joins standard input and output to the daemon, for an exchange and nothing else."""

import contextlib
import os
import socket
import threading

from tallboy import lifecycle, wire
from tallboy.errors import Unavailable

PIECE_BYTES = 1 << 16


def serve() -> None:
    lifecycle.connect().close()
    with wire.connect() as daemon, open(1, "wb", closefd=False) as output:
        daemon.sendall(wire.PEER_GREETING)
        # Nothing of the peer's is passed on before this, since an older daemon would take it for calls.
        if (piece := daemon.recv(PIECE_BYTES)) != wire.PEER_GREETING:
            raise Unavailable("the daemon here is of another version. Run `tallboy daemon restart`.")
        threading.Thread(target=_pass_input, args=(daemon,), daemon=True).start()
        with contextlib.suppress(ConnectionError):  # Either side may hang up at any time.
            while piece:
                output.write(piece)
                output.flush()
                piece = daemon.recv(PIECE_BYTES)


def _pass_input(daemon: socket.socket) -> None:
    with contextlib.suppress(OSError):  # The other direction ends too, and the peer reports it.
        try:
            while piece := os.read(0, PIECE_BYTES):
                daemon.sendall(piece)
        finally:
            daemon.shutdown(socket.SHUT_WR)
