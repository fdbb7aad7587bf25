"""Plain-text transcripts, which may grow or be edited.

A turn's key is its role and opening words, and a slot among the turns that open alike. So it survives growth,
edits elsewhere and the loss of the cursor. The cursor remembers which turn has which slot, by short hashes.
"""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallboy.errors import InvalidParams
from tallboy.textfiles import MAX_FILE_BYTES, decode, is_binary
from tallboy_daemon.sources.base import BATCH_BYTES, Batch, Conversation, Cursor, Message, Source, Unreadable
from tallboy_daemon.sources.content import without_data_urls
from tallboy_daemon.sources.streams import open_log, read_all
from tallboy_daemon.sources.text_keys import Lineage, bucket, digest, session_for
from tallboy_daemon.sources.text_turns import Turn, split_turns

OPENING_CHARACTERS = 48
"""A turn that is edited within this much of its first line is recorded as a new one."""

_SUFFIXES = (".txt", ".md", ".markdown", ".log", ".text")


class PlainText(Source):
    agent = "text"
    settle_seconds = 0  # People save files without a final newline, and a turn that grows is updated.
    named_by_path = True

    def matches(self, path: Path) -> bool:
        return path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")

    def recognises(self, path: Path, head: bytes) -> bool:
        opening = b"".join(head[:64].split())
        is_json = (
            opening.startswith((b'{"', b"[{", b'["', b"[[", b"{}", b"[]")) or ".json" in path.name.lower()
        )
        return not is_json and not is_binary(head)

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        saved = cursor if cursor and "slots" in cursor else {}
        text = _read(path)
        appended = bool(saved) and _checksum(text[: saved["length"]]) == saved["checksum"]
        if not finished:
            text = text[: max(text.rfind("\n") + 1, saved["length"] if appended else 0)]
        if appended and len(text) == saved["length"]:
            return
        session = saved.get("session") or session_for(path)
        turns = split_turns(text)
        openings, shortened = _openings(turns, saved, appended)
        numbers, slots = _assign_slots(turns, openings, saved.get("slots", {}))
        keys = [f"{session}:{digest(opening)}:{n}" for opening, n in zip(openings, numbers, strict=True)]
        messages = list(_messages(turns, keys, int(path.stat().st_mtime * 1000)))
        cursor = {"session": session, "length": len(text), "checksum": _checksum(text), "turns": len(turns)}
        cursor |= {"slots": slots, "shortened": shortened, "last_opening": len(openings[-1]) if turns else 0}
        # Only the last batch moves the cursor, so that a reading that is cut short is repeated.
        *earlier, last = _in_batches(messages[max(0, saved["turns"] - 1) :] if appended else messages)
        for part in earlier:
            yield Batch(cursor=saved, conversations=[Conversation(session=session, messages=part)])
        yield Batch(cursor=cursor, conversations=[Conversation(session=session, messages=last)])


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


def _messages(turns: list[Turn], keys: list[str], time: int) -> Iterator[Message]:
    lineage = Lineage()
    for turn, key in zip(turns, keys, strict=True):
        time = turn.time or time
        message = Message(key, turn.role, without_data_urls(turn.text), time, key_from_text=True)
        message.lineage = lineage.extend(f"{turn.time or ''}{turn.text}")
        yield message


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def _openings(turns: list[Turn], saved: Cursor, appended: bool) -> tuple[list[str], dict[str, int]]:
    """Each turn's opening, and the lengths of those that were first read when only half written."""
    openings = [turn.role + ":" + turn.text[:OPENING_CHARACTERS].partition("\n")[0] for turn in turns]
    shortened = dict(saved.get("shortened", {}))
    if appended and 0 < saved["turns"] <= len(turns):
        grown = openings[saved["turns"] - 1]
        if len(grown) > saved["last_opening"]:
            shortened[str(bucket(grown, 16))] = saved["last_opening"]
    return [opening[: shortened.get(str(bucket(opening, 16)))] for opening in openings], shortened


def _assign_slots(
    turns: list[Turn], openings: list[str], before: dict[str, list[int]]
) -> tuple[list[int], dict[str, list[int]]]:
    """Each turn's slot, and for each opening the hash in each slot: inverted where the turn is gone."""
    groups: dict[str, list[int]] = {name: [] for name in before}
    for index, opening in enumerate(openings):
        groups.setdefault(str(bucket(opening, 16)), []).append(index)
    numbers: dict[int, int] = {}
    slots = {}
    for name, members in groups.items():
        hashes = [bucket(turns[index].text, 16) for index in members]
        taken, slots[name] = _match(hashes, before.get(name, []))
        numbers.update(zip(members, taken, strict=True))
    return [numbers[index] for index in range(len(turns))], slots


def _match(hashes: list[int], before: list[int]) -> tuple[list[int], list[int]]:
    """An unchanged turn keeps its slot, a changed one takes a slot just left, and a new one gets its own."""
    after = [min(value, ~value) for value in before]
    waiting: dict[int, list[int]] = {}
    for slot in reversed(range(len(before))):
        waiting.setdefault(~after[slot], []).append(slot)
    kept = [waiting[value].pop() if waiting.get(value) else None for value in hashes]
    left = sorted((slot for slots in waiting.values() for slot in slots if before[slot] >= 0), reverse=True)
    taken = []
    for value, found in zip(hashes, kept, strict=True):
        slot = found if found is not None else left.pop() if left else len(after)
        after[slot : slot + 1] = [value]
        taken.append(slot)
    return taken, after


def _in_batches(messages: list[Message]) -> list[list[Message]]:
    batches: list[list[Message]] = [[]]
    size = 0
    for message in messages:
        if size >= BATCH_BYTES:
            batches.append([])
            size = 0
        batches[-1].append(message)
        size += len(message.text)
    return batches
