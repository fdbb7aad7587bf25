"""How fast logs are recorded, and what watching them costs. Run: python -m tests.benchmarks.recording [HOME]

HOME is a copy of a home folder with real logs of Claude Code and Codex. Without it, logs are invented.
"""

import argparse
import json
import shutil
import time
from itertools import count
from pathlib import Path

from tests.benchmarks.corpus import Corpus
from tests.benchmarks.harness import cpu_seconds, peak_megabytes, percentiles, report, scratch, seconds
from tests.support.claude import claude_log, said, tool_result
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.logs import append, jsonl
from tests.support.processes import children

AGENTS = (".claude", ".codex")


def invented(corpus, number):
    """A session as Claude Code logs it, with its second copy of each tool result."""
    for index, message in enumerate(corpus.session(number)["messages"]):
        key, text = f"{number}:{index}", message["text"]
        if message["role"].startswith("tool"):
            yield tool_result(text, key) | {"toolUseResult": {"stdout": text, "content": text}}
        else:
            yield said(text, key, message["role"], index)


def lay_logs(home, real, corpus):
    for name in AGENTS if real else ():
        shutil.copytree(real / name, home / name)
    for number in range(0 if real else 50):
        claude_log(home, number, *invented(corpus, number))
    return sorted(home.rglob("*.jsonl"))


def parse(files):
    for file in files:
        with file.open("rb") as lines:
            for line in lines:
                json.loads(line)


def backfill(real, corpus):
    with scratch() as (daemon, home):
        aside = home.with_name("aside")
        files = lay_logs(aside, real, corpus)
        size = sum(file.stat().st_size for file in files)
        bare, took, used, with_start = [], [], [], []
        for config in [KEYWORDS_ONLY] * 5 + [""]:
            shutil.rmtree(daemon.data, ignore_errors=True)
            daemon.start(config)("sync", embeddings=True)
            bare.append(
                seconds(lambda: parse(files))
            )  # Beside each run, since a shared machine's speed drifts.
            home.rmdir()
            aside.rename(home)
            before = cpu_seconds(daemon)
            took.append(seconds(lambda: daemon("sync", embeddings=True)))
            eventually(lambda: not children(daemon.process.pid))
            used.append(cpu_seconds(daemon) - before)
            peak = peak_megabytes(daemon)
            daemon.stop()
            if config:
                shutil.rmtree(daemon.data)
                with_start.append(seconds(lambda: daemon.start(KEYWORDS_ONLY)("sync")))
                daemon.stop()
            home.rename(aside)
            home.mkdir()
        for name, times in [
            (f"backfill of {size / 1e6:.1f} MB", took[:-1]),
            ("its CPU time, workers included", used[:-1]),
            ("with the daemon's start", with_start),
        ]:
            report(name, f"{min(times):.2f} s, {min(times) / min(bare[:-1]):.1f} times json.loads")
        report("until every vector is in", f"{took[-1] / size * 1e6:.2f} s per MB, peak {peak} MB")
        report("store size", f"{(daemon.data / 'tallboy.db').stat().st_size / size:.1%} of the logs")


def live(corpus):
    with scratch() as (daemon, home):
        log, words = claude_log(home, "live"), (f"marker{number}" for number in count())
        for number in range(60):
            claude_log(home, number, *invented(corpus, number))
        daemon.start("")("sync", embeddings=True)

        def appended():
            append(log, jsonl(said(word := next(words))))
            while not daemon("search", query=f"{word}", session=log.stem, exact=True, preview=True)["hits"]:
                time.sleep(0.005)

        def searches():
            queries = corpus.queries(150)
            return percentiles(
                [seconds(lambda query=query: daemon("search", query=query)) for query in queries]
            )

        report("appended line until found, idle", percentiles([seconds(appended) for _ in range(40)]))
        report("search, idle", searches())
        aside = home.with_name("aside")
        for number in range(100, 1100):
            claude_log(aside, number, *invented(corpus, number))
        (aside / ".claude" / "projects" / "-src-kiln").rename(log.parent.with_name("backlog"))
        time.sleep(1)
        report("search, during backfill and embedding", searches())
        report("appended line until found, during them", percentiles([seconds(appended) for _ in range(40)]))
        report(
            "logs still waiting at the end", sum(source["pending"] for source in daemon("status")["sources"])
        )


def idle():
    with scratch() as (daemon, home):
        for number in range(10_000):
            log = claude_log(home, number, said(f"session {number}", role="assistant"))
            folder = log.parent.with_name(f"project{number % 100}")
            folder.mkdir(exist_ok=True)
            log.rename(folder / log.name)
        daemon.start("")("sync", embeddings=True)
        time.sleep(60)  # Each log is looked at once more when it has gone quiet.
        daemon("sync")
        before = cpu_seconds(daemon)
        time.sleep(120)
        report("idle with 10,000 logs", f"{(cpu_seconds(daemon) - before) / 120:.2%} of a core")
        report("`status` with them", percentiles([seconds(lambda: daemon("status")) for _ in range(40)]))


def huge(corpus):
    with scratch() as (daemon, home):
        log = claude_log(home, "huge")
        for number in count():
            if log.stat().st_size > 1e9:
                break
            append(log, jsonl(*invented(corpus, number)))
        took = seconds(lambda: daemon.start("")("sync"))
        report("one log of 1 GB", f"{took:.0f} s, peak {peak_megabytes(daemon)} MB")
        append(log, jsonl(said("one more line")))
        report("a line appended to it, with `sync`", f"{seconds(lambda: daemon('sync')) * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", nargs="?", type=Path)
    parser.add_argument("--only", choices=["backfill", "live", "idle", "huge"])
    arguments, corpus = parser.parse_args(), Corpus()
    parts = {
        "backfill": lambda: backfill(arguments.home, corpus),
        "live": lambda: live(corpus),
        "idle": idle,
        "huge": lambda: huge(corpus),
    }
    for name in [arguments.only] if arguments.only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
