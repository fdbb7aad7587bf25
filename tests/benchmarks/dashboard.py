"""The CPU time it takes to open each view as a store grows. Run: python -m tests.benchmarks.dashboard

Under Textual's pilot at 160x48, against a daemon with no embedder.
"""

import asyncio
import sys
import time

from tests.benchmarks.harness import cpu_seconds, scratch
from tests.support.dashboard import dashboard

SESSION = 5000
ROUNDS = 3
SETTLE_SECONDS = 2
"""Waited out, since watching the screen for the content would cost more than drawing it."""
STEPS = {
    "drawers": (["2"], ["Newest first", "scope"]),
    "search": (["/", *"berth 42", "enter"], ["Best first", "score"]),
    "sessions": (["3"], ["messages", "user ·"]),
    "conversation": (["enter"], ["messages ─", "user ·"]),
    "its end": (["G"], ["following", "user ·"]),
}


def grow(daemon, start, end):
    for first in range(start, end, SESSION):
        numbers = range(first, min(end, first + SESSION))
        daemon.say(f"s{first}", *(f"Vessel {n} is **moored** at berth {n % 977}." for n in numbers))


async def visit(daemon):
    """The CPU time of each step, in the dashboard and in the daemon."""
    times = {}
    async with dashboard((160, 48)) as seat:
        await seat.sees("on disk")
        for name, (keys, texts) in STEPS.items():
            here, there = time.process_time(), cpu_seconds(daemon)
            await seat.press(*keys)
            await asyncio.sleep(SETTLE_SECONDS)
            await seat.sees(*texts)
            times[name] = time.process_time() - here, cpu_seconds(daemon) - there
    return times


def main(sizes):
    with scratch() as (daemon, _):
        daemon.start()
        stored = 0
        for size in sizes:
            grow(daemon, stored, stored + size)
            stored += size
            rounds = [asyncio.run(visit(daemon)) for _ in range(ROUNDS)]
            print(f"{stored:,} drawers, best of {ROUNDS}:", flush=True)
            for name in STEPS:
                here, there = (min(times[name][kind] for times in rounds) * 1000 for kind in (0, 1))
                print(
                    f"  {name:<13}{here:5.0f} ms in the dashboard, {there:4.0f} ms in the daemon", flush=True
                )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 200_000])
