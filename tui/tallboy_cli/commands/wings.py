"""Commands for wings."""

import shlex
from typing import Any

import click

from tallboy.wording import counted, listed, short_path
from tallboy_cli.api import HERE, Api, Json, api_command, working_directory
from tallboy_cli.calls import reading
from tallboy_cli.calls.erasing import erase
from tallboy_cli.console import options
from tallboy_cli.console.terminal import is_interactive, note
from tallboy_cli.views.tables import Cell, table


@api_command()
@options.wing()
@options.paging
def wings(api: Api, **params: Any) -> None:
    """List the wings: one for each project."""
    reading.show_page(api, "wings", _show_wings, "No wings.", **params)


def _show_wings(page: list[Json]) -> None:
    table(("WING", "DRAWERS", "MEMORIES", "SESSIONS", "FOLDERS"), map(_row, page))


def _row(wing: Json) -> list[Cell]:
    marks = [name for name in ("private", "excluded") if wing[name]]
    marks += [f"was {alias}" for alias in wing["aliases"]]
    folders = ", ".join(map(short_path, wing["folders"][:2])) + (", …" if len(wing["folders"]) > 2 else "")
    about = " ".join([*(f"[{mark}]" for mark in marks), folders]).strip()
    return [(wing["name"], "magenta"), wing["drawers"], wing["memories"], wing["sessions"], about]


@api_command()
@click.argument("wing")
@click.argument("name")
def rename_wing(api: Api, wing: str, name: str) -> None:
    """Rename a wing. The old name stays as an alias."""
    old = api.wing_name(wing)
    renamed = api.call("rename_wing", wing=old, name=name)
    api.report(renamed, f"Renamed {old} to {renamed['name']}. The old name still works.")


@api_command()
@click.argument("wing")
@click.argument("into")
def merge_wings(api: Api, wing: str, into: str) -> None:
    """Move everything of WING into the wing INTO. Its name becomes an alias."""
    old = api.wing_name(wing)
    merged = api.call("merge_wings", wing=old, into=api.wing_name(into))
    api.report(
        merged, f"Merged {old} into {merged['name']}, which now holds {_holdings(merged) or 'nothing'}."
    )


@api_command()
@click.argument("name", metavar="[WING]", required=False)
@options.wing("The same as WING; . is the working directory's.")
@click.option("--path", type=options.Path(), help="Name it by a project's folder, recorded or not.")
@click.option("--private/--public", default=None, help="Private: never served elsewhere, never tunnelled.")
@click.option("--exclude/--include", "excluded", default=None, help="Stop recording it, or go on.")
def set_wing(api: Api, name: str | None, wing: str | None, path: str | None, **settings: bool | None) -> None:
    """Mark a wing private, or exclude it from recording.

    Excluding a wing that holds something offers to flush it.
    """
    if sum(given is not None for given in (name, wing, path)) != 1:
        raise click.UsageError("Name one wing, or its folder with --path.")
    if all(value is None for value in settings.values()):
        raise click.UsageError("Say what to set: --private, --public, --exclude or --include.")
    wing = wing if name is None else name
    if wing == HERE:
        wing, path = None, working_directory()
    changed = api.call("set_wing", wing=wing, path=path, **settings)
    privacy = "private" if changed["private"] else "not private"
    recording = "not being recorded" if changed["excluded"] else "being recorded"
    api.report(changed, f"Wing {changed['name']} is {privacy}, and is {recording}.")
    if settings["excluded"] and _holdings(changed):
        _offer_flush(api, changed)


def _holdings(wing: Json) -> str:
    return listed(counted(wing, "session", "drawer", "memory"))


def _offer_flush(api: Api, wing: Json) -> None:
    if is_interactive() and not api.as_json:
        note("What was recorded before stays, unless you flush it now.", None)
        erase(api, "flush", f"wing {wing['name']}", yes=False, dry_run=False, wing=wing["name"])
    else:
        user = ["--user", api.user] if api.user else []
        flush = shlex.join(["tallboy", "flush", "--wing", wing["name"], *user])
        note(f"It still holds {_holdings(wing)}. To erase them: {flush}")
