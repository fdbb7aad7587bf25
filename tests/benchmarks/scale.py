"""Latency, size and memory over the socket as a store grows. Run: python -m tests.benchmarks.scale

Text goes in through `record`. A conversation drawer's vector is not computed but derived: the mean of the
real vectors of its sentences. Queries are embedded by the real model.
"""

import argparse
import asyncio
import random
import subprocess
import sys
from functools import partial

import numpy as np

from tallboy import paths
from tallboy.settings import Embedding
from tallboy_daemon.embedding import providers
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.index import vectors
from tests.benchmarks.corpus import WINGS, Corpus
from tests.benchmarks.harness import peak_megabytes, percentiles, report, scratch, seconds
from tests.support.daemon import KEYWORDS_ONLY, TALLBOY

CALLS = 120


class DerivedVectors:
    def __init__(self, corpus):
        self.embedder = providers.create(Embedding())
        self.embedder.load(lambda _: None)
        self.by_sentence = dict(zip(corpus.sentences, self.embedder.embed(corpus.sentences), strict=True))

    def fill(self, db):
        vectors.use_space(db, self.embedder.space, len(self.of("")))
        while waiting := vectors.waiting(db, 5000):
            made = {entry.text_id: vectors.quantise(self.of(entry.text)) for entry in waiting if entry.text}
            vectors.save(db, [entry.item for entry in waiting], made)

    def of(self, text):
        known = [self.by_sentence[line] for line in text.split("\n") if line in self.by_sentence]
        return np.mean(known, axis=0) if known else self.embedder.embed([text])[0]


def grow(daemon, corpus, drawers):
    """Returns whether anything was added."""
    daemon.restart(KEYWORDS_ONLY)
    sessions = before = daemon("stats")["sessions"]
    while daemon("stats")["drawers"] < drawers:
        daemon("record", **corpus.session(sessions))
        sessions += 1
    if sessions > before:
        report("peak memory while recording", f"{peak_megabytes(daemon)} MB")
    daemon.stop()
    return sessions > before


def measure(daemon, corpus):
    report("start until the first answer", f"{seconds(lambda: daemon.start('')('status')):.2f} s")
    report("and then until the first search's", f"{seconds(lambda: daemon('search', query='zebra')):.2f} s")
    daemon("sync", embeddings=True)
    stats, chance = daemon("stats"), random.Random(0)
    report("size of a drawer, all included", f"{stats['bytes'] / stats['drawers']:.0f} bytes")
    queries = corpus.queries(CALLS)

    def timed(name, method, calls):
        report(
            name, percentiles([seconds(lambda params=params: daemon(method, **params)) for params in calls])
        )

    def wing():
        return f"w{chance.randrange(WINGS)}"

    for query in corpus.queries(20, seed=2):
        daemon("search", query=query)
    embedder = providers.create(Embedding())
    embedder.load(lambda _: None)
    report(
        "embedding a query, alone", percentiles([seconds(partial(embedder.embed_query, q)) for q in queries])
    )
    # No query comes twice, since the daemon keeps what it has looked up.
    timed("search, all wings", "search", [{"query": query} for query in queries])
    timed("search, one wing", "search", [{"query": q, "wing": wing()} for q in corpus.queries(CALLS, 3)])
    timed("search, one role", "search", [{"query": q, "role": "user"} for q in corpus.queries(CALLS, 4)])
    timed("context, one wing", "context", [{"query": q, "wing": wing()} for q in corpus.queries(CALLS, 5)])
    phrases = [" ".join(query.split()[:5]) for query in queries if len(query.split()) > 5]
    timed("exact search with a whole word", "search", [{"query": p, "exact": True} for p in phrases])
    timed("exact search without one, no match", "search", [{"query": "zq7xj", "exact": True}] * 3)
    for method in ("status", "stats", "sessions", "wings", "tunnels", "audit"):
        timed(method, method, [{}] * 40)
    timed("transcript", "transcript", [{"session": f"s{n % stats['sessions']}"} for n in range(40)])
    filters = [
        {},
        {"wing": "w7"},
        {"kind": "memory"},
        {"room": "reflective"},
        {"role": "brief"},
        {"agent": "pi"},
    ]
    filters += [
        {"session": "s3"},
        {"until": "2025-01-02"},
        {"archived": True},
        {"tag": "x"},
        {"user": "guest"},
    ]
    filters += [{"scope": "user"}, {"agent": "bench"}, {"source": "x"}, {"wing": "w7", "room": "emotional"}]
    for method in ("list", "sessions"):
        worst = [
            (min(seconds(lambda f=f, m=method: daemon(m, **f)) for _ in range(2)), str(f)) for f in filters
        ]
        report(
            f"{method}, the slowest filters",
            ", ".join(f"{f} {t * 1000:.0f} ms" for t, f in sorted(worst)[:-4:-1]),
        )

    def command(*words):
        return min(seconds(lambda: subprocess.run(words, capture_output=True, check=True)) for _ in range(9))

    over = command(TALLBOY, "search", queries[1]) - command(sys.executable, "-c", "pass")
    report("`tallboy search` over a bare Python start", f"{over * 1000:.0f} ms")
    report("peak memory while serving", f"{peak_megabytes(daemon)} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000, 1_000_000], help="in drawers")
    parser.add_argument("--keep", help="a folder in which the store stays for the next run")
    arguments, corpus, derived = parser.parse_args(), Corpus(), None
    with scratch(arguments.keep) as (daemon, _):
        for size in arguments.sizes:
            print(f"\n{size:,} drawers (p50 / p95)")
            if grow(daemon, corpus, size):
                derived, store = derived or DerivedVectors(corpus), Store(paths.store_file())
                asyncio.run(store.write(derived.fill))
                store.close()
            measure(daemon, corpus)


if __name__ == "__main__":
    main()
