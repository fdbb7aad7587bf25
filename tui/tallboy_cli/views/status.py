"""The daemon's status and the store's statistics."""

from tallboy import paths
from tallboy.display import shorten
from tallboy.wording import count, short_path, size
from tallboy.words import ROOMS
from tallboy_cli.api import Json, files_pending, is_backfilling
from tallboy_cli.console.terminal import is_unicode, paint, say, width
from tallboy_cli.views.tables import Cell, fields, table

STATE_COLOURS = {"watching": "green", "backfilling": "yellow", "missing": "yellow", "failing": "red"}
ROOM_COLOURS = dict(zip(ROOMS, ("blue", "green", "yellow", "bright_red", "magenta"), strict=True))
LONGEST_BAR = 40
WIDEST_NAME = 32


def show_status(status: Json, user: str | None) -> None:
    paused = ("paused; `tallboy resume` goes on", "yellow") if status["paused"] else None
    backfill = f"{count(files, 'file')} to go" if (files := files_pending(status)) else "looking for logs"
    fields(
        {
            "Daemon": f"running (pid {status['pid']}, version {status['version']})",
            "Store": short_path(paths.data_folder()),
            "Embedder": _embedder(status["embedder"], status["pending_embeddings"]),
            "Backfill": (backfill, "yellow") if is_backfilling(status) else None,
            "Recording": paused,
            "Paused agents": ", ".join(status["paused_agents"]) or None,
            "Hub": (hub_error, "red") if (hub_error := status.get("hub_error")) else None,
        }
    )
    say()
    if there := [
        source for source in status["sources"] if source["state"] != "missing" or source.get("named")
    ]:
        _show_sources(there)
    elif user not in (None, status["owner"]):
        say("Only the owner sees which logs are watched.")
    else:
        say(
            paint(
                f"No agent's logs are watched. More folders can be named in {short_path(paths.config_file())}."
            )
        )
    for problem in status["problems"]:
        say(paint(problem, "red"))


def _embedder(embedder: Json, pending: int) -> Cell:
    name, state = f"{embedder['provider']} {embedder['model'] or ''}".strip(), embedder["state"]
    if state == "off":
        return "off; search is by keyword only"
    if state == "unavailable":
        return f"{name}, unavailable, so search is by keyword only: {embedder['detail']}", "red"
    if state == "downloading":
        state += f" ({embedder['progress'] or 0:.0%})"
    waiting = f", {count(pending, 'text')} to embed" if pending else ""
    return f"{name}, {state}{waiting}", None if state == "ready" else "yellow"


def _show_sources(sources: list[Json]) -> None:
    table(("AGENT", "STATE", "FILES", "MESSAGES", "NOISE", "UNPARSED", "FOLDER"), map(_source_row, sources))
    for source in sources:
        for problem in source["problems"]:
            say(paint(f"{source['agent']}: {problem}", "red" if source["state"] == "failing" else "yellow"))


def _source_row(source: Json) -> list[Cell]:
    state, colour = source["state"], STATE_COLOURS.get(source["state"])
    agent = (source["agent"], "red" if source["state"] == "failing" else None)
    numbers = [source[name] for name in ("files", "messages", "noise", "unparsed")]
    return [agent, (state, colour), *numbers, short_path(source["root"])]


def show_stats(stats: Json) -> None:
    exact, near, drawers = stats["exact_duplicates"], stats["near_duplicates"], stats["drawers"]
    fields(
        {
            "Drawers": drawers,
            "Memories": stats["memories"],
            "Sessions": stats["sessions"],
            "Tunnels": stats["tunnels"],
            "Wings": len(stats["wings"]),
            "Duplicates": f"{exact:,} exact, {near:,} near",
            "Dedup hit rate": f"{stats['hit_rate']:.1%}" if drawers else None,
            "Store size": size(stats["bytes"]) if stats["bytes"] else None,
        }
    )
    if drawers:
        wings = dict(sorted(stats["wings"].items(), key=lambda wing: (-wing[1], wing[0])))
        _show_bars("WING", wings, dict.fromkeys(wings, "cyan"))
        _show_bars("ROOM", {room: stats["rooms"].get(room, 0) for room in ROOMS}, dict(ROOM_COLOURS.items()))


def _show_bars(title: str, drawers: dict[str, int], colours: dict[str, str]) -> None:
    total, most = sum(drawers.values()) or 1, max(drawers.values(), default=0) or 1
    longest = max(10, min(LONGEST_BAR, width() - WIDEST_NAME - 18))
    full, sliver = ("█", "▏") if is_unicode() else ("#", "|")
    rows: list[list[Cell]] = []
    for name, number in drawers.items():
        bar = full * round(longest * number / most) or sliver * bool(number)
        rows.append([shorten(name, WIDEST_NAME), number, f"{number / total:5.0%}", (bar, colours[name])])
    say()
    table((title, "DRAWERS", "SHARE", ""), rows, cut_last=False)
