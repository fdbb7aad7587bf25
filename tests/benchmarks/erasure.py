"""How long forgetting takes as a store grows. Run: python -m tests.benchmarks.erasure [DRAWERS ...]

Each store is recorded from watched Claude Code logs. Sessions from all over it are forgotten at once, and others
after a restart with random vectors, which erasing does not look at, and then with a full audit log.
"""

import argparse
import asyncio
import json
import random
import statistics
import time
from itertools import count, pairwise

from tallboy import paths
from tallboy.settings import Audit
from tallboy_daemon.store.access import audit
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.index import vectors
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.harness import cpu_seconds, peak_megabytes, report, scratch

TYPICAL_DRAWERS = 276
SHORT_RECORDS = 22
"""So many of a log's first records give about 50 drawers."""
PLACES = (0.5, 0.1, 1, 0.3, 0.7)
"""Where in the store the forgotten sessions lie."""
KINDS = ("without vectors", "with vectors", "with a full audit log")


def record(daemon, home, corpus, drawers):
    """Returns the long sessions and the short ones that are to be forgotten, for each of the `KINDS`."""
    (folder := home / ".claude" / "projects" / "bench").mkdir(parents=True)
    numbers, extra, chosen = list(range(drawers // TYPICAL_DRAWERS)), count(10**5), []
    for _ in KINDS:
        long = [numbers.pop(int(place * (len(numbers) - 1))) for place in PLACES]
        chosen.append((long, [next(extra) for _ in long]))
    short = {after: each for pair in chosen for after, each in zip(*pair, strict=True)}
    for number in range(drawers // TYPICAL_DRAWERS):
        logs = {number: corpus.log(number)}
        if number in short:
            logs[short[number]] = corpus.log(short[number])[:SHORT_RECORDS]
        for name, records in logs.items():
            (folder / f"s{name}.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    daemon.start()("sync")
    return chosen


def add_vectors(db, _corpus):
    chance = random.Random(0)
    vectors.use_space(db, "random", 384)
    while waiting := vectors.waiting(db, 5000):
        made = {entry.text_id: chance.randbytes(384) for entry in waiting}
        vectors.save(db, [entry.item for entry in waiting], made)


def add_calls(db, corpus):
    chance, most = random.Random(0), Audit().max_entries
    served = [f"{chance.randbytes(8).hex()}.0" for _ in range(most + 5)]
    calls = (
        audit.NewEntry(time=n, method="context", user="default", query=query, ids=served[n : n + 5])
        for n, query in enumerate(corpus.queries(most))
    )
    audit.add(db, calls, most)


async def change(work, corpus):
    store = Store(paths.store_file())
    try:
        await store.write(lambda db: work(db, corpus))
    finally:
        store.close()


def erase(daemon, method, **selector):
    """The drawers that went, the seconds that it took, and the daemon's CPU seconds."""
    started, used = time.perf_counter(), cpu_seconds(daemon)
    drawers = daemon(method, **selector)["drawers"]
    return drawers, time.perf_counter() - started, cpu_seconds(daemon) - used


def measure(corpus, drawers):
    """Returns the median seconds and CPU seconds of each case."""
    medians = {}

    def note(case, runs):
        sizes, walls, cpus = zip(*runs, strict=True)
        size, wall, cpu = map(statistics.median, (sizes, walls, cpus))
        medians[case] = wall, cpu
        report(case, f"{size:,} drawers in {wall:.2f} s, at most {max(walls):.2f}; CPU {cpu:.2f} s")

    with scratch() as (daemon, home):
        chosen = record(daemon, home, corpus, drawers)
        stats = daemon("stats")
        report("\nstore", f"{stats['drawers']:,} drawers, {stats['bytes'] / 1e6:.0f} MB")
        for kind, prepare, (long, short) in zip(KINDS, (None, add_vectors, add_calls), chosen, strict=True):
            if prepare:
                daemon.stop()
                asyncio.run(change(prepare, corpus))
                daemon.start()("search", query="zebra")  # Its caches are then loaded.
            runs = [erase(daemon, "forget", session=f"s{number}") for number in long]
            if not prepare:
                note("the first forget after recording", runs[:1])
            note(f"a session, {kind}", runs)
            note(
                f"a short session, {kind}",
                [erase(daemon, "forget", session=f"s{number}") for number in short],
            )
        daemon.say("pasted", "the password is xyzzyplugh, I think")
        note("a text", [erase(daemon, "forget", text="xyzzyplugh")])
        note(
            "a wing",
            [erase(daemon, "flush", wing=daemon("list", role="tool_result", limit=1)["items"][0]["wing"])],
        )
        report("peak memory", f"{peak_megabytes(daemon)} MB")
    return medians


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drawers", nargs="*", type=int, default=[10_000, 100_000])
    corpus, sizes = Corpus(), parser.parse_args().drawers
    for (small, before), (large, after) in pairwise((size, measure(corpus, size)) for size in sizes):
        print(f"\n{large:,} drawers against {small:,}")
        for case in before:
            wall, cpu = (now / max(then, 0.01) for then, now in zip(before[case], after[case], strict=True))
            report(case, f"{wall:.1f} times as long; CPU {cpu:.1f} times")


if __name__ == "__main__":
    main()
