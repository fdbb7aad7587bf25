"""Makes docs/dashboard.svg from invented logs: `python -m tests.tui.screenshot`."""

import asyncio
import re
from pathlib import Path

from tests.benchmarks.harness import scratch
from tests.support.dashboard import dashboard
from tests.support.work_logs import ClaudeWork, CodexWork

PICTURE = Path(__file__).parents[2] / "docs" / "dashboard.svg"

MIGRATE = "uv run alembic upgrade head"
FAILURES = [
    ("dotfiles", "git pull --rebase", "error: cannot pull with rebase: You have unstaged changes.", 128),
    ("kiln-log", "cargo build --release", "error[E0382]: borrow of moved value: `firing`", 101),
    ("tide-tables", "npm run build", "src/chart.ts(12,7): error TS2322: Type 'string' is no 'Date'.", 2),
    ("tide-tables", "docker compose up -d", "Error: port 5432 is already allocated", 1),
    ("shop", "uv run pytest tests/test_cart.py", "KeyError: 'coupon'", 1),
    ("shop", "uv run ruff check", "cart.py:3:1: F401 `os` imported but unused", 1),
]


def write_logs(home):
    for number, (wing, command, error, code) in enumerate(FAILURES):
        ClaudeWork(number, f"{home}/{wing}", second=100 * number).run(command, error, code).write(home)
    CodexWork(f"{home}/shop").run("make deploy", "make: *** [deploy] Error 1", 2).write(home)
    work = ClaudeWork("index", f"{home}/shop", second=900).say("Checkout is slow. Index the orders.")
    error = "ActiveSqlTransaction: CREATE INDEX CONCURRENTLY cannot run inside a transaction block"
    work.run(MIGRATE, f"Running upgrade 0046 -> 0047\npsycopg.errors.{error}", 1)
    work.say("Alembic wraps each migration in a transaction, so the index must leave it.", "assistant")
    outside = "with op.get_context().autocommit_block():\n    op.execute(CREATE_INDEX)"
    work.edit(f"{home}/shop/migrations/0047_orders_index.py", "op.execute(CREATE_INDEX)", outside)
    work.run(MIGRATE, "Running upgrade 0046 -> 0047").write(home)


async def photograph():
    async with dashboard((150, 24)) as seat:
        await seat.press("9", "right")
        await seat.sees("1 of 8")
        await seat.press("down")
        await seat.sees("2 of 8", "Mended", "autocommit_block")
        return seat.app.export_screenshot(title="tallboy")


def self_contained(svg):
    """Without the web font, which no viewer of a README may fetch, and with its spaces kept."""
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    svg = svg.replace("font-size: 20px", "font-size: 20.26px")  # To the width of the cells it is laid out in.
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


def main():
    with scratch() as (daemon, home):
        write_logs(home)
        daemon.start("")("sync", embeddings=True)
        PICTURE.write_text(self_contained(asyncio.run(photograph())))


if __name__ == "__main__":
    main()
