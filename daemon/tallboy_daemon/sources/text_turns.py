"""Splits a plain-text transcript into turns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tallboy.words import Role
from tallboy_daemon.sources.content import epoch_ms

_SPEAKERS: dict[Role, str] = {
    "user": "user|human|you|me|q",
    "assistant": "assistant|ai|a|bot|agent|claude|chatgpt|gpt|gemini|codex|copilot|vibecli",
    "brief": "system",
    "tool_result": "tool",
}
_ROLES = {name: role for role, names in _SPEAKERS.items() for name in names.split("|")}
_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_COLOUR = r"(?:\x1b\[[0-9;]*m)*"
"""As a transcript that was captured from a terminal has around its speakers."""
_MARKER = re.compile(
    rf"{_COLOUR}(?:\[?(?P<before>{_STAMP})\]? +)?(?P<open>#{{1,6}} +(?:\*\*)?|\*\*|\[)?"
    rf"(?P<name>{'|'.join(_ROLES)})(?: said)?(?: [(\[](?P<after>{_STAMP})[)\]])?"
    rf"{_COLOUR}(?P<close>:\*\*|\*\*:|\]:?|:|>|(?:\*\*)?[ \t]*$){_COLOUR}(?:[ \t\xa0]|$|(?<=:)(?=\w))",
    re.IGNORECASE,
)
_PROMPTS = ("> ", "❯ ", ">>> ")


class Turn(NamedTuple):
    role: Role
    text: str
    time: int | None


class _Start(NamedTuple):
    role: Role
    rest: str
    """What follows the marker on its line."""
    time: int | None = None


def split_turns(text: str) -> list[Turn]:
    """The turns, without their markers. Text that no marker precedes is the user's, a paragraph a turn."""
    lines = text.split("\n")
    starts = _named_starts(lines)
    if len({start.role for start in starts.values()}) < 2:
        prompts = _prompt_starts(lines)
        if prompts and min(prompts) < min(starts, default=len(lines)):
            starts = prompts
    bounds = [*starts, len(lines)]
    turns = [Turn("user", part, None) for part in re.split(r"\n[ \t]*\n", "\n".join(lines[: bounds[0]]))]
    for (number, start), end in zip(starts.items(), bounds[1:], strict=True):
        turns.append(Turn(start.role, "\n".join([start.rest, *lines[number + 1 : end]]), start.time))
    return [turn._replace(text=trimmed(turn.text)) for turn in turns if turn.text.strip()]


def trimmed(text: str) -> str:
    """Without the blank lines around it. The first and last line keep their own spaces."""
    start, end = len(text) - len(text.lstrip()), text.find("\n", len(text.rstrip()))
    return text[text.rfind("\n", 0, start) + 1 : end if end >= 0 else None]


def _named_starts(lines: list[str]) -> dict[int, _Start]:
    """Markers in the style of the first, so that a `user: postgres` in an answer is not one."""
    starts = {}
    style = None
    for number, line in _outside_code(lines):
        marker = _MARKER.match(line)
        if not marker or not (marker["open"] or marker["close"].strip()):
            continue
        name = marker["name"].lower()
        own_style = (marker["open"] or "")[:1], marker["name"].islower(), len(name) == 1
        style = style or own_style
        if own_style == style:
            time = epoch_ms(marker["before"] or marker["after"])
            starts[number] = _Start(_ROLES.get(name, "user"), line[marker.end() :], time)
    return starts


def _prompt_starts(lines: list[str]) -> dict[int, _Start]:
    """A shell-like transcript: the user's lines follow a prompt sign, and the rest is the answer."""
    starts = {}
    asking = False
    for number, line in _outside_code(lines):
        sign = next((sign for sign in _PROMPTS if line.startswith(sign)), None)
        if sign and not asking:
            starts[number] = _Start("user", line.removeprefix(sign))
        elif asking and not sign:
            starts[number] = _Start("assistant", line)
        asking = sign is not None
    return starts


def _outside_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    fenced = False
    for number, line in enumerate(lines):
        if not fenced:
            yield number, line
        opens_after_marker = not fenced and ": ```" in line
        if line.count("```") == 1 and (line.lstrip().startswith("```") or opens_after_marker):
            fenced = not fenced
