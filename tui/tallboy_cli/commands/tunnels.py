"""Commands for the tunnels between items."""

from typing import Any

import click

from tallboy.wording import count
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.calls import progress, reading
from tallboy_cli.console import options
from tallboy_cli.console.terminal import note, say
from tallboy_cli.views.tables import Cell, table

FRACTION = options.Number(0, 1)


@api_command()
@click.argument("a")
@click.argument("b")
@click.option("--weight", type=FRACTION, metavar="W", help="How strong the link is; 0.8 by default.")
def tunnel(api: Api, **params: Any) -> None:
    """Link two items, or change the weight of their link."""
    with reading.whole_ids(api, params["a"], params["b"]):
        made = api.call("tunnel", **params)
    ends = " and ".join(f"{made[end]} ({made[end + '_wing'] or 'no wing'})" for end in "ab")
    api.report(made, f"Tunnel {made['id']} links {ends} with weight {made['weight']:.2f}.")


@api_command()
@options.wing()
@options.paging
def tunnels(api: Api, **params: Any) -> None:
    """List tunnels, newest first."""
    empty = "No tunnels. `tallboy tunnel` makes one, and `tallboy auto-tunnel` finds some."
    reading.show_page(api, "tunnels", _show_tunnels, empty, **params)


def _show_tunnels(page: list[Json]) -> None:
    table(("TUNNEL", "WEIGHT", "A", "WING OF A", "B", "WING OF B"), map(_row, page), cut_last=False)


def _row(tunnel: Json) -> list[Cell]:
    return [
        tunnel["id"] or None,
        f"{tunnel['weight']:.2f}",
        (tunnel["a"], "cyan"),
        tunnel["a_wing"],
        (tunnel["b"], "cyan"),
        tunnel["b_wing"],
    ]


@api_command()
@click.argument("id")
def untunnel(api: Api, id: str) -> None:
    """Remove a tunnel."""
    result = api.call("untunnel", id=id)
    api.report(result, f"Removed {count(result['removed'], 'tunnel')}.")


@api_command()
@click.option("--threshold", type=FRACTION, metavar="COSINE", help="The least similarity; 0.75 by default.")
@options.dry_run
def auto_tunnel(api: Api, threshold: float | None, dry_run: bool) -> None:
    """Link similar items of different wings."""

    def render(result: Json) -> None:
        if result["created"]:
            _show_tunnels(result["created"])
        made = f"{'would make' if dry_run else 'made'} {count(len(result['created']), 'tunnel')}"
        say(f"Evaluated {count(result['pairs_evaluated'], 'pair')} and {made}.")
        if result["degraded"]:
            note("Some items were left out: those without a vector, or the oldest of a very large store.")

    api.show(progress.call(api, "Linking", "auto_tunnel", threshold=threshold, dry_run=dry_run), render)
