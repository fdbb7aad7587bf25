"""The command that connects the agents."""

import click

from tallboy.errors import TallboyError
from tallboy.wording import short_path
from tallboy_agents import hosts
from tallboy_agents.hosts.host import Edit, Host
from tallboy_cli.console import inputs, options, terminal
from tallboy_cli.console.terminal import paint, say


@click.command()
@click.argument("agents", nargs=-1, type=click.Choice(hosts.NAMES), metavar="[AGENT]...")
@options.yes
@options.dry_run
@options.flag("--remove", "Take Tallboy out of the agents' settings.")
@options.flag("--no-permit", "Leave out the rules that let Claude Code use the reading tools unasked.")
def setup(agents: tuple[str, ...], yes: bool, dry_run: bool, remove: bool, no_permit: bool) -> None:
    """Give your agents Tallboy's tools, hooks and skill.

    It covers every agent that is installed, or those you name: `tallboy sources` lists them. It shows the
    changes and asks, backs up each file, and keeps everything else in it. Run it again after moving or
    reinstalling Tallboy.
    """
    chosen = [hosts.known()[name] for name in dict.fromkeys(agents)] or hosts.installed()
    if not chosen:
        say(f"None of {', '.join(hosts.NAMES)} is installed. Name one to set it up anyway.")
        return
    plans = {host: edits for host in chosen if (edits := _preview(host, remove, not no_permit)) is not None}
    if dry_run:
        say("\nDry run: nothing was changed.")
    else:
        if any(plans.values()) and not yes and not inputs.agreed("Make these changes?", undone="changed"):
            raise click.ClickException("nothing was changed.")
        plans = {host: edits for host, edits in plans.items() if _apply(host, edits)}
        if not remove:
            _advise(list(plans), changed=any(plans.values()))
    if failed := [host.title for host in chosen if host not in plans]:
        raise click.ClickException(f"correct the settings of {' and '.join(failed)}, then run this again.")


def _preview(host: Host, remove: bool, permit: bool) -> list[Edit] | None:
    """Shows what would change. None if the agent's files are unfit."""
    try:
        edits = host.plan(remove, permit)
        offered = not remove and _lines(edits) != _lines(host.plan(permit=False))
    except TallboyError as error:
        terminal.note(f"{host.title} is left as it is: {error}", "red")
        return None
    unchanged = ": nothing to remove" if remove else ": already set up"
    say(paint(host.title, bold=True) + ("" if edits else unchanged))
    for edit in edits:
        say(f"  {paint(short_path(str(edit.path)))}")
        for line in edit.differences:
            say(f"    {paint(line, 'green' if line.startswith('+') else 'red')}")
    if offered:
        say("  These permit only tools that read. To be asked at each use instead, add --no-permit.")
    return edits


def _lines(edits: list[Edit]) -> list[str]:
    return [line for edit in edits for line in edit.differences]


def _apply(host: Host, edits: list[Edit]) -> bool:
    try:
        for edit in edits:
            backup = edit.apply()
            kept = f"; the old one is {backup.name}" if backup else ""
            done = "Wrote" if edit.path.exists() else "Deleted"
            say(paint(f"{done} {short_path(str(edit.path))}{kept}"))
    except TallboyError as error:
        terminal.note(f"{host.title}: {error}", "red")
        return False
    return True


def _advise(wired: list[Host], changed: bool) -> None:
    """What must be done comes last, where it is seen."""
    for host in wired:
        for remark in host.remarks():
            say(paint(f"{host.title}: {remark}", dim=True))
    for host in wired:
        for obstacle in host.obstacles():
            say(paint(f"To do for {host.title}: {obstacle}", "yellow"))
    if changed:
        say("It takes effect in each agent's next session. `tallboy doctor` checks everything.")
