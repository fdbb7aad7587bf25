"""Commands that keep the user's machines in step."""

import click

from tallboy.wording import count
from tallboy_cli.api import Api, api_command
from tallboy_cli.calls import progress
from tallboy_cli.commands import LazyGroup


@click.group(cls=LazyGroup)
def peer() -> None:
    """Join this machine's memory with another's."""


@click.command()
def serve() -> None:
    """Answer a peer on standard input and output. It offers the exchange, and nothing else."""
    from tallboy import peering

    peering.serve()


@api_command()
def peers(api: Api) -> None:
    """List the peers, and how far behind each is."""
    page = api.call("peers", limit=1000)
    lines = [
        f"{each['name']}: {each['error'] or count(each['behind'], 'change') + ' behind'}"
        for each in page["items"]
    ]
    api.report(page, "\n".join(lines) or "No peers.")


@api_command()
@click.argument("name", metavar="[PEER]", required=False)
def exchange(api: Api, name: str | None) -> None:
    """Exchange changes with PEER, or with every peer, now."""
    result = progress.call(api, "Exchanging", "exchange", peer=name)
    api.report(result, "Sent {sent:,}, received {received:,} and erased {erased:,}.".format_map(result))
