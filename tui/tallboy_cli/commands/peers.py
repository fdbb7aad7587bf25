"""Commands that keep the user's machines in step."""

import click

from tallboy import ssh, wire
from tallboy.errors import InvalidParams, NotFound, Unavailable
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import exchanging
from tallboy_cli.commands import LazyGroup
from tallboy_cli.console import options
from tallboy_cli.console.terminal import note, say
from tallboy_cli.views import peers as view

LONGEST_NAME = 64
NO_PEERS = "No peers. `tallboy peer add NAME DESTINATION` joins another machine."

old_erasures_option = options.flag(
    "--old-erasures", "Also erase on each side what the other dropped under the first release."
)


@click.group(cls=LazyGroup)
def peer() -> None:
    """Join this machine's memory with another's."""


def _name(_: click.Context, __: click.Parameter, name: str) -> str:
    if not (
        0 < len(name) <= LONGEST_NAME and name[0].isalnum() and all(c.isalnum() or c in "._-" for c in name)
    ):
        raise click.BadParameter(f"use up to {LONGEST_NAME} letters, digits, dots and dashes, such as desk.")
    if name == "hub":
        raise click.BadParameter("receipts use that name for the team's hub.")
    return name


def _destination(_: click.Context, __: click.Parameter, destination: str) -> str:
    try:
        ssh.check_destination(destination)
    except ValueError:
        raise click.BadParameter(
            "give one host, such as me@desk. ssh's options go in ~/.ssh/config."
        ) from None
    return destination


@api_command()
@click.argument("name", callback=_name)
@click.argument("destination", callback=_destination)
@click.option("--program", metavar="PATH", help="Where `tallboy` is there, if it is not found.")
@old_erasures_option
@options.dry_run
@options.yes
def add(
    api: Api, name: str, destination: str, program: str | None, old_erasures: bool, dry_run: bool, yes: bool
) -> None:
    """Keep one memory with the machine that `ssh DESTINATION` reaches, and call it NAME.

    It shows what each side would be sent and would lose, and asks.
    """
    from msgspec.structs import replace

    from tallboy import settings
    from tallboy_agents.peers import finding, setting

    api.call("peers")
    if name in (each.name for each in settings.load().peers):
        raise InvalidParams(f"there is a peer named {name} already. `tallboy peer remove {name}` removes it.")
    note(f"Looking for Tallboy on {destination}.", None)
    found, joined = finding.find(name, destination, program), False
    # Only the file can name a command to the daemon, which must not act on it before the user agrees.
    setting.save(name, replace(found, automatic=False))
    try:
        result = _preview_as_daemon(api, name)
        if dry_run:
            exchanging.show_preview(api, result)
            return
        (shown,) = result["previews"]
        if not exchanging.consent(shown, f"Keep one memory with {name} from now on?", yes=yes):
            note("Nothing was exchanged.", None)
            raise click.exceptions.Exit(1)
        old_erasures = old_erasures or exchanging.consent_to_old_erasures(shown, yes=yes)
        joined = True
        result = exchanging.carry_out(api, name, old_erasures=old_erasures)
    except (Unavailable, KeyboardInterrupt):
        if joined:
            note(
                f"{name} is added, and the daemon goes on with the exchange. `tallboy peers` shows how far it is."
            )
        raise
    finally:
        setting.save(name, found if joined else None)
        api.call("peers")  # The daemon reads the file again.
    api.report(result, f"Joined {name}. {view.exchanged(result)} From now on they exchange by themselves.")


def _preview_as_daemon(api: Api, name: str) -> Json:
    try:
        return exchanging.preview(api, name)
    except Unavailable as error:
        if ssh.NO_KEY not in str(error):
            raise
        raise Unavailable(
            "ssh logs in from this shell, but not from the daemon, which lacks this shell's ssh agent. Name the "
            "agent's socket as IdentityAgent in ~/.ssh/config, or give the daemon a key of its own."
        ) from error


@api_command()
@click.argument("name")
def remove(api: Api, name: str) -> None:
    """Stop exchanging with the peer NAME. Each side keeps what it has."""
    from tallboy_agents.peers import setting

    known = api.call("peers", limit=wire.MAX_LIMIT)["items"]
    if not (found := next((each for each in known if each["name"] == name), None)):
        raise NotFound(f"no peer is named {name!r}. `tallboy peers` lists them.")
    if found["called"]:
        setting.save(name, None)
    api.call("peers", drop=name)
    api.report(found, f"Removed {name}. It keeps what it has, and is no longer told what you forget.")
    if found["waiting"] or found["unsearched"]:
        note("It may still hold something that was forgotten here. Repeat that forget there.")
    if not found["called"]:
        note(
            "It calls this machine, and comes back with its next call: remove this one there too, or its ssh key here."
        )


@click.command()
def serve() -> None:
    """Answer a peer on standard input and output. It offers the exchange, and nothing else."""
    from tallboy import peering

    Api().connect().close()
    peering.serve()


@api_command()
def peers(api: Api) -> None:
    """List the peers, how far behind each is, and its last error."""
    api.show(
        api.call("peers", limit=wire.MAX_LIMIT),
        lambda page: view.show_peers(page["items"]) if page["items"] else say(NO_PEERS),
    )


@api_command()
@click.argument("name", metavar="[PEER]", required=False)
@old_erasures_option
@options.dry_run
@options.yes
def exchange(api: Api, name: str | None, old_erasures: bool, dry_run: bool, yes: bool) -> None:
    """Exchange changes with PEER, or with every peer and the hub, now.

    It asks before a first exchange in which an earlier flush would erase the other side's items.
    """
    from tallboy import settings

    known = api.call("peers", limit=wire.MAX_LIMIT)["items"]
    chosen = [each for each in known if each["called"] and name in (None, each["name"])]
    if dry_run:
        exchanging.show_preview(api, exchanging.preview(api, name))
        return
    unreached = {}
    for each in chosen:
        try:
            if not yes and (old_erasures or not each["last"]):
                _ask_if_it_erases(api, each["name"], old_erasures)
        except Unavailable as error:
            unreached[each["name"]] = str(error)
    if unreached:  # Should one of them answer the next time, nobody would have been asked.
        for each in (each for each in chosen if each["name"] not in unreached):
            try:
                exchanging.carry_out(api, each["name"], old_erasures=old_erasures)
            except Unavailable as error:
                unreached[each["name"]] = str(error)
        raise Unavailable("; ".join(unreached.values()))
    result = exchanging.carry_out(api, name, old_erasures=old_erasures)
    idle = "Every peer calls this machine, and begins the exchange itself." if known else NO_PEERS
    api.report(result, view.exchanged(result) if chosen or settings.load().hub else idle)


def _ask_if_it_erases(api: Api, name: str, old_erasures: bool) -> None:
    (shown,) = exchanging.preview(api, name)["previews"]
    doubt = view.old_erasures(shown) if old_erasures else None
    if doubt:
        note(doubt)
    swept = shown["here"]["swept"] or shown["there"]["swept"]
    if (doubt or swept) and not exchanging.consent(shown, "Erase them for good?", yes=False):
        note("Nothing was exchanged.", None)
        raise click.exceptions.Exit(1)
