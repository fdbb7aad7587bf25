"""Fifty clients read and write while old logs are recorded and embedded."""

import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import pytest

from tallboy import Client, paths, wire
from tallboy_daemon.recording.ahead import MOST_BEGUN
from tallboy_daemon.store.engine import wal
from tests.support.claude import claude_log, said, tool_result
from tests.support.processes import descriptors, megabytes, on_linux, open_files

CLIENTS = 50
VOCABULARY = [f"{a}{b}{c}" for a in ("ki", "gla", "cla", "fi", "sli") for b in "lzyrp" for c in "aeiou"]
VOCABULARY += [f"term{number}" for number in range(5000)]


def prose(chance, words):
    return " ".join(chance.choices(VOCABULARY, k=words))


def one_client(number, stop, pause):
    """Returns how many calls it made and messages it wrote. Every other client connects anew each time."""
    chance, session, calls, written = random.Random(number), f"client-{number}", 0, 0
    with Client(timeout=120, client=session) as client:

        def record():
            nonlocal written
            messages = [{"role": "user", "text": prose(chance, 30)}]
            written += client.record(session=session, wing=f"wing-{number % 5}", messages=messages).recorded

        def remember():
            memory = client.remember(text=prose(chance, 20))
            assert client.get(id=memory.id).text == memory.text

        works = [
            record,
            record,
            remember,
            lambda: client.search(query=prose(chance, 3)),
            lambda: client.search(query=prose(chance, 3), wing="kiln"),
            lambda: client.context(query=prose(chance, 6), wing="kiln", session=session),
            lambda: client.list(limit=20),
            lambda: client.transcript(session=session, tail=True),
            lambda: client.sessions(),
            lambda: client.status(),
        ]
        record()
        while not stop.wait(chance.uniform(0, 2 * pause)):
            chance.choice(works)()
            calls += 1
            if number % 2:
                client.close()
        assert sum(each.messages for each in client.sessions(session=session).items) == written
    return calls


def write_old_logs(home, stop):
    """About 130 KB a second, so that the backfill lasts as long as the test. Returns the bytes written."""
    chance, size, numbers = random.Random(0), 0, itertools.count()
    while not stop.is_set():
        number = next(numbers)
        results = [tool_result(prose(chance, 600), f"{number}-{turn}") for turn in range(40)]
        size += (
            claude_log(home, number, *(said(prose(chance, 60)) for _ in range(20)), *results).stat().st_size
        )
        stop.wait(2)
    return size


@on_linux
@pytest.mark.parametrize(("seconds", "pause"), [(2, 0.3), pytest.param(600, 1.5, marks=pytest.mark.soak)])
def test_many_clients_get_no_errors_and_nothing_grows(unstarted, home, seconds, pause):
    daemon, stop, samples = unstarted.start(""), threading.Event(), []
    with ThreadPoolExecutor(CLIENTS + 1) as threads, contextlib.ExitStack() as stopping:
        stopping.callback(stop.set)
        logs = threads.submit(write_old_logs, home, stop)
        clients = [threads.submit(one_client, number, stop, pause) for number in range(CLIENTS)]
        for _ in range(seconds * 4):
            time.sleep(0.25)
            samples.append((megabytes(daemon), descriptors(daemon), wal.size(paths.store_file()) / 2**20))
    calls = sum(client.result() for client in clients)
    size = len(samples) // 5
    fifths = [list(zip(*samples[start * size : (start + 1) * size], strict=True)) for start in range(5)]
    print(f"\n{calls} calls, {logs.result() / 1e6:.0f} MB of logs")
    for memory, opened, logged in fifths:
        print(
            f"memory {median(memory):.0f} MiB, {median(opened):.0f} descriptors, WAL up to {max(logged):.1f} MiB"
        )
    daemon("sync")
    verified = daemon("verify")
    assert (verified["problems"], daemon("status")["problems"]) == ([], [])
    assert " ERROR " not in (daemon.data / "tallboy.log").read_text()
    assert max(logged for _, _, logged in samples) < 2 * wal.KEPT_BYTES / 2**20
    assert max(opened for _, opened, _ in samples) < CLIENTS + 50
    if seconds > 60:  # Until then, caches are filling.
        assert median(fifths[4][0]) < 1.15 * median(fifths[1][0])


SLOW_READING = """
import time
from tallboy_daemon.recording import batches
read = batches.read
def slowly(*arguments):
    for part in read(*arguments):
        time.sleep(0.08)
        yield part
batches.read = slowly
"""


@on_linux
def test_logs_that_newer_ones_overtake_are_not_all_kept_open(unstarted, home):
    claude_log(home, "first", said("the first"))
    daemon, opened = unstarted.patched(SLOW_READING).start(), []
    daemon("sync")
    for number in range(40):
        claude_log(home, number, said(f"log {number}"))
        with wire.connect() as connection:  # Has the folder scanned at once.
            connection.sendall(wire.request("sync", {}))
        time.sleep(0.03)
        opened.append(sum(path.endswith(".jsonl") for path in open_files(daemon)))
    daemon("sync")
    assert max(opened) <= MOST_BEGUN + 1
    assert daemon("stats")["drawers"] == 41
