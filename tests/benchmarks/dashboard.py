"""How long each view takes to show its content as a store grows. Run: python -m tests.benchmarks.dashboard

Times run from the key press, under Textual's pilot at 160x48, against a daemon with no embedder.
"""

import asyncio
import sys
import time

from tests.benchmarks.harness import scratch
from tests.support.dashboard import dashboard

SESSION = 5000
ROUNDS = 5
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


async def visit():
    """The wall time and the dashboard's own CPU time of each step."""
    times = {}
    async with dashboard((160, 48)) as seat:
        await seat.sees("on disk")
        for name, (keys, texts) in STEPS.items():
            wall, cpu = time.perf_counter(), time.process_time()
            await seat.press(*keys)
            await seat.sees(*texts)
            times[name] = time.perf_counter() - wall, time.process_time() - cpu
    return times


def main(sizes):
    with scratch() as (daemon, _):
        daemon.start()
        stored = 0
        for size in sizes:
            grow(daemon, stored, stored + size)
            stored += size
            rounds = [asyncio.run(visit()) for _ in range(ROUNDS)]
            print(f"{stored:,} drawers, best of {ROUNDS}:", flush=True)
            for name in STEPS:
                wall, cpu = (min(times[name][kind] for times in rounds) * 1000 for kind in (0, 1))
                print(f"  {name:<13}{wall:5.0f} ms, {cpu:4.0f} ms of the dashboard's CPU", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 200_000])
