"""Commands that hand the daemon to the system's service manager."""

import click

from tallboy_agents import service
from tallboy_cli.console.terminal import note, paint, say


@click.command()
@click.option("--dry-run", is_flag=True, help="Only print the file that would be written.")
def install(dry_run: bool) -> None:
    """Keep the daemon running, as a systemd user unit or a launchd agent.

    The service gets this shell's folder, proxy and certificate variables, but no password or key.
    Run it again if they change.
    """
    wanted = service.of_this_system()
    if secrets := service.secrets_left_out():
        note(
            f"The service does not get {', '.join(secrets)}: its file holds no password or key. Set what "
            f"it needs {wanted.GIVING_SECRETS}, then run `tallboy daemon restart`.",
            "yellow",
        )
    if dry_run:
        say(wanted.definition().rstrip())
        return
    service.install(wanted)
    say(paint(f"Installed and started {wanted.file}."))
    if advice := wanted.advice():
        say(paint(advice, "yellow"))


@click.command()
def uninstall() -> None:
    """Stop and remove the service. The store stays."""
    installed = service.of_this_system()
    if not installed.file.exists():
        say("The service is not installed.")
        return
    installed.remove()
    say(paint(f"Stopped and removed {installed.file}."))
