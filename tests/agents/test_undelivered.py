"""A block counts as served only if its caller was still there to take it."""

import signal
import socket

from tallboy import wire
from tests.support.daemon import eventually

ASKED = {"query": "Which glaze suits the raku kiln?", "session": "now", "wing": "kiln", "layers": ["L2"]}


def test_a_caller_that_hung_up_is_told_next_time_and_one_that_listens_is_not(daemon):
    daemon("remember", text="A copper glaze suits the raku kiln.", wing="kiln")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        with wire.connect() as gone:
            gone.sendall(wire.request("context", ASKED))
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    eventually(lambda: daemon.all("audit", method="context"))

    with wire.connect() as listening:
        listening.sendall(wire.request("context", ASKED))
        listening.shutdown(socket.SHUT_WR)
        with listening.makefile("rb") as replies:
            assert "copper" in wire.result(replies.readline())["text"]
    assert not daemon("context", **ASKED)["text"]
