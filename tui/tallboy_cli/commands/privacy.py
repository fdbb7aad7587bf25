"""Commands that hide, erase and account for what is stored."""

import sys
from typing import Any

import click

from tallboy import words
from tallboy.times import EXAMPLES
from tallboy.wording import count, listed, short_path
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import reading
from tallboy_cli.calls.erasing import erase
from tallboy_cli.console import inputs, options
from tallboy_cli.console.options import LocalTime
from tallboy_cli.views import local
from tallboy_cli.views.tables import Cell, table

ASK = "-"


@api_command()
@click.argument("ids", nargs=-1, required=True)
@options.note_session
def archive(api: Api, **params: Any) -> None:
    """Hide items from search, lists and context."""
    with reading.whole_ids(api, *params["ids"]):
        result = api.call("archive", **params)
    api.report(result, f"Archived {count(result['changed'], 'item')}. `tallboy restore` undoes it.")


@api_command()
@click.argument("ids", nargs=-1, required=True)
@options.note_session
def restore(api: Api, **params: Any) -> None:
    """Bring archived items back. `tallboy list --archived` shows them."""
    with reading.whole_ids(api, *params["ids"]):
        result = api.call("restore", **params)
    api.report(result, f"Restored {count(result['changed'], 'item')}.")


def _only_selector(given: dict[str, tuple[Any, ...]], choices: str) -> tuple[str, Any]:
    """Selectors may be repeated only so that a repeat is an error, rather than the last one winning."""
    selectors = [(name, value) for name, values in given.items() for value in values]
    if len(selectors) != 1:
        raise click.UsageError(f"Say what to erase with exactly one of {choices}. Nothing was erased.")
    name, value = selectors[0]
    if any(isinstance(part, str) and not part.strip() for part in (value if name == "ids" else [value])):
        raise click.UsageError(f"{'An id' if name == 'ids' else '--' + name} is empty. Nothing was erased.")
    return name, value


@api_command()
@click.argument("ids", nargs=-1)
@click.option("--session", metavar="ID", multiple=True, help="A whole conversation.")
@click.option("--agent", metavar="NAME", multiple=True, help="Every conversation with this agent.")
@click.option("--source", type=options.Source(), multiple=True, help="All that came from this log or file.")
@click.option(
    "--text",
    metavar="[TEXT]",
    multiple=True,
    is_flag=False,
    flag_value=ASK,
    help="Every occurrence of this text. Without a value it is asked for unseen, or read from a pipe, "
    "which keeps it out of the shell's history.",
)
@click.option(
    "--any-spelling",
    is_flag=True,
    help="With --text: also in another letter case, with other accents or spacing, escaped or coloured.",
)
@click.option(
    "--before", type=LocalTime(), multiple=True, help=f"All from before this local time: {EXAMPLES}."
)
@options.wing("Only within this wing; . is the working directory's.")
@options.dry_run
@options.yes
def forget(
    api: Api,
    ids: tuple[str, ...],
    wing: str | None,
    any_spelling: bool,
    dry_run: bool,
    yes: bool,
    **given: Any,
) -> None:
    """Erase items, a session, a source, a text or the past, for good.

    It shows what would go, and asks. IDS are drawers, memories or whole messages.
    """
    choices = "IDS, --session, --agent, --source, --text and --before"
    name, value = _only_selector({"ids": (ids,) if ids else (), **given}, choices)
    if any_spelling and name != "text":
        raise click.UsageError("--any-spelling goes only with --text. Nothing was erased.")
    if (name, value) == ("text", ASK):
        value = inputs.unseen("Text to forget")
    wing = wing and api.wing_name(wing)
    subject = _subject(name, value) + (f" in wing {wing}" if wing else "")
    selector = {name: value} | ({"any_spelling": True} if any_spelling else {})
    with reading.whole_ids(api, *ids, session=value if name == "session" else None):
        if not erase(api, "forget", subject, yes=yes, dry_run=dry_run, wing=wing, **selector):
            sys.exit(1)


def _subject(name: str, value: Any) -> str:
    if name == "ids":
        return listed(list(value)) if len(value) <= 5 else f"the {len(value):,} ids"
    if name == "before":
        return f"everything before {local(value)}"
    return "that text" if name == "text" else f"{name} {short_path(value)}"


@api_command()
@click.option("-w", "--wing", metavar="WING", multiple=True, help="One wing; . is the working directory's.")
@options.choice("--scope", words.SCOPES, "One scope", multiple=True)
@click.option("--all", "everything", is_flag=True, help="Everything of the user.")
@options.dry_run
@options.yes
def flush(api: Api, everything: bool, dry_run: bool, yes: bool, **given: Any) -> None:
    """Erase a wing, a scope or everything of a user, for good.

    It shows what would go, and asks.
    """
    name, value = _only_selector({"all": (True,) * everything, **given}, "--wing, --scope and --all")
    if name == "wing":
        value = api.wing_name(value)
    subject = "everything" if everything else f"{name} {value}"
    if everything or api.user:
        subject += f" of user {api.user or api.call('status')['owner']}"
    if not erase(api, "flush", subject, yes=yes, dry_run=dry_run, **{name: value}):
        sys.exit(1)


@api_command()
@click.option("--method", metavar="NAME", help="Only calls of this method.")
@options.session()
@options.period
@options.paging
def audit(api: Api, method: str | None, **params: Any) -> None:
    """List past calls and the items they served or changed, newest first."""
    called = method and method.replace("-", "_")
    reading.show_page(api, "audit", _show_audit, "No calls.", method=called, **params)


def _show_audit(entries: list[Json]) -> None:
    table(("TIME", "CLIENT", "METHOD", "WING", "MS", "QUERY AND OUTCOME"), map(_audit_row, entries))


def _audit_row(entry: Json) -> list[Cell]:
    parts = [entry["query"] and f'"{entry["query"]}"', entry["error"] or " ".join(entry["ids"])]
    outcome = (" ".join(filter(None, parts)), "red" if entry["error"] else None)
    time = local(entry["time"], seconds=True)
    return [time, entry["client"], entry["method"], entry["wing"], round(entry["duration_ms"]), outcome]


@api_command()
@options.paging
def users(api: Api, **params: Any) -> None:
    """List the users. For the owner only."""

    def render(page: list[Json]) -> None:
        table(("USER", "DRAWERS", "MEMORIES"), ([u["name"], u["drawers"], u["memories"]] for u in page))

    reading.show_page(api, "users", render, "No users.", **params)
