"""Makes docs/dashboard.svg from invented conversations: `python -m tests.tui.screenshot`."""

import asyncio
import random
import re
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.benchmarks.harness import scratch
from tests.support.dashboard import dashboard

PICTURE = Path(__file__).parents[2] / "docs" / "dashboard.svg"

# wing, agent, what the user asked, what the agent answered
EXCHANGES = [
    (
        "harbour-api", "claude-code", "Checkout timed out for ten minutes last night. What happened?",
        "Migration 0047 built an index on orders without CONCURRENTLY, so it held a write lock for eleven "
        "minutes and every checkout queued behind it.\n\nI have rewritten it:\n\n"
        "    CREATE INDEX CONCURRENTLY orders_by_berth\n        ON orders (berth_id, created_at);\n\n"
        "That cannot run inside a transaction, so the migration now sets atomic = False.",
    ),
    (
        "harbour-api", "codex", "Write down how we run a migration on the large tables.",
        "Steps: first set lock_timeout to two seconds, then run the migration on the staging copy, then deploy.",
    ),
    (
        "harbour-api", "claude-code", "I'm so relieved, that lock had me worried all week. Thank you!",
        "Lesson learned: in hindsight we should have tried each index migration on a copy of production.",
    ),
    (
        "harbour-api", "codex", "Which service owns the berths?",
        "The booking service owns the berths table. Its index on vessel_id is unique.",
    ),
    (
        "tide-tables", "gemini-cli", "The forecast page is slow for ports with long histories.",
        "The readings table has no index on station and day, so each page scans four million rows.",
    ),
    (
        "tide-tables", "claude-code", "Why are the tables stale after midnight?",
        "The cache key leaves out the date. I fixed it, and a migration clears the old keys.",
    ),
    (
        "kiln-log", "codex", "Can two firings be written at once?",
        "SQLite is a single-writer database: the second one waits for the lock, for up to five seconds.",
    ),
    (
        "dotfiles", "claude-code", "How do I clear a stuck git lock?",
        "Make sure that no git process is running, then run: rm .git/index.lock",
    ),
]  # fmt: skip


def fill(daemon):
    chance, now = random.Random(1), datetime.now(UTC)
    for age, (wing, agent, question, answer) in enumerate(EXCHANGES):
        time = (now - timedelta(days=3 * age, hours=chance.randrange(9))).isoformat()
        said = [{"role": "user", "text": question}, {"role": "assistant", "text": answer}]
        messages = [message | {"time": time, "id": message["role"]} for message in said]
        session = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        daemon("record", session=session, wing=wing, agent=agent, messages=messages)
    daemon(
        "remember", text="Every index migration is built concurrently.", wing="harbour-api", type="decision"
    )
    daemon("sync", embeddings=True)


async def photograph():
    async with dashboard((160, 35)) as seat:
        await seat.press("/", *"index migration held a lock", "enter")
        await seat.sees("9 Work", "Best first", "orders_by_berth", "kiln-log", "│ score ", "│ id ")
        return seat.app.export_screenshot(title="tallboy")


def self_contained(svg):
    """Without the web font, which no viewer of a README may fetch, and with its spaces kept."""
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # To the width of the cells it is laid out in.
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


def main():
    with scratch() as (daemon, _):
        fill(daemon.start(""))
        PICTURE.write_text(self_contained(asyncio.run(photograph())))


if __name__ == "__main__":
    main()
