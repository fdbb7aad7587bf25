"""Commands that start and stop the daemon."""

import click

from tallboy import lifecycle, lock_note
from tallboy_cli.commands import LazyGroup
from tallboy_cli.console.terminal import Waiting, say


@click.group(cls=LazyGroup)
def daemon() -> None:
    """Start, stop or install the daemon."""


@click.command()
def run() -> None:
    """Run the daemon in the foreground, until SIGTERM or Ctrl-C."""
    from tallboy_daemon import main

    main.run()


@click.command()
def start() -> None:
    """Start the daemon in the background, unless it is running. One of an older version is replaced."""
    from tallboy_agents import daemon_start

    running = lifecycle.running_pid()
    pid = daemon_start.start(Waiting())
    say(f"The daemon is already running (pid {pid})." if pid == running else f"Started (pid {pid}).")


@click.command()
def stop() -> None:
    """Stop the daemon, and wait until it has ended."""
    pid = lifecycle.stop()
    say(f"Stopped (pid {pid})." if pid else "The daemon is not running.")


@click.command()
def restart() -> None:
    """Stop the daemon and start it again, which reads config.toml anew.

    If the service is installed, the new daemon runs inside it.
    """
    from tallboy_agents import daemon_start

    running = lifecycle.running_pid()
    say(f"{'Restarted' if running else 'Started'} (pid {daemon_start.restart(Waiting())}).")


@click.command()
def status() -> None:
    """Say whether the daemon is running, without starting it.

    It exits 1 if it is not. `tallboy status` tells more.
    """
    pid = lifecycle.running_pid()
    say(f"The daemon is running (pid {pid})." if pid else "The daemon is not running.")
    if (percent := lifecycle.upgrade()) is not None:
        say(f"{lock_note.upgrading(percent)}.")
    if not pid:
        raise click.exceptions.Exit(1)
