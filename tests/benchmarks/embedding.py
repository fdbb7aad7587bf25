"""What the default embedder costs, in CPU time on one thread.

Run: python -m tests.benchmarks.embedding
"""

import inspect
import time

from tallboy.settings import Embedding
from tallboy_daemon.embedding.providers import create
from tests.benchmarks.harness import report


def cpu_seconds_of(work, times=1):
    started = time.process_time()
    for _ in range(times):
        work()
    return (time.process_time() - started) / times


def main():
    embedder = create(Embedding(threads=1))
    report("checking and loading", f"{cpu_seconds_of(lambda: embedder.load(lambda share: None)):.2f} s")
    text = inspect.getsource(inspect)  # prose and code, as agents' conversations are
    drawers = [text[start : start + 800] for start in range(0, 100 * 700, 700)]
    report("full drawers a second", round(len(drawers) / cpu_seconds_of(lambda: embedder.embed(drawers))))
    queries = {"a short query": "why did the deploy fail last week", "a 1 MB query": (text * 20)[: 1 << 20]}
    for name, query in queries.items():
        report(name, f"{cpu_seconds_of(lambda query=query: embedder.embed_query(query), 20) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
