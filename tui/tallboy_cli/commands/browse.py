"""Commands that read what is stored."""

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

import click

from tallboy.display import shorten
from tallboy.errors import NotFound
from tallboy.wording import count, short_path
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import reading
from tallboy_cli.console import options
from tallboy_cli.console.terminal import note, paint, say, say_json, width
from tallboy_cli.views import items, local
from tallboy_cli.views.status import show_stats
from tallboy_cli.views.tables import fields, table

TRANSCRIPT_PAGE = 200


@api_command()
@click.argument("id")
@click.option("--around", type=click.IntRange(0, 100), metavar="N", help="Add N drawers on each side.")
@options.note_session
def get(api: Api, **params: Any) -> None:
    """Show one item whole, and where it came from.

    The first eight characters of ID are enough.
    """
    try:
        api.show(api.call("get", **params), _show_item)
    except NotFound as error:
        raise reading.with_advice(error, params["id"]) from error


def _show_item(item: Json) -> None:
    for shown in (*item.get("before", ()), item, *item.get("after", ())):
        say(items.heading(shown | {"session": None, "source": None}))
        items.show_text(shown["text"])
        say()
    fields(
        {
            "Item": item["id"],
            "Room": item["room"],
            "Scope": item["scope"],
            "Session": item["session"],
            "Message": item.get("message"),
            "Source": item["source"] and short_path(item["source"]),
            "Twins": ", ".join(item.get("twins", ())),
            "Summary": item.get("summary"),
            "Tags": ", ".join(item.get("tags") or ()),
            "Metadata": json.dumps(item["metadata"], ensure_ascii=False) if item.get("metadata") else None,
            "Salience": None if item.get("salience") is None else f"{item['salience']:.2f}",
        }
    )


@api_command("list")
@options.filters
@options.paging
def list_items(api: Api, **params: Any) -> None:
    """List drawers and memories, newest first."""
    reading.show_page(api, "list", items.show_items, "No items.", **params)


@api_command()
@options.filters
@options.paging
def sessions(api: Api, **params: Any) -> None:
    """List conversations, latest first."""
    reading.show_page(api, "sessions", _show_sessions, "No sessions.", **params)


def _show_sessions(page: list[Json]) -> None:
    for session in page:
        messages = count(session["messages"], "message")
        parts = (
            paint(local(session["ended"])),
            paint(session["wing"], "magenta"),
            paint(session["agent"] or ""),
            paint(session.get("branch") or "", "green"),
        )
        say("  ".join(filter(None, (*parts, messages, paint(_origin(session))))))
        say(f"{items.INDENT}{paint(session['id'], 'cyan')}  {paint(_title(session))}".rstrip())


def _origin(session: Json) -> str:
    if not session.get("automatic"):
        return ""
    return f"automatic, from {session['parent']}" if session["parent"] else "automatic"


def _title(session: Json) -> str:
    return shorten(session["title"] or "", max(24, width() - len(items.INDENT) - len(session["id"]) - 2))


@api_command()
@click.argument("session")
@click.option("--at", metavar="ID", help="Start at this message, or at this drawer's message.")
@options.flag("--tail", "Only the last page.")
@options.flag("--no-tools", "Leave out tool calls and their results.")
@click.option("-n", "--limit", type=options.LIMIT, metavar="N", help="Only one page, of N messages.")
@options.cursor
def transcript(api: Api, session: str, no_tools: bool, **params: Any) -> None:
    """Print a whole conversation, word for word.

    SESSION is a session's id, or the id of any drawer in it. The first eight characters are enough.
    """
    status = reading.caught_up(api)
    params["tools"] = False if no_tools else None
    whole = not (params["limit"] or params["tail"])
    if whole:
        params["limit"] = TRANSCRIPT_PAGE
    try:
        page = api.call("transcript", session=session, **params)
    except NotFound as error:
        with reading.unless_unread(status):
            session = reading.session_of(api, session, error)
        page = api.call("transcript", session=session, **params)
    pages: Iterable[Json] = [page]
    if whole and page["cursor"]:
        pages = chain(pages, api.pages("transcript", session=session, **params | {"cursor": page["cursor"]}))
    if api.as_json:
        pages = list(pages)
        say_json(
            pages[-1] | {"items": [m for part in pages for m in part["items"]], "earlier": page["earlier"]}
        )
        return
    for part in pages:
        for message in part["items"]:
            items.show_message(message)
    if not whole and page["cursor"]:
        reading.note_more(page)


@api_command()
@click.argument("path", required=False, type=options.Source())
@options.wing()
@options.session()
@options.paging
def file_changes(api: Api, **params: Any) -> None:
    """List which sessions changed a file, newest first.

    PATH is a file here, a whole path, or a path's last parts.
    """
    reading.show_page(api, "file_changes", _show_changes, "No recorded changes.", **params)


def _show_changes(changes: list[Json]) -> None:
    rows = (
        (
            local(change["time"]),
            (change["id"], "cyan"),
            change["session"],
            f"{change['change_type']} +{change['lines_added']} -{change['lines_removed']}",
            short_path(change["path"]),
        )
        for change in changes
    )
    table(("TIME", "ITEM", "SESSION", "CHANGE", "FILE"), rows, cut_last=False)


def _statistics(name: str, meaning: str) -> click.Command:
    @options.wing()
    def command(api: Api, wing: str | None) -> None:
        status = reading.caught_up(api)
        api.show(api.call("stats", wing=wing), show_stats)
        if unknown := reading.why_empty(api, {"wing": wing}):
            note(unknown)
        reading.note_backfill(status)

    command.__doc__ = meaning
    return api_command(name)(command)


drawers = _statistics("drawers", "Show totals, duplicates, and the drawers of each wing and room.")
stats = _statistics("stats", "The same as `drawers`, under the method's name.")
