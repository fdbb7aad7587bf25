"""Clients that misbehave, and must harm nobody else."""

import contextlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallboy import wire
from tallboy.errors import Unavailable
from tallboy_daemon.api import rpc
from tallboy_daemon.store.engine import wal
from tallboy_daemon.text import json_values
from tests.support.daemon import eventually
from tests.support.processes import descriptors, megabytes, on_linux
from tests.support.remnants import reading

MB = 1 << 20


@pytest.fixture
def connect():
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(wire.connect(timeout=120))


def reply(connection):
    with connection.makefile("rb") as lines:
        return json.loads(lines.readline())


def padded(size):
    return b'{"jsonrpc":"2.0","id":1,"method":"stats"' + b" " * size + b"}\n"


@on_linux
def test_halves_of_huge_requests_are_dropped_once_others_need_the_room(daemon, connect):
    before, stalled = megabytes(daemon, "VmHWM"), [connect() for _ in range(6)]
    for connection in stalled:
        connection.sendall(padded(31 * MB)[:-2])
    assert daemon.say("s", "a large message " * 40_000)["recorded"] == 1
    assert "stalled" in reply(stalled[0])["error"]["message"]
    assert megabytes(daemon, "VmHWM") - before < 160


def test_large_requests_at_once_wait_their_turn(daemon, connect):
    def ask(connection):
        connection.sendall(request)
        return reply(connection)["result"]["drawers"]

    request = padded(20 * MB)
    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(ask, [connect() for _ in range(5)])) == [0] * 5


@on_linux
def test_a_huge_request_of_tiny_values_is_refused_before_it_is_decoded(daemon, connect):
    before, connection = megabytes(daemon, "VmHWM"), connect()
    connection.sendall(b"[" + b"{}," * (21 * MB) + b"0]\n")
    assert reply(connection)["error"]["message"] == "the request holds more than 500,000 values"
    assert megabytes(daemon, "VmHWM") - before < 100


@given(st.lists(st.text('\\",[{a'), min_size=1), st.integers(1, 9))
def test_values_are_counted_outside_strings_wherever_a_slice_ends(strings, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_values, "SLICE_BYTES", size)
        line = bytearray(json.dumps(strings).encode())
        assert json_values.values_in(line, rpc.MAX_VALUES) == 1 + len(strings)


def test_only_half_a_surrogate_pair_is_forgiven(daemon, connect):
    assert daemon("remember", text="cut \ud83d")["text"] == "cut \ufffd"
    connection = connect()
    connection.sendall(b'{"jsonrpc":"2.0","id":1,"method":"forget","params":{"text":"cut","wing":NaN}}\n')
    assert reply(connection)["error"]["code"] == -32700


@on_linux
def test_replies_that_are_never_read_do_not_pile_up(daemon, connect):
    daemon.say("s", "word " * 800_000, role="tool_result")
    request, opened = wire.request("transcript", {"session": "s"}), descriptors(daemon)
    batch = connect()
    batch.sendall(b"[" + b",".join([request.strip()] * 100) + b"]\n")
    unread = [batch, *(connect() for _ in range(24))]
    for connection in unread[1:]:
        connection.sendall(request * 100)
    for connection in unread:
        connection.recv(1)
    eventually(lambda: descriptors(daemon) - opened <= 17 + 8)  # 64 MiB of replies, and four readers' files.
    assert megabytes(daemon) < 300
    assert len(daemon("transcript", session="s")["items"][0]["text"]) == 4_000_000


def test_a_subscriber_that_never_reads_loses_only_its_own_oldest_events(daemon, connect):
    deaf, calls = connect(), 3000
    deaf.sendall(wire.request("subscribe", {"activity": True}))
    assert reply(deaf)["result"]["subscribed"]
    for _ in range(calls):
        daemon("wings")
    last = daemon("remember", text="the latest")["id"]
    with deaf.makefile("rb") as lines:
        received = next(
            number for number, line in enumerate(lines) if last in json.loads(line)["params"]["ids"]
        )
    assert 900 < received < calls


@on_linux
def test_clients_that_vanish_leave_nothing_behind(daemon):
    daemon("stats")  # Its socket listens before it has opened all its own files.
    with reading(("stats", {}), ("list", {})):
        request, opened = wire.request("remember", {"text": "sent whole"}), descriptors(daemon)
        for data in [b"", request[:30], request, wire.request("subscribe", {}), padded(MB)[:-2]] * 30:
            with wire.connect(timeout=120) as connection:
                connection.sendall(data)
    eventually(lambda: daemon("stats")["memories"] and descriptors(daemon) <= opened + 8)
    assert {item["text"] for item in daemon.all("list")} == {"sent whole"}
    assert " ERROR " not in (daemon.data / "tallboy.log").read_text()


def test_connections_beyond_the_limit_are_told_so(unstarted, connect):
    daemon = unstarted.patched(
        "import resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))"
    ).start()
    idle = [connect() for _ in range(63)]
    with pytest.raises(Unavailable, match="64 connections, its limit"):
        daemon.client.status()
    idle[0].shutdown(socket.SHUT_WR)
    assert idle[0].recv(1) == b""
    assert daemon.client.stats().drawers == 0


def test_readers_that_always_overlap_do_not_let_the_wal_grow(unstarted):
    slow_reads = """
import time
from tallboy_daemon.store.access import statistics
from tallboy_daemon.store.engine import wal
count, wal.KEPT_BYTES = statistics.count, 1 << 20
statistics.count = lambda *given: (count(*given), time.sleep(0.05))[0]
"""
    daemon, sizes = unstarted.patched(slow_reads).start(), []
    with reading(("stats", {})), reading(("stats", {})), reading(("stats", {})):
        for number in range(60):
            daemon.say("s", f"message {number}")
            sizes.append(wal.size(str(daemon.data / "tallboy.db")))
    assert max(sizes) < 3 * MB
