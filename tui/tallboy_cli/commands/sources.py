"""The command that lists every agent that Tallboy knows."""

import click

from tallboy.agents import AGENTS
from tallboy.wording import short_path
from tallboy_cli.api import Api, Json, api_command
from tallboy_cli.console.terminal import paint, say
from tallboy_cli.views.status import STATE_COLOURS
from tallboy_cli.views.tables import Cell, table

NAMES = [agent.name for agent in AGENTS if not agent.internal]
WIRING: dict[str, Cell] = {
    "wired": ("yes", "green"),
    "plugin": ("plugin", "green"),
    "unwired": ("no", "yellow"),
    "outdated": ("outdated", "red"),
    "blocked": ("blocked", "red"),
    "unreadable": ("unreadable", "red"),
    "absent": None,
    "impossible": "n/a",
}


@api_command()
@click.argument("agents", nargs=-1, type=click.Choice(NAMES), metavar="[AGENT]...")
def sources(api: Api, agents: tuple[str, ...]) -> None:
    """List every agent: where its logs were looked for, what was found, and whether it is wired.

    Name agents to see each of their folders, also those that do not exist.
    """
    from tallboy_agents import hosts

    status = api.call("status", absent=True)
    if api.user not in (None, status["owner"]):
        raise click.ClickException("only the owner sees which logs are watched.")
    known, listed = hosts.known(), list[Json]()
    for name in dict.fromkeys(agents or [*NAMES, *(source["agent"] for source in status["sources"])]):
        wiring: str = known[name].state()[0] if name in known else "impossible"
        if wiring == "unwired" and not known[name].is_installed():
            wiring = "absent"
        folders = [source for source in status["sources"] if source["agent"] == name]
        listed.append({"agent": name, "wiring": wiring, "folders": folders})
    api.show({"agents": listed}, lambda result: _show(result["agents"], every_folder=bool(agents)))


def _show(agents: list[Json], every_folder: bool) -> None:
    ordered = sorted(agents, key=lambda agent: (not _found(agent), agent["agent"]))
    rows = [row for agent in ordered for row in _rows(agent, every_folder)]
    table(("AGENT", "WIRED", "STATE", "FILES", "MESSAGES", "FOLDER"), rows)
    wirings = {agent["wiring"] for agent in agents}
    if wirings & {"unwired", "outdated"}:
        say()
        say(paint("`tallboy setup` wires the agents that are installed."))
    elif wirings & {"blocked", "unreadable"}:
        say()
        say(paint("`tallboy doctor` says what is in the way."))


def _found(agent: Json) -> list[Json]:
    return list(filter(_has_news, agent["folders"]))


def _has_news(folder: Json) -> bool:
    holds_logs = folder["state"] != "missing" and (folder["files"] or folder["pending"] or folder["problems"])
    return bool(holds_logs or folder["named"])


def _rows(agent: Json, every_folder: bool) -> list[list[Cell]]:
    head, folders = [agent["agent"], WIRING[agent["wiring"]]], agent["folders"]
    if not folders:
        return [[*head, None, None, None, "none is watched"]]
    if shown := folders if every_folder else _found(agent):
        return [[*head, *_counts(folder), short_path(folder["root"])] for folder in shown]
    more = f" and {len(folders) - 1} more" if folders[1:] else ""
    first = min(folders, key=lambda folder: folder["state"] == "missing")
    return [[*head, *_counts(first), short_path(first["root"]) + more]]


def _counts(folder: Json) -> list[Cell]:
    if not _has_news(folder):
        state = "not found" if folder["state"] == "missing" else "no logs"
        return [state, folder["files"] or None, folder["messages"] or None]
    return [(folder["state"], STATE_COLOURS.get(folder["state"])), folder["files"], folder["messages"]]
