"""A first exchange beside recording, and one with nothing new. Run: python -m tests.benchmarks.exchange

Two daemons on this machine, by keyword only, joined by `tallboy peer serve` on a pipe.
"""

import argparse
import contextlib
import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tallboy_daemon.store.engine import keys, opening
from tallboy_daemon.store.tables import feed, peers
from tests.benchmarks.corpus import Corpus
from tests.benchmarks.harness import cpu_seconds, peak_megabytes, report, scratch, seconds
from tests.support.daemon import KEYWORDS_ONLY, TALLBOY

IDLE_EXCHANGES = 15


def cost(work, *daemons):
    """Seconds on the clock, and of each daemon's CPU."""
    before = [cpu_seconds(daemon) for daemon in daemons]
    return seconds(work), *(cpu_seconds(daemon) - was for daemon, was in zip(daemons, before, strict=True))


def record(daemon, drawers):
    """Only the calls count, not making their text or counting the drawers."""
    corpus, costs = Corpus(), []
    while daemon("stats")["drawers"] < drawers:
        sessions = [corpus.session(len(costs) * 5 + n) for n in range(5)]
        costs.append(cost(lambda sessions=sessions: [daemon("record", **each) for each in sessions], daemon))
    clock, cpu = map(sum, zip(*costs, strict=True))
    report(f"recording {daemon('stats')['drawers']:,} drawers", f"{clock:.1f} s, {cpu:.1f} s of CPU")


def call(there, tap=None):
    command = [
        "env",
        f"HOME={there.data.with_name('home')}",
        f"TALLBOY_HOME={there.data}",
        TALLBOY,
        "peer",
        "serve",
    ]
    if tap:
        command = ["bash", "-c", '"$@" < <(tee -a "$0") | tee -a "$0"', str(tap), *command]
    return f'{KEYWORDS_ONLY}[[peers]]\nname = "there"\nautomatic = false\ncommand = {json.dumps(command)}\n'


def copy(store, data):
    data.mkdir(mode=0o700)
    return str(shutil.copy(store, data / "tallboy.db"))


def acquaint(first, second):
    """Sets the cursors of two copies of a store as if each had read all of the other's feed."""
    with (
        contextlib.closing(opening.for_writing(first)) as one,
        contextlib.closing(opening.for_writing(second)) as other,
    ):
        for source, reader in ((one, other), (other, one)):
            cursor = feed.Cursor(1, {kind: feed.last(source, kind) for kind in feed.ALL}, feed.head(source))
            feed.give_out(source, cursor)
            peer = peers.ensure(reader, peers.Who(keys.uid_of(keys.place(source))))
            peers.note_received(reader, peer, cursor)


def measure(here, there, copies):
    def exchange():
        return here("exchange")

    here.restart(call(there))
    clock, sender, receiver = cost(exchange, here, there)
    drawers = here("stats")["drawers"]
    between = "copies of " * copies
    report(
        f"first exchange of {between}{drawers:,} drawers",
        f"{clock:.1f} s, {sender:.1f} + {receiver:.1f} s of CPU",
    )
    report("peak memory, sender and receiver", f"{peak_megabytes(here)} and {peak_megabytes(there)} MB")
    if there("stats")["drawers"] != drawers:
        sys.exit(f"The peer has {there('stats')['drawers']:,} drawers.")

    while (
        sum(cost(lambda: time.sleep(1), here, there)[1:]) > 0.02
    ):  # After a start, each loads its search cache.
        pass
    clocks, *cpus = zip(*(cost(exchange, here, there) for _ in range(IDLE_EXCHANGES)), strict=True)
    cpu = sum(map(sum, cpus)) / IDLE_EXCHANGES
    report(
        "one with nothing new, median",
        f"{statistics.median(clocks) * 1000:.0f} ms, {cpu * 1000:.0f} ms of CPU",
    )
    here.restart(call(there, tap := there.data.with_name("wire")))
    exchange()
    report("and what it moves, both ways", f"{tap.stat().st_size:,} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], help="in drawers")
    parser.add_argument(
        "--store", help="the tallboy.db of a stopped daemon: a copy is sent, in place of the sizes"
    )
    parser.add_argument(
        "--copies", action="store_true", help="both start from that store, and so have nothing to send"
    )
    arguments = parser.parse_args()
    if arguments.copies and not arguments.store:
        parser.error("--copies needs --store")
    for size in [None] if arguments.store else arguments.sizes:
        with scratch() as (there, _), tempfile.TemporaryDirectory(prefix="tb") as folder:
            ours = arguments.store and copy(arguments.store, Path(folder, "data"))
            if arguments.copies:
                acquaint(ours, copy(arguments.store, there.data))
            there.start()
            with scratch(folder) as (here, _):
                if size:
                    record(here.start(), size)
                measure(here, there, arguments.copies)


if __name__ == "__main__":
    main()
