"""The search command, in a module of its own because every import here adds to each search."""

from typing import Any

import click

from tallboy.wording import count
from tallboy_cli.api import Api, Json, api_command, is_backfilling
from tallboy_cli.calls import reading
from tallboy_cli.console import options
from tallboy_cli.console.options import LocalTime
from tallboy_cli.console.terminal import note
from tallboy_cli.views.items import show_items

BACKFILL_SECONDS = 10
"""How long a search that finds nothing waits for a running backfill before it tries again."""

WHY_DEGRADED = {
    "off": "the embedder is off",
    "loading": "the model is still loading",
    "downloading": "the model is still downloading",
}


@api_command()
@click.argument("query", nargs=-1, required=True)
@click.option("-n", "--limit", type=options.LIMIT, metavar="N", help="How many hits; 10 by default.")
@click.option("-e", "--exact", is_flag=True, help="Match QUERY as a literal substring, case kept.")
@click.option("--group", type=click.Choice(["session"]), help="Show only each session's best hit.")
@click.option("--now", type=LocalTime(), help='What "last week" in QUERY counts from.')
@options.flag("--strict", "Add nothing to --wing: no wingless memories, global items or tunnels.")
@options.flag("--team", "Search the team's hub, in every wing that you may read.")
@options.filters
def search(api: Api, query: tuple[str, ...], **params: Any) -> None:
    """Find passages by meaning and keyword.

    `tallboy get ID` shows a hit whole, and `tallboy transcript ID` its conversation.
    Put -- before a query that begins with a hyphen.
    """
    text = " ".join(query)
    status = reading.caught_up(api, params)
    found = api.call("search", query=text, **params)
    if not found["hits"] and is_backfilling(status) and not api.started_daemon and not params["team"]:
        from tallboy_cli.calls import progress

        status = progress.catch_up(api, BACKFILL_SECONDS)
        found = api.call("search", query=text, **params)
    grouped = bool(params["group"])
    api.show(found, lambda _: show_items(found["hits"], text, exact=params["exact"], sessions=grouped))
    if not api.as_json:
        if not found["hits"]:
            why = "Try other words." if params["team"] else _advice(api, params)
            note(f"No matches. {why}", None)
        if found.get("weak"):
            note("Only weak matches: none has enough of your words or is near in meaning. Try other words.")
        if not params["exact"]:
            _note_keywords_only(found, status)
    reading.note_backfill(status)


def _advice(api: Api, params: Json) -> str:
    if unknown := reading.why_empty(api, params):
        return unknown
    stats = api.call("stats")
    if not (stats["drawers"] or stats["memories"]):
        return "Nothing is recorded yet; `tallboy status` shows which logs are watched."
    if params["exact"]:
        return "With --exact, case, accents and spacing must match too. Try without it, or fewer filters."
    return "Try other words, or fewer filters."


def _note_keywords_only(found: Json, status: Json) -> None:
    if found.get("note"):
        note(found["note"])
    elif found["degraded"]:
        why = WHY_DEGRADED.get(
            status["embedder"]["state"], "the embedder is unavailable; see `tallboy status`"
        )
        note(f"Search is degraded to keywords only: {why}.")
    elif pending := status["pending_embeddings"]:
        note(f"Still embedding ({count(pending, 'text')} to go); those are found by keyword only.")
