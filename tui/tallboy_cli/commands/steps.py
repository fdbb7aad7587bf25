"""Commands that list what agents did."""

from typing import Any

import click

from tallboy import words
from tallboy.wording import short_path
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import reading
from tallboy_cli.console import options
from tallboy_cli.views import local
from tallboy_cli.views.steps import show_steps
from tallboy_cli.views.tables import table


@api_command()
@options.choice("--step-kind", words.STEP_KINDS, "Only this kind of step")
@click.option("--failed/--not-failed", default=None, help="Only those that failed, or only the others.")
@click.option("--command", type=options.Name(), metavar="TEXT", help="Only commands with this text.")
@click.option(
    "--path", type=options.Name(), metavar="PATH", help="Only steps with a file whose path ends so."
)
@options.filters
@options.paging
def steps(api: Api, **params: Any) -> None:
    """List the agents' commands, edits and reads, newest first.

    Each line's id is that of the step's output, for `tallboy get`.
    """
    reading.show_page(api, "steps", show_steps, "No steps.", **params)


@api_command()
@options.filters
@options.paging
def leaks(api: Api, **params: Any) -> None:
    """List the kinds of secret that went through an agent's log.

    Tallboy never stored their values, but the agent saw them and its log may still hold them: rotate them.
    """
    reading.show_page(api, "leaks", _show_leaks, "No secret was redacted from a conversation.", **params)


def _show_leaks(leaks: list[Json]) -> None:
    rows = (
        (
            local(leak["time"]),
            (leak["kind"], "red"),
            leak["count"],
            leak["agent"],
            short_path(leak["source"]) if leak["source"] else leak["session"],
        )
        for leak in leaks
    )
    table(("TIME", "KIND", "COUNT", "AGENT", "LOG"), rows, cut_last=False)
