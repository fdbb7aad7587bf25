"""`tallboy bench speed`."""

import random
import statistics
import time
from collections.abc import Iterator

import click

from tallboy.wire import MAX_LIMIT
from tallboy.wording import size
from tallboy_cli.api import Api, Json, api_command, files_pending
from tallboy_cli.console.terminal import note, say
from tallboy_cli.views.tables import fields, table

QUERY_WORDS = 6


@api_command()
@click.option(
    "-n",
    "--calls",
    type=click.IntRange(1, 1000),
    default=30,
    metavar="N",
    help="Calls of each kind; 30 by default.",
)
def speed(api: Api, calls: int) -> None:
    """Measure how fast your own store answers, and how large it is.

    Queries are taken from what you said lately. Nothing stored changes: searches and context are previews.
    """
    stats, status = api.call("stats"), api.call("status")
    if status["pending_embeddings"] or files_pending(status):
        note("The daemon is still catching up, which slows it. `tallboy sync --embeddings` waits for that.")
    recent = (
        api.call("list", role="user", limit=MAX_LIMIT)["items"] or api.call("list", limit=MAX_LIMIT)["items"]
    )
    chosen = random.Random(0).choices(recent, k=calls) if recent else []
    result = {
        "drawers": stats["drawers"],
        "memories": stats["memories"],
        "bytes": stats["bytes"],
        "embedder": status["embedder"]["state"],
        "latency_ms": {
            name: _timed(api, method, each) for name, method, each in _plan(chosen, calls) if each
        },
    }
    api.show(result, _show)


def _plan(items: list[Json], calls: int) -> Iterator[tuple[str, str, list[Json]]]:
    """A name, a method, and the parameters of each call."""
    asked = [{"query": " ".join(item["text"].split()[:QUERY_WORDS]), "preview": True} for item in items]
    in_wing = [each | {"wing": item["wing"]} for each, item in zip(asked, items, strict=True)]
    yield "search", "search", asked
    yield "search, one wing", "search", in_wing
    yield "search, exact", "search", [each | {"exact": True} for each in asked]
    yield "context", "context", in_wing
    for method in ("status", "stats", "list", "sessions"):
        yield method, method, [{}] * calls


def _timed(api: Api, method: str, calls: list[Json]) -> dict[str, float]:
    times = []
    for params in calls:
        started = time.perf_counter()
        api.call(method, **params)
        times.append((time.perf_counter() - started) * 1000)
    return {"p50": round(statistics.median(times), 1), "p95": round(sorted(times)[int(len(times) * 0.95)], 1)}


def _show(result: Json) -> None:
    items = result["drawers"] + result["memories"]
    fields(
        {
            "Drawers": result["drawers"],
            "Memories": result["memories"],
            "Store": size(result["bytes"]) if result["bytes"] else None,
            "Each item": size(result["bytes"] // items) if items and result["bytes"] else None,
            "Embedder": result["embedder"],
        }
    )
    say()
    rows = [
        (name, f"{ms['p50']:6.1f} ms", f"{ms['p95']:6.1f} ms") for name, ms in result["latency_ms"].items()
    ]
    table(("CALL", "   MEDIAN", "      P95"), rows)
