"""Commands that watch and steer the recorder."""

import json
from typing import Any

import click

from tallboy import words
from tallboy.errors import InvalidParams, Unavailable
from tallboy.wording import count
from tallboy_cli.api import Api, Json, api_command, placed
from tallboy_cli.calls import exchanging, progress
from tallboy_cli.console import inputs, options
from tallboy_cli.console.terminal import note, paint, say
from tallboy_cli.views import local
from tallboy_cli.views.peers import show_peers
from tallboy_cli.views.status import show_status

one_agent = click.option("--agent", metavar="NAME", help="Only this agent's conversations.")


@api_command()
def status(api: Api) -> None:
    """Show how the daemon, its embedder, each source and each peer are doing."""
    found = api.call("status")
    if peers := exchanging.known_peers(api):
        found["peers"] = peers
    api.show(found, lambda status: show_status(status, api.user))
    if peers and not api.as_json:
        say()
        show_peers(peers)


@api_command()
@options.flag("--embeddings", "Wait for the vectors too.")
def sync(api: Api, embeddings: bool) -> None:
    """Wait until everything now in the logs is searchable."""
    result = progress.call(api, "Syncing", "sync", embeddings=embeddings)
    status = api.call("status")
    messages, files = (sum(source[name] for source in status["sources"]) for name in ("messages", "files"))
    recorded = f": {count(messages, 'message')} from {count(files, 'log')}" if files else ""
    api.report(result, f"Up to date{recorded}.")
    if result["pending_embeddings"] and not api.as_json:
        note(f"{count(result['pending_embeddings'], 'text')} to embed; --embeddings waits for them.", None)
    if status["paused"]:
        note("Recording is paused; `tallboy resume` goes on.")
    for source in status["sources"]:
        if source["state"] == "failing":
            note(f"{source['agent']} is failing: {'; '.join(source['problems'])}", "red")


@api_command()
@one_agent
def pause(api: Api, agent: str | None) -> None:
    """Stop recording. What is said until `resume` is never recorded."""
    _require_known(api, agent)
    resuming = f"tallboy resume --agent {agent}" if agent else "tallboy resume"
    api.report(api.call("pause", agent=agent), f"Paused. What is said until `{resuming}` is never recorded.")


def _require_known(api: Api, agent: str | None) -> None:
    if not agent or agent in api.call("status")["paused_agents"]:
        return
    known = [name for name in words.FORMATS if name != "auto"]
    if agent not in known and not api.call("sessions", agent=agent, limit=1)["items"]:
        raise click.UsageError(
            f"No agent is known as {agent}, so nothing has changed. Agents: {', '.join(known)}."
        )


@api_command()
@one_agent
def resume(api: Api, agent: str | None) -> None:
    """Record again."""
    _require_known(api, agent)
    api.report(api.call("resume", agent=agent), "Resumed.")
    status = api.call("status")
    if status["paused"]:
        note("All recording is still paused, until `tallboy resume`.")
    for other in status["paused_agents"]:
        note(f"{other} is still paused, until `tallboy resume --agent {other}`.")


@api_command()
@click.argument("session")
@click.argument("text", nargs=-1)
@options.choice("--role", words.ROLES, "Who said TEXT, user by default", default="user")
@options.inferred_wing
@click.option("--agent", metavar="NAME", help="The agent that held the conversation.")
def record(api: Api, text: tuple[str, ...], role: str, wing: str | None, **params: Any) -> None:
    """Append messages to a session.

    Without TEXT, standard input holds one JSON object a line, with role, text and optionally time and id.
    """
    given = inputs.text_of(text)
    messages = [{"role": role, "text": given}] if text else _messages(given)
    result = api.call("record", messages=messages, **placed(wing), **params)
    skipped = f", and skipped {result['skipped']:,}" if result["skipped"] else ""
    api.report(result, f"Recorded {count(result['recorded'], 'message')}{skipped}.")


def _messages(lines: str) -> list[Json]:
    messages = []
    for number, line in enumerate(lines.split("\n"), 1):
        try:
            messages += [inputs.json_object(line)] if line.strip() else []
        except ValueError as error:
            raise InvalidParams(f"line {number} of standard input: {error}. Nothing was recorded.") from error
    return messages


@api_command()
def subscribe(api: Api) -> None:
    """Print events as things are recorded, served or erased, until Ctrl-C."""
    api.call("subscribe")
    note("Waiting for events; Ctrl-C ends.", None)
    while line := api.connect().readline():
        api.show(json.loads(line)["params"], _show_event)
    raise Unavailable("the daemon has stopped. `tallboy daemon start` starts it again.")


def _show_event(event: Json) -> None:
    ids = " ".join(event["ids"][:5]) + (" …" if len(event["ids"]) > 5 else "")
    time, wing = local(event["time"], seconds=True), paint(event["wing"] or "-", "magenta")
    say(f"{time}  {paint(event['type'].ljust(8))}  {wing}  {paint(ids, 'cyan')}".rstrip())
