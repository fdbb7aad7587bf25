"""Steps, one a line."""

from tallboy.display import cells, harmless, shorten
from tallboy.wording import short_path
from tallboy_cli.api import Json
from tallboy_cli.console.terminal import paint, say, width
from tallboy_cli.views import local
from tallboy_cli.views.items import byline

ENDING_WIDTH = 8
LEAST_ROOM = 24


def show_steps(steps: list[Json]) -> None:
    for step in steps:
        time, id = local(step["time"]), step["result"] or step["call"]
        say(f"{paint(time)}  {paint(id, 'cyan')}  {line(step, width() - cells(time + id) - 4)}")


def line(step: Json, room: int | None = None) -> str:
    """How it ended, and what it did."""
    words, colour = _ending(step)
    did = step["command"] or " ".join([step["tool"], *map(short_path, step["paths"])])
    did = f"{byline(step)}: {did}" if byline(step) else did
    did = shorten(harmless(did, one_line=True), max(LEAST_ROOM, (room or width()) - ENDING_WIDTH - 1))
    return f"{paint(words, colour)}{' ' * (ENDING_WIDTH - len(words))} {paint(did)}"


def _ending(step: Json) -> tuple[str, str | None]:
    if step["failed"]:
        return f"exit {step['exit_code']}" if step["exit_code"] else "failed", "red"
    if step["stopped"]:
        return "stopped", "yellow"
    return ("-", None) if step["failed"] is None else ("ok", "green")
