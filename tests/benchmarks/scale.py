"""Latency, size and memory over the socket as a store grows. Run: python -m tests.benchmarks.scale

Text goes in through `import`, as Claude Code logs with steps.
A conversation drawer's vector is not computed but derived: the mean of the
real vectors of its sentences. Queries are embedded by the real model.
"""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

import numpy as np

from tallboy import paths
from tallboy.settings import Embedding
from tallboy_daemon.embedding import providers
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.index import vectors
from tests.benchmarks.corpus import ERRORS, START, WINGS, Corpus
from tests.benchmarks.harness import cpu_seconds, peak_megabytes, percentiles, report, scratch, seconds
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
    daemon.restart(KEYWORDS_ONLY)
    sessions = before = daemon("stats")["sessions"]
    while daemon("stats")["drawers"] < drawers:
        with tempfile.TemporaryDirectory() as folder:
            (log := Path(folder, f"s{sessions}.jsonl")).write_text(
                "".join(f"{json.dumps(record)}\n" for record in corpus.log(sessions))
            )
            daemon("import", path=str(log), format="claude-code")
        sessions += 1
    if sessions > before:
        report("peak memory while recording", f"{peak_megabytes(daemon)} MB")
    daemon.stop()


def timed(daemon, name, method, calls):
    before, taken = cpu_seconds(daemon), [seconds(partial(daemon, method, **params)) for params in calls]
    cpu = (cpu_seconds(daemon) - before) / len(calls)
    report(
        name, f"{percentiles(taken)}, at most {max(taken) * 1000:.0f}, and {cpu * 1000:.0f} ms of CPU a call"
    )


def measure_search(daemon, corpus):
    report("start until the first answer", f"{seconds(lambda: daemon.start('')('status')):.2f} s")
    report("and then until the first search's", f"{seconds(lambda: daemon('search', query='zebra')):.2f} s")
    daemon("sync", embeddings=True)
    stats, chance = daemon("stats"), random.Random(0)
    report("size of a drawer, all included", f"{stats['bytes'] / stats['drawers']:.0f} bytes")
    queries = corpus.queries(CALLS)

    searches = partial(timed, daemon, method="search")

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
    searches("search, all wings", calls=[{"query": query} for query in queries])
    searches("search, one wing", calls=[{"query": q, "wing": wing()} for q in corpus.queries(CALLS, 3)])
    searches("search, one role", calls=[{"query": q, "role": "user"} for q in corpus.queries(CALLS, 4)])
    timed(
        daemon,
        "context, one wing",
        "context",
        [{"query": q, "wing": wing()} for q in corpus.queries(CALLS, 5)],
    )
    phrases = [" ".join(query.split()[:5]) for query in queries if len(query.split()) > 5]
    exact = {"the first, which reads the index's terms": ["zq7xj"], "five words": phrases}
    for kind, texts in (exact | corpus.lone_words(40)).items():
        searches(f"exact, {kind}", calls=[{"query": text, "exact": True} for text in texts])


def measure_browsing(daemon, corpus):
    sessions = daemon("stats")["sessions"]
    for method in ("status", "stats", "sessions", "wings", "tunnels", "audit"):
        timed(daemon, method, method, [{}] * 40)
    timed(daemon, "transcript", "transcript", [{"session": f"s{n % sessions}"} for n in range(40)])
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
    filters += [
        {"scope": "user"},
        {"agent": "claude-code"},
        {"source": "x"},
        {"wing": "w7", "room": "emotional"},
    ]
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

    over = command(TALLBOY, "search", corpus.queries(2)[1]) - command(sys.executable, "-c", "pass")
    report("`tallboy search` over a bare Python start", f"{over * 1000:.0f} ms")


def measure_work(daemon, corpus):
    """Among the errors and files that are asked for are the commonest."""
    sessions, some = daemon("stats")["sessions"], range(40)
    picked = [n * sessions // len(some) for n in some]
    wings = [f"w{n % min(WINGS, sessions)}" for n in some]
    weeks = [{"until": (START + timedelta(hours=n + 1)).isoformat()} for n in picked]
    purposes = ("run the tests", "deploy staging", "lint", "build")
    for name, calls in {
        "steps": [{}] * 20 + [{"wing": wing} for wing in wings],
        "steps, failed": [{"failed": True, "wing": wing} for wing in wings],
        "steps, of a file": [{"path": corpus.file(n)} for n in some],
        "steps, by a command": [{"command": f"module{n * 9}"} for n in some],
        "fix": [{"error": corpus.error(n * n // 8)} for n in some],
        "fix, one wing": [{"error": corpus.error(n), "wing": wings[n]} for n in some],
        "fix, part of a line": [{"error": corpus.error(n * n // 8).rsplit(" ", 2)[0]} for n in some],
        "fix, an error that is not found": [{"error": corpus.error(ERRORS + n)} for n in some],
        "how": [{"query": purposes[n % 4]} for n in some],
        "how, one wing": [{"query": purposes[n % 4], "wing": wings[n]} for n in some],
        "blame, a file": [{"path": f"/bench/{wings[n]}/{corpus.file(n // 4)}"} for n in some],
        "blame, a file in any wing": [{"path": corpus.file(n)} for n in some],
        "blame, a line that is not found": [
            {"path": f"/bench/{wings[n]}/{corpus.file(n // 4)}", "text": "zq7xj"} for n in some
        ],
        "blame, a commit": [{"commit": corpus.commit(n)} for n in picked],
        "handoff": [{"session": f"s{n}"} for n in picked] + [{"wing": wing} for wing in wings],
        "digest, a week of 168 sessions": weeks,
        "digest, one wing": [week | {"wing": wing} for week, wing in zip(weeks, wings, strict=True)],
        "leaks": [{}] * 20 + [{"wing": wing} for wing in wings],
    }.items():
        method = name.partition(",")[0]
        answers = [daemon(method, **params) for params in calls[:8]]
        assert "not found" in name or any(next(iter(answer.values())) for answer in answers), name
        timed(daemon, name, method, calls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000, 1_000_000], help="in drawers")
    parser.add_argument("--keep", help="a folder in which the store stays for the next run")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--work", action="store_true", help="time only the methods about work, without vectors")
    only.add_argument("--search", action="store_true", help="time only searches and contexts")
    arguments, corpus, derived = parser.parse_args(), Corpus(), None
    with scratch(arguments.keep) as (daemon, _):
        for size in arguments.sizes:
            print(f"\n{size:,} drawers (p50 / p95)")
            grow(daemon, corpus, size)
            if not arguments.search:
                measure_work(daemon.start(), corpus)
                daemon.stop()
            if not arguments.work:
                derived, store = derived or DerivedVectors(corpus), Store(paths.store_file())
                asyncio.run(store.write(derived.fill))
                store.close()
                measure_search(daemon, corpus)
                if not arguments.search:
                    measure_browsing(daemon, corpus)
                report("peak memory while serving", f"{peak_megabytes(daemon)} MB")


if __name__ == "__main__":
    main()
