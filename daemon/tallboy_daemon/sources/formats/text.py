"""Plain-text transcripts, which may grow or be edited."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby, takewhile
from pathlib import Path
from typing import NamedTuple

from tallboy.errors import InvalidParams
from tallboy.textfiles import MAX_FILE_BYTES, decode, is_binary
from tallboy.words import Role
from tallboy_daemon.sources.base import BATCH_BYTES, Batch, Conversation, Cursor, Message, Source, Unreadable
from tallboy_daemon.sources.toolkit.content import epoch_ms, trimmed, without_data_urls
from tallboy_daemon.sources.toolkit.streams import open_log, read_all
from tallboy_daemon.sources.toolkit.text_keys import Lineage, LooseMessage, digest, opening, session_for

_SPEAKERS: dict[Role, str] = {
    "user": "user|human|you|me|q",
    "assistant": "assistant|ai|a|bot|agent|claude|chatgpt|gpt|gemini|codex|copilot|vibecli",
    "brief": "system",
    "tool_result": "tool",
}
_ROLES = {name: role for role, names in _SPEAKERS.items() for name in names.split("|")}
_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?"
_OTHER_STAMP = r"\[(?:[\d/.-]{6,11},? )?\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?\] +"
"""It may have no date, or the day before the month, so it dates nothing and stays in the text."""
_COLOUR = r"(?:\x1b\[[0-9;]*m)*"
"""As a transcript that was captured from a terminal has around its speakers."""
_MARKER = re.compile(
    rf"{_COLOUR}(?:\[?(?P<before>{_STAMP})\]? +|(?P<kept>{_OTHER_STAMP}))?"
    rf"(?P<open>#{{1,6}} +(?:\*\*)?|\*\*|\[)?"
    rf"(?P<name>{'|'.join(_ROLES)})(?: said)?(?: [(\[](?P<after>{_STAMP})[)\]])?"
    rf"{_COLOUR}(?P<close>:\*\*|\*\*:|\]:?|:|>|(?:\*\*)?[ \t]*$){_COLOUR}(?:[ \t]|$|(?<=:)(?=\w))",
    re.IGNORECASE,
)
_FIELD = re.compile(r"\w[\w -]{0,24}: .{1,80}")
_FENCE = re.compile(r"(?:^\s*|(?P<lead>: ))(?P<ticks>`{3,})(?P<language>.*)")
MOST_FENCES = 201
"""How far ahead fences are counted. It is odd, so that in doubt a fence closes its block."""
_SUFFIXES = (".txt", ".md", ".markdown", ".log", ".text")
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


def _named_starts(lines: list[str]) -> dict[int, _Start]:
    """Markers of one style, so that a `user: postgres` in an answer is not one."""
    styles: dict[tuple[str, bool, bool, bool], dict[int, re.Match[str]]] = {}
    for number, line in _outside_code(lines):
        if marker := _marker(line):
            name = marker["name"]
            style = (marker["open"] or "")[:1], name.islower(), len(name) == 1, bool(marker["kept"])
            styles.setdefault(style, {})[number] = marker
    first, *others = [*styles.values()] or [{}]
    later = next((markers for markers in others if _is_dialogue(markers)), None)
    chosen = later if later and _is_header(lines, first, min(later)) else first
    fields = _fields(lines, chosen)
    return {
        number: _Start(
            _role(marker),
            (marker["kept"] or "") + lines[number][marker.end() :],
            epoch_ms(marker["before"] or marker["after"]),
        )
        for number, marker in chosen.items()
        if number not in fields
    }


def _marker(line: str) -> re.Match[str] | None:
    marker = _MARKER.match(_with_soft_spaces(line))
    return marker if marker and (marker["open"] or marker["close"].strip()) else None


def _with_soft_spaces(line: str) -> str:
    """Text that is copied from a web page has no-break ones."""
    return line.replace("\xa0", " ").replace("\u202f", " ")


def _role(marker: re.Match[str]) -> Role:
    return _ROLES.get(marker["name"].lower(), "user")


def _is_dialogue(markers: dict[int, re.Match[str]]) -> bool:
    return {"user", "assistant"} <= set(map(_role, markers.values()))


def _is_header(lines: list[str], markers: dict[int, re.Match[str]], dialogue: int) -> bool:
    """Whether these markers are only settings above the dialogue that begins on that line."""
    if max(markers) > dialogue:
        return not _is_dialogue(markers) and _role(markers[min(markers)]) != "user"
    if lines[0].strip() == "---" and "---" in map(str.strip, lines[max(markers) : dialogue]):  # Front matter.
        return all(map(_is_setting, (lines[number] for number in markers)))
    if any(marker["name"].lower() == "assistant" for marker in markers.values()) and _is_dialogue(markers):
        return False
    return all(_is_setting(line) or not line.strip(" -+=") for line in lines[min(markers) : dialogue])


def _is_setting(line: str) -> bool:
    return bool(_FIELD.fullmatch(line)) and not line.rstrip().endswith((":", "?"))


def _fields(lines: list[str], markers: dict[int, re.Match[str]]) -> set[int]:
    """The markers that are entries of a list such as a bug report's, where `System:` is no speaker."""
    if not markers:
        return set()
    names = Counter((_role(marker), marker["name"].lower()) for marker in reversed(markers.values()))
    speakers = {
        role: name for (role, name), _ in reversed(names.most_common()) if role in ("user", "assistant")
    }
    main = {number for number, marker in markers.items() if marker["name"].lower() in speakers.values()}
    answers = [number for number in main if number and _role(markers[number]) == "assistant"]
    spaced = bool(answers) and not any(lines[number - 1].strip() for number in answers)

    listed: set[int] = set()
    for is_list, group in groupby(range(len(lines)), lambda number: _is_setting(lines[number])):
        block = list(group) if is_list else []
        if any(number not in markers for number in block):
            listed.update(block)

    def is_field(number: int) -> bool:
        crowded = spaced and number > min(markers) and bool(lines[number - 1].strip())
        if number in main:
            return crowded and number in listed and number > min(answers)
        if markers[number]["open"] or markers[number]["before"] or not _is_setting(lines[number]):
            return False
        after_question = _role(markers[previous[number]]) == "user" if number in previous else True
        return after_question and (number in listed or crowded)

    previous, last = {}, None
    for number in markers:
        if last is not None:
            previous[number] = last
        last = number if number in main else last
    return set(filter(is_field, markers))


def _prompt_starts(lines: list[str]) -> dict[int, _Start]:
    """A shell-like transcript: the user's lines follow a prompt sign, and the rest is the answer."""
    starts = {}
    asking = False
    for number, line in _outside_code(lines):
        sign = next((sign for sign in _PROMPTS if _with_soft_spaces(line[:4]).startswith(sign)), None)
        if sign and not asking:
            starts[number] = _Start("user", line[len(sign) :])
        elif asking and not sign:
            starts[number] = _Start("assistant", line)
        asking = sign is not None
    return starts


def _outside_code(lines: list[str]) -> Iterator[tuple[int, str]]:
    inside = {number for start, end in _code_blocks(lines) for number in range(start + 1, end + 1)}
    return ((number, line) for number, line in enumerate(lines) if number not in inside)


def _code_blocks(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The first and last line of each. One in which an answer breaks off must not swallow later turns."""
    fences = [
        (number, fence)
        for number, line in enumerate(lines)
        if line.count("```") == 1 and (fence := _FENCE.search(line))
    ]
    opened = None
    for index, (number, fence) in enumerate(fences):
        if opened is None:
            opened = number, fence
        elif len(fence["ticks"]) < len(opened[1]["ticks"]) or fence["lead"]:
            opened = (number, fence) if _marker(lines[number]) else opened
        else:
            # With a language it opens a block. A bare one does if the fences from here on pair up only so.
            opens = fence["language"].strip() or _pair_up(fences, index)
            if opens and any(map(_marker, lines[opened[0] + 1 : number])):
                opened = number, fence
            else:
                yield opened[0], number
                opened = None


def _pair_up(fences: list[tuple[int, re.Match[str]]], start: int) -> bool:
    """Whether there is an even number of bare fences from `start` to the next one that must open a block."""
    ahead = fences[start : start + MOST_FENCES]
    bare = takewhile(lambda each: not (each[1]["language"].strip() or each[1]["lead"]), ahead)
    return len(list(bare)) % 2 == 0


class PlainText(Source):
    agent = "text"
    settle_seconds = 0  # People save files without a final newline, and a turn that grows is updated.
    named_by_path = True

    def matches(self, path: Path) -> bool:
        return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")

    def recognises(self, path: Path, head: bytes) -> bool:
        start = b"".join(head[:64].split())
        is_json = start.startswith((b'{"', b"[{", b'["', b"[[", b"{}", b"[]")) or ".json" in path.name.lower()
        return not is_json and not is_binary(head)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        saved = cursor or {}
        text = _read(path)
        appended = "length" in saved and _checksum(text[: saved["length"]]) == saved["checksum"]
        if not finished:
            text = text[: max(text.rfind("\n") + 1, saved["length"] if appended else 0)]
        if appended and len(text) == saved["length"] and "earlier" in saved:
            return
        session = saved.get("session") or session_for(path)
        turns = split_turns(text)
        messages = list(_messages(turns, session, int(path.stat().st_mtime * 1000)))
        if appended and "earlier" not in saved:
            _mark_read(messages, split_turns(text[: saved["length"]]))
        # The last turn is given again, as it may have grown. What was added can also divide earlier ones anew.
        known = max(0, saved.get("turns", 0) - 1)
        resumed = appended and known < len(turns) and saved.get("earlier") == _outline(turns[:known])
        cursor = {"session": session, "length": len(text), "checksum": _checksum(text), "turns": len(turns)}
        cursor["earlier"] = _outline(turns[:-1])
        parts = _in_batches(messages[known:] if resumed else messages)
        for part in parts:
            # Only the last batch moves the cursor, so that a reading that is cut short is repeated.
            yield Batch(
                cursor=cursor if part is parts[-1] else {"session": session},
                conversations=[Conversation(session=session, messages=part)],
                restarted=part is parts[0] and not resumed,
            )


class VibeCliText(PlainText):
    """No layout is defined for this folder, so whatever text lies in it is a transcript."""

    agent = "vibecli"

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [home / ".vibecli" / "sessions"]

    def matches(self, path: Path) -> bool:
        return super().matches(path) or (path.suffix in ("", ".json", ".jsonl") and path.name[0] != ".")

    def recognises(self, path: Path, head: bytes) -> bool:
        return path.parts[-3:-1] == (".vibecli", "sessions") and not is_binary(head)


def _read(path: Path) -> str:
    with open_log(path) as file:
        data = read_all(file, MAX_FILE_BYTES)
    try:
        return decode(data, path.name)
    except InvalidParams as error:
        raise Unreadable(str(error)) from error


def _messages(turns: list[Turn], session: str, time: int) -> Iterator[LooseMessage]:
    lineage, alike = Lineage(), Counter[str]()
    for number, turn in enumerate(turns):
        time, name = turn.time or time, digest(opening(turn.role, turn.text))
        yield LooseMessage(
            f"{session}:{name}:{alike[name]}",
            turn.role,
            without_data_urls(turn.text),
            time,
            key_from_text=True,
            lineage=lineage.extend(f"{turn.time or ''}{turn.text}"),
            label=str(number),
            replaces=True,
            stamp=str(turn.time or ""),
            dated=turn.time is not None,
        )
        alike[name] += 1


def _mark_read(messages: list[LooseMessage], read: list[Turn]) -> None:
    """`read` is what the log held when format 1 last read it. Its last turn may have grown since."""
    for message, turn in zip(messages, read, strict=False):
        message.read_before = message.text == without_data_urls(turn.text)


def _outline(turns: list[Turn]) -> int:
    return _checksum(" ".join(f"{turn.role}{len(turn.text)}" for turn in turns))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _in_batches(messages: list[LooseMessage]) -> list[list[Message]]:
    batches: list[list[Message]] = [[]]
    size = 0
    for message in messages:
        if size >= BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(message)
        size += len(message.text)
    return batches
