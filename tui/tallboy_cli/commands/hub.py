"""Commands for a team's hub: its members', which go through the daemon, and its owner's, which do not."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import click

from tallboy.errors import InvalidParams, NotFound, Unavailable
from tallboy.wording import count, listed
from tallboy_cli.api import Api, Json, api_command, json_option, user_option
from tallboy_cli.calls import progress, reading
from tallboy_cli.commands import LazyGroup
from tallboy_cli.console import options
from tallboy_cli.console.inputs import agreed
from tallboy_cli.console.terminal import note, paint, say
from tallboy_cli.views import local

T = TypeVar("T")

NO_HUB = "No hub. `tallboy hub share WING --url URL` or `tallboy hub follow WING --url URL` joins one."
OFFERED = {
    "user": "prompt",
    "brief": "brief",
    "assistant": "reply",
    "thinking": "thought",
    "tool_call": "tool call",
    "tool_result": "tool result",
    "document": "document",
    "memory": "memory",
    "summary": "summary",
}

url_option = click.option(
    "--url", metavar="URL", help="The hub, in libpq's form, if the settings do not name it yet."
)
name_option = click.option(
    "--as", "hub_wing", metavar="NAME", help="The wing's name on the hub, if that is another."
)
owner_url = click.option(
    "--url", required=True, metavar="URL", help="The database, as its owner, in libpq's form."
)


@click.group(cls=LazyGroup, invoke_without_command=True)
@user_option
@json_option
@click.pass_context
def hub(ctx: click.Context, user: str | None, as_json: bool) -> None:
    """Share projects with a team, through PostgreSQL. Alone, it is `hub status`."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(status, user=user, as_json=as_json)
    elif as_json or user != ctx.find_root().params.get("user"):
        ctx.fail(f"Put --user and --json after {ctx.invoked_subcommand}.")


def _check_url(url: str) -> None:
    """Before anything is asked or saved."""
    from tallboy import settings
    from tallboy_daemon.hub import connecting

    _on_hub(connecting.check_login(url))
    if (old := settings.load().hub) and old.share and not connecting.is_same(old.url, url):
        raise InvalidParams(
            f"the settings name another hub or role, which has your part of {listed([*old.share])}. Run `tallboy hub "
            "leave` for each first; or, if that hub has only moved, edit `url` under [hub]."
        )


def _table(url: str | None = None) -> dict[str, Any]:
    """The keys of `[hub]` that commands change."""
    from tallboy import settings

    if url:
        _check_url(url)
    if not (chosen := settings.load().hub or (settings.Hub(url=url) if url else None)):
        raise InvalidParams("the settings name no hub. `tallboy hub share` and `follow` take one with --url.")
    lists = {name: list(getattr(chosen, name)) for name in ("share", "follow", "withhold")}
    return {"url": url or chosen.url, "names": dict(chosen.names), **lists}


def _save(api: Api, table: dict[str, Any], done: str) -> None:
    """Saves it, and exchanges at once."""
    from tallboy import settings
    from tallboy_agents.peers import setting

    before = settings.load().hub
    api.call("status")  # A daemon that started later would exchange at once, and leave nothing to count.
    setting.save_hub({name: value for name, value in table.items() if value or getattr(before, name, None)})
    try:
        result = progress.call(api, "Exchanging", "exchange", peer="hub")
    except Unavailable:
        note("The setting is saved, and the daemon goes on trying. `tallboy hub status` shows how far it is.")
        raise
    api.report(result, f"{done} Sent {result['sent']:,} and received {result['received']:,} changes.")
    for problem in result["problems"]:
        note(problem)


def _place(table: dict[str, Any], wing: str, under: str | None, hub_wing: str | None = None) -> None:
    for name in ("share", "follow"):
        table[name] = [each for each in table[name] if each != wing] + [wing] * (name == under)
    if hub_wing or not under:
        table["names"].pop(wing, None)
    if hub_wing and hub_wing != wing:
        table["names"][wing] = hub_wing


@api_command()
@click.argument("wing")
@name_option
@url_option
@options.dry_run
@options.yes
def share(api: Api, wing: str, hub_wing: str | None, url: str | None, dry_run: bool, yes: bool) -> None:
    """Send WING to the hub from now on, and receive the teammates' part of it.

    It shows what would leave this machine, and asks.
    """
    from tallboy import settings

    table, wing = _table(url), api.wing_name(wing)
    shown, chosen = api.call("hub", wing=wing), settings.load().hub or settings.Hub(url=table["url"])
    offered = shown["offered"]
    amount = listed([count(offered[kind], noun) for kind, noun in OFFERED.items() if kind in offered])
    lines = [
        f"Of {wing}, the team would get {amount or 'nothing yet'}, and all that is recorded there later.",
        "Tool calls hold commands, paths and the text of edits.",
        "Tools' output goes whole."
        if chosen.output == "all"
        else "Of their output, only errors and commit hashes go.",
        "Thinking goes too." if chosen.thinking else "No thinking goes.",
    ]
    if dry_run:
        api.report(shown, " ".join(lines))
        return
    note(" ".join(lines), None)
    if not (yes or agreed(f"Share {wing}?", undone="shared")):
        note("Nothing was shared.", None)
        raise click.exceptions.Exit(1)
    _place(table, wing, "share", hub_wing)
    _save(api, table, f"Sharing {wing}.")


@api_command()
@click.argument("wing")
@name_option
@url_option
def follow(api: Api, wing: str, hub_wing: str | None, url: str | None) -> None:
    """Receive WING from the hub, and send none of it."""
    table, wing = _table(url), api.wing_name(wing)
    if wing in table["share"]:
        raise InvalidParams(f"{wing} is shared. To withdraw your part, run `tallboy hub leave` first.")
    _place(table, wing, "follow", hub_wing)
    _save(api, table, f"Following {wing}.")


@api_command()
@click.argument("wing")
def leave(api: Api, wing: str) -> None:
    """Withdraw your part of WING from the hub and the team, and drop your copy of theirs."""
    table, wing = _table(), api.wing_name(wing)
    if wing not in (*table["share"], *table["follow"]):
        raise NotFound(f"{wing} is neither shared nor followed. `tallboy hub status` lists those that are.")
    _place(table, wing, None)
    _save(api, table, f"Left {wing}.")


@api_command()
@click.argument("session")
@options.flag("--undo", "Share it again.")
def withhold(api: Api, session: str, undo: bool) -> None:
    """Keep SESSION from the team, and withdraw what was sent of it. It stays in your own memory."""
    table = _table()
    if not (undo or api.call("sessions", session=session, limit=1)["items"]):
        with reading.whole_ids(api, session=session):
            raise NotFound(
                f"no session has the id {session!r}. `tallboy sessions` lists them. One that has expired here "
                "can be listed under `withhold` in the settings."
            )
    if undo and session not in table["withhold"]:
        raise NotFound(f"the session {session} is not withheld.")
    table["withhold"] = [each for each in table["withhold"] if each != session] + [session] * (not undo)
    _save(api, table, f"{'Sharing' if undo else 'Withholding'} {session}.")


@api_command()
def status(api: Api) -> None:
    """Show what is shared and followed, and what you are granted."""
    api.show(api.call("hub"), _show_status)


def _show_status(found: Json) -> None:
    if not found["configured"]:
        say(NO_HUB)
        return
    last = (
        f"last exchange {local(found['last'])}" if found["last"] else "no exchange since the daemon started"
    )
    say(paint(f"{found['member'] + ' at ' if found['member'] else ''}{found['server'] or 'The hub'}: {last}"))
    for wing in found["wings"]:
        parts = ["shared" if wing["shared"] else "followed"]
        parts[0] += f" as {wing['hub_wing']}" if wing["hub_wing"] != wing["name"] else ""
        parts += [f"{wing['sent']:,} of yours on the hub"] if wing["sent"] else []
        say(paint(f"  {wing['name']}: {', '.join(parts)}, {wing['copied']:,} of teammates' here"))
    if others := sorted(set(found["readable"]).difference(wing["hub_wing"] for wing in found["wings"])):
        say(paint(f"You may also read: {', '.join(others)}"))
    if found["other_model"]:
        note(
            f"The hub's vectors are of another model ({found['other_model']}): `search --team` goes by keyword."
        )
    for fault in filter(
        None, [found["error"] or found["last_error"], *(w["problem"] for w in found["wings"])]
    ):
        note(fault)


def _on_hub(work: Coroutine[Any, Any, T]) -> T:
    import asyncio

    try:
        return asyncio.run(work)
    except Unavailable as error:
        raise Unavailable(f"the hub cannot be used: {error}") from None


def _as_owner(work: Callable[[Any], Any]) -> Any:
    from tallboy_daemon.hub import admin

    return _on_hub(work(admin))


@click.command()
@owner_url
def init(url: str) -> None:
    """Make a database a hub, or bring its schema up to date. For its owner."""
    migrated = _as_owner(lambda admin: admin.init(url))
    say("The hub is ready. `tallboy hub grant` admits members." if migrated else "The hub is up to date.")


@click.command()
@click.argument("role")
@click.argument("wing")
@owner_url
@options.flag("--read-only", "It may follow and search the wing, but not share it.")
def grant(role: str, wing: str, url: str, read_only: bool) -> None:
    """Let ROLE, or the members of that group, read and write WING. For the database's owner."""
    _as_owner(lambda admin: admin.grant(url, role, wing, writes=not read_only))
    say(paint(f"{role} may {'read' if read_only else 'read and write'} {wing}."))


@click.command()
@click.argument("role")
@click.argument("wing")
@owner_url
def revoke(role: str, wing: str, url: str) -> None:
    """Take WING away from ROLE. What they wrote stays. For the database's owner."""
    if groups := _as_owner(lambda admin: admin.revoke(url, role, wing)):
        note(f"{role} can still read {wing}, as a member of {listed(groups)}.")
    else:
        say(paint(f"{role} may no longer read {wing}. Their daemon drops its copy at its next exchange."))


@click.command()
@click.argument("wing")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--author", metavar="ROLE", help="Only what this member wrote.")
@click.option("--session", metavar="ID", help="Only this session.")
@click.option("--reason", required=True, help="It goes on record, where the wing's members can read it.")
@owner_url
@options.dry_run
@options.yes
def remove(wing: str, url: str, dry_run: bool, yes: bool, **chosen: Any) -> None:
    """Erase items of WING, or all of it, from the hub and its copies for good. For the database's owner.

    Their authors keep the originals.
    """
    if not (found := _as_owner(lambda admin: admin.remove(url, wing, dry_run=True, **chosen))):
        raise NotFound(f"nothing on the hub's wing {wing} matches.")
    if dry_run:
        say(f"Would remove {count(found, 'item')}.")
    elif yes or agreed(f"Remove {count(found, 'item')} for good?", undone="removed"):
        removed = _as_owner(lambda admin: admin.remove(url, wing, dry_run=False, **chosen))
        say(
            f"Removed {count(removed, 'item')}. PostgreSQL's dead rows, WAL and backups may still hold the text."
        )
    else:
        note("Nothing was removed.", None)
        raise click.exceptions.Exit(1)
