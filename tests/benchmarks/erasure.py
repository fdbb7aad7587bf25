"""How long forgetting and flushing take in a large store with a full audit log.

Run: python -m tests.benchmarks.erasure [DRAWERS]

The text is invented: words drawn by Zipf's law from 300,000. Half of the messages get random vectors, since
the model would need an hour, and erasing does not look at them.
"""

import asyncio
import os
import sys
import time

import numpy as np

from tallboy import paths
from tallboy.settings import Audit
from tallboy_daemon.store.access import audit
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.index import vectors
from tests.benchmarks.harness import cpu_seconds, peak_megabytes, report, scratch

SESSIONS = {"short": 48, "typical": 200, "large": 2000}
"""Sizes in drawers of the sessions that are forgotten. All others are typical."""
VOCABULARY = 300_000
CHARACTERS = 1300  # Two drawers.


class Speaker:
    def __init__(self):
        self.chance = np.random.default_rng(4)
        letters = np.array(list("etaoinshrdlucmfwypvbgk"))
        lengths = 2 + np.log(np.arange(1, VOCABULARY + 1)).astype(int) * 2 // 3
        self.words = ["".join(letters[self.chance.integers(0, len(letters), size)]) for size in lengths]

    def say(self, characters):
        ranks = np.exp(self.chance.random(characters // 3) * np.log(VOCABULARY)).astype(int) - 1
        return " ".join(map(self.words.__getitem__, ranks.tolist()))[:characters]


def record(daemon, speaker, drawers):
    """Two wings, their sessions alternating, so that a flush touches every part of the store."""
    sizes = {
        f"s{n}": SESSIONS["typical"]
        for n in range((drawers - sum(SESSIONS.values())) // SESSIONS["typical"] + 1)
    }
    order = list(sizes.items())
    order[len(order) // 2 : len(order) // 2] = SESSIONS.items()
    for number, (session, size) in enumerate(order):
        messages = [
            {"role": ("user", "tool_result")[n % 2], "text": speaker.say(CHARACTERS)}
            for n in range(size // 2)
        ]
        daemon(
            "record",
            session=session,
            wing="even" if number % 2 or session in SESSIONS else "odd",
            messages=messages,
        )
    daemon.say("pasted", "the password is xyzzyplugh, I think", wing="even")


async def add_vectors_and_calls(speaker):
    def fill(db):
        vectors.use_space(db, "random", 384)
        while waiting := vectors.waiting(db, 5000):
            made = {entry.text_id: speaker.chance.bytes(384) for entry in waiting}
            vectors.save(db, [entry.item for entry in waiting], made)
        most = Audit().max_entries
        served = [f"{speaker.chance.bytes(8).hex()}.0" for _ in range(most + 5)]
        calls = (
            audit.NewEntry(
                time=n, method="context", user="default", query=speaker.say(100), ids=served[n : n + 5]
            )
            for n in range(most)
        )
        audit.add(db, calls, most)

    store = Store(paths.store_file())
    try:
        await store.write(fill)
    finally:
        store.close()


def measure(daemon):
    stats = daemon("stats")
    report("store", f"{stats['drawers']:,} drawers, {stats['bytes'] / 1e6:.0f} MB")
    calls = [("forget", {"session": name}) for name in SESSIONS]
    for method, selector in [*calls, ("forget", {"text": "xyzzyplugh"}), ("flush", {"wing": "odd"})]:
        started, used = time.perf_counter(), cpu_seconds(daemon)
        drawers = daemon(method, **selector)["drawers"]
        wall, cpu = time.perf_counter() - started, cpu_seconds(daemon) - used
        figures = f"{wall:.2f} s, {cpu:.2f} s of CPU, at load {os.getloadavg()[0]:.1f}"
        report(f"{method} {selector}, {drawers:,} drawers", figures)
    report("peak memory", f"{peak_megabytes(daemon)} MB")


def main(drawers=100_000):
    with scratch() as (daemon, _):
        speaker = Speaker()
        record(daemon.start(), speaker, drawers)
        daemon.stop()
        asyncio.run(add_vectors_and_calls(speaker))
        measure(daemon.start())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
