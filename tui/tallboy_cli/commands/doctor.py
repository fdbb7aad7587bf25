"""The command that checks on the whole."""

import click

from tallboy_cli.api import json_option
from tallboy_cli.console.terminal import paint, say, say_json

OUTCOME_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check the daemon, store, model, logs and agents, and say how to mend each.

    It starts and changes nothing, and exits 1 if a check fails.
    """
    import msgspec

    from tallboy_agents.doctor import checks

    done = []
    for check in checks():
        done.append(check)
        if not as_json:
            outcome = paint(f"{check.outcome:7}", OUTCOME_COLOURS[check.outcome])
            say(f"{outcome} {paint(check.name, bold=True)}: {paint(check.detail)}")
            if check.remedy:
                say(f"{'':7} {paint(check.remedy)}")
    healthy = all(check.outcome != "failed" for check in done)
    if as_json:
        say_json({"ok": healthy, "checks": msgspec.to_builtins(done)})
    if not healthy:
        raise click.exceptions.Exit(1)
