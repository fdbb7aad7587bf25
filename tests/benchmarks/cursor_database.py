"""What following a large database of Cursor's costs. Run: python -m tests.benchmarks.cursor_database

As in real ones, most of the file is checkpoints and cached context, which lie between the chats' rows.
"""

import argparse
import time

from tests.benchmarks.harness import cpu_seconds, peak_megabytes, percentiles, report, scratch, seconds
from tests.support.databases import LiveDatabase
from tests.support.editor_logs import CURSOR_TABLES, cursor_database, cursor_rows

BUBBLES = 50
CACHED = bytes(40_000)


def bubbles(chat):
    return {f"b{n}": {"type": 1 + n % 2, "text": f"Message {n} of chat {chat}."} for n in range(BUBBLES)}


def fill(database, size):
    chat = 0
    while database.path.stat().st_size < size:
        with database.connection:
            for key, value in cursor_rows(bubbles(chat), f"chat{chat}"):
                database.insert("cursorDiskKV", key, value)
                database.insert("cursorDiskKV", f"checkpointId:{key}", CACHED)
        chat += 1
    return chat


def idle(daemon, duration):
    before = cpu_seconds(daemon)
    time.sleep(duration)
    return f"{(cpu_seconds(daemon) - before) / duration:.2%} of a core"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--idle-seconds", type=float, default=60)
    arguments = parser.parse_args()
    with scratch() as (daemon, home):
        daemon.start()("sync")
        report("idle, with no logs", idle(daemon, arguments.idle_seconds))
        daemon.stop()
        database = LiveDatabase(cursor_database(home), CURSOR_TABLES)
        chats = fill(database, arguments.gigabytes * 1e9)
        took = seconds(lambda: daemon.start()("sync"))
        size = database.path.stat().st_size / 1e9
        report(f"first reading of {size:.1f} GB, {chats * BUBBLES:,} messages", f"{took:.1f} s")

        def new_message(chat):
            word = f"marker{chat}x"
            for row in cursor_rows(bubbles(chat) | {"new": {"type": 1, "text": word}}, f"chat{chat}")[-2:]:
                database.insert("cursorDiskKV", *row)
            while not daemon("search", query=word, preview=True)["hits"]:
                time.sleep(0.01)

        times = [seconds(lambda chat=chat: new_message(chat)) for chat in range(min(chats, 20))]
        report("one new message until found", f"{percentiles(times)}, at worst {max(times) * 1000:.0f} ms")
        report("idle, with the database", idle(daemon, arguments.idle_seconds))
        report("peak memory", f"{peak_megabytes(daemon)} MB")


if __name__ == "__main__":
    main()
