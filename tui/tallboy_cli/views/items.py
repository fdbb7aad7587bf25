"""Hits, items and messages."""

import sys
from collections.abc import Iterator

from tallboy.display import cells, harmless
from tallboy.matches import excerpt, passage
from tallboy.spans import Span
from tallboy.wording import count, short_path
from tallboy_cli.api import Json
from tallboy_cli.console.terminal import paint, say, width
from tallboy_cli.views import local

INDENT = "    "
EXCERPT_CHARACTERS = 220
ROLE_COLOURS = {"user": "green", "assistant": "blue"}


def show_items(items: list[Json], query: str = "", *, exact: bool = False, sessions: bool = False) -> None:
    """Each item as a heading and an excerpt. With `sessions`, its session is named even if it is long."""
    for number, item in enumerate(items):
        if number:
            say()
        say(heading(item, sessions))
        inside = item.get("starts_inside", False), item.get("ends_inside", False)
        for line in _excerpt_lines(query, passage(query, item["text"], *inside, exact=exact), exact):
            say(INDENT + line)


def heading(item: Json, always_session: bool = False) -> str:
    parts = [
        (item["id"], "cyan"),
        (local(item["time"]), None),
        (item["wing"], "magenta"),
        (byline(item), "yellow"),
        (item["agent"], None),
        (_what(item), ROLE_COLOURS.get(item["role"])),
        *((f"[{mark}]", "yellow") for mark in marks(item)),
    ]
    line = "  ".join(paint(text, colour) for text, colour in parts if text)
    origin = item["session"] or short_path(item["source"] or "")
    used = sum(cells(paint(text)) + 2 for text, _ in parts if text) + cells(paint(origin))
    if not origin:
        return line
    if used <= width() or not sys.stdout.isatty():
        return f"{line}  {paint(origin, dim=True)}"
    return f"{line}\n{INDENT}{paint(origin, dim=True)}" if always_session or not item["session"] else line


def byline(found: Json) -> str:
    """Of a teammate's item, step, command or session."""
    return f"by {found['author']}" if found.get("author") else ""


def _what(item: Json) -> str:
    if item["kind"] == "memory":
        return "memory" if item["type"] == "conversation" else f"memory ({item['type']})"
    return item["role"] or "document"


def marks(item: Json) -> list[str]:
    twins = item.get("twins") or []
    found = [
        item.get("via") and f"via {item['via']}",
        item.get("superseded_by") and f"superseded by {item['superseded_by']}",
        twins and (f"twin {twins[0]}" if len(twins) == 1 else count(len(twins), "twin")),
        item.get("pinned") and "pinned",
        item.get("archived") and "archived",
        item["scope"] == "global" and "global",
    ]
    return [mark for mark in found if mark]


def _excerpt_lines(query: str, text: str, exact: bool) -> Iterator[str]:
    line, spans = excerpt(query, text, EXCERPT_CHARACTERS, exact=exact)
    rows = _wrapped(line, max(20, width() - len(INDENT))) if sys.stdout.isatty() else [(0, len(line))]
    for position, end in rows:
        parts = []
        for first, last in spans:
            first, last = max(first, position), min(last, end)
            if first < last:
                parts += [line[position:first], paint(line[first:last], "red", bold=True)]
                position = last
        yield "".join(parts) + line[position:end]


def _wrapped(line: str, columns: int) -> Iterator[Span]:
    start = 0
    while start < len(line):
        end = min(len(line), start + columns)
        while cells(line[start:end]) > columns:
            end -= 1
        gap = line.rfind(" ", (start + end) // 2, end + 1) if end < len(line) else -1
        yield start, end if gap < 0 else gap
        start = end if gap < 0 else gap + 1


def show_text(text: str, indent: str = INDENT) -> None:
    """A whole text. The indent keeps any line of it from passing for a heading."""
    say("\n".join(indent + line if line else "" for line in harmless(text).rstrip("\n").split("\n")))


def show_message(message: Json) -> None:
    if folded := message.get("folded"):
        say(paint(f"({count(folded, 'tool message')} left out)", dim=True) + "\n")
    role = message["role"] + (" (subagent)" if message.get("subagent") else "")
    details = paint(f"{local(message['time'], seconds=True)}  {message['id']}", dim=True)
    say(f"{paint(role, ROLE_COLOURS.get(message['role'], 'yellow'), bold=True)}  {details}")
    show_text(message["text"])
    say()
