"""Plain-text transcripts, which may grow or be edited."""

import zlib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy.errors import InvalidParams
from tallboy.textfiles import MAX_FILE_BYTES, decode, is_binary
from tallboy_daemon.sources.base import BATCH_BYTES, Batch, Conversation, Cursor, Message, Source, Unreadable
from tallboy_daemon.sources.content import without_data_urls
from tallboy_daemon.sources.streams import open_log, read_all
from tallboy_daemon.sources.text_keys import Lineage, LooseMessage, digest, opening, session_for
from tallboy_daemon.sources.text_turns import Turn, split_turns

_SUFFIXES = (".txt", ".md", ".markdown", ".log", ".text")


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
