"""`auto_tunnel` over many embedded items. Run: python -m tests.benchmarks.auto_tunnel

The vectors are derived from real ones, as in scale.py.
"""

import argparse
import asyncio
import random

import numpy as np

from tallboy import paths
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import rows
from tallboy_daemon.store.index import vectors
from tallboy_daemon.tunnels.pairs import Neighbours
from tests.benchmarks.corpus import WINGS, Corpus
from tests.benchmarks.harness import cpu_seconds, peak_megabytes, report, scratch, seconds
from tests.benchmarks.scale import DerivedVectors

PER_SESSION, SAMPLE, THRESHOLD = 500, 5000, 0.75


def build(daemon, size):
    corpus, chance = Corpus(), random.Random(0)
    daemon.start()
    while (drawers := daemon("stats")["drawers"]) < size:
        texts = ["\n".join(chance.sample(corpus.sentences, 3)) for _ in range(PER_SESSION)]
        daemon.say(f"s{drawers}", *texts, role="assistant", wing=f"w{drawers // PER_SESSION % WINGS}")
    daemon.stop()
    store = Store(paths.store_file())
    if asyncio.run(store.read(vectors.count_waiting)):
        asyncio.run(store.write(DerivedVectors(corpus).fill))
    found = asyncio.run(
        store.read(lambda db: rows(db, "SELECT wing, vector FROM items JOIN vectors USING (text)"))
    )
    store.close()
    return np.array([wing for wing, _ in found]), [vector for _, vector in found]


def share_found(wings, blobs):
    """Of the items with a close neighbour in another wing by exhaustive search, those that are given one."""
    neighbours = Neighbours(
        np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1), wings, THRESHOLD, 1
    )
    list(neighbours.search())
    given, unit = {item for item, _, _ in neighbours.pairs()}, vectors.matrix(blobs)
    due = []
    for part in np.array_split(np.random.default_rng(0).permutation(len(blobs))[:SAMPLE], 20):
        close = (unit[part] @ unit.T >= THRESHOLD) & (wings[part, None] != wings)
        due += part[close.any(axis=1)].tolist()
    return f"{sum(item in given for item in due)} of {len(due)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", nargs="?", type=int, default=100_000, help="in embedded items")
    parser.add_argument("--keep", help="a folder in which the store stays for the next run")
    arguments = parser.parse_args()
    with scratch(arguments.keep) as (daemon, _):
        wings, blobs = build(daemon, arguments.size)
        daemon.start("")("sync", embeddings=True)
        for run in ("first run", "second run"):
            before, result = cpu_seconds(daemon), {}
            wall = seconds(lambda result=result: result.update(daemon("auto_tunnel")))
            work = f"{result['pairs_evaluated']:,} pairs, {len(result['created']):,} tunnels"
            report(run, f"{wall:.1f} s, {cpu_seconds(daemon) - before:.1f} s of CPU, {work}")
        report("peak memory", f"{peak_megabytes(daemon)} MB")
        report("sampled items whose close neighbour is found", share_found(wings, blobs))


if __name__ == "__main__":
    main()
