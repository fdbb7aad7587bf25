"""Turns text into drawers: clean, cut, classify and hash. None of it needs the store."""

import zlib
from collections.abc import Sequence
from typing import Any

from tallboy.framing import cut_blocks
from tallboy.settings import Chunking, Settings
from tallboy.words import Role, Room
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.tables import texts
from tallboy_daemon.store.tables.items import Chunk
from tallboy_daemon.store.tables.messages import ChunkedText
from tallboy_daemon.text import rooms, words
from tallboy_daemon.text.redaction import Redactor
from tallboy_daemon.text.surrogates import storable

MAX_KEY = 100
"""How much of a JSON key is read as a name, since it is read again for each value under it."""
FEWEST_DIGITS = 4
"""A shorter number is a count or a switch, whatever its name."""


def cut(text: str, chunking: Chunking) -> list[tuple[int, str]]:
    """Overlapping windows, each with its start. Even an empty text has one."""
    starts = range(0, max(len(text) - chunking.overlap, 1), chunking.size - chunking.overlap)
    return [(start, text[start : start + chunking.size]) for start in starts]


def rooms_of(windows: list[tuple[int, str]], role: Role | None) -> list[Room]:
    return rooms.classify_drawers([part for _, part in windows], role)


class Chunker:
    def __init__(self, settings: Settings) -> None:
        self._chunking = settings.chunking
        self._redactor = Redactor(settings.redaction)

    def clean(self, text: str) -> str:
        """The text as it may be stored. Everything that enters the store passes through here."""
        return self._redactor.redact(storable(text))

    def clean_message(self, text: str) -> str:
        """Also without what Tallboy itself told the agent."""
        return self.clean(cut_blocks(text))

    def clean_source(self, source: str) -> str:
        """A source's name as it may be stored. Addresses that differ only in a token stay different sources."""
        if source.startswith("/"):  # A file is found again by its path.
            return source
        cleaned = self.clean(source)
        if cleaned.count("[redacted:") - cleaned.count("[redacted:password]") > source.count("[redacted:"):
            # Never for a password alone, which a checksum would help to guess.
            return f"{cleaned}#{zlib.crc32(storable(source).encode()):08x}"
        return cleaned

    def clean_json(self, value: Any, key: str = "") -> Any:
        """Every string and number in a JSON value, each judged beside its key: `{"password": ...}` is an assignment."""
        if isinstance(value, dict):
            label = str(value.get("name") or value.get("key") or "value")[:MAX_KEY]
            return {
                self.clean(name): self.clean_json(inner, label if name == "value" else name[-MAX_KEY:])
                for name, inner in value.items()
            }
        if isinstance(value, list):
            return [self.clean_json(inner, key) for inner in value]
        if isinstance(value, int | float) and not isinstance(value, bool):
            cleaned = self.clean_json(str(value), key)
            return value if cleaned == str(value) or len(str(value)) < FEWEST_DIGITS else cleaned
        if not isinstance(value, str):
            return value
        opening = f'"{key}": "'
        assigned = self.clean(f'{opening}{value}"')
        intact = assigned.startswith(opening) and assigned.endswith('"')
        return self.clean(assigned[len(opening) : -1] if intact else value)

    def body(self, text: str, role: Role | None) -> ChunkedText:
        return self.bodies([(text, role)])[0]

    def bodies(
        self, messages: Sequence[tuple[str, Role | None]], room: Room | None = None
    ) -> list[ChunkedText]:
        """Cut cleaned texts; many at once, since that is faster."""
        windows = [cut(text, self._chunking) for text, _ in messages]
        indexed = iter(words.all_indexed([part for parts in windows for _, part in parts]))
        return [
            ChunkedText(
                keys.digest(text),
                len(text),
                [
                    Chunk(part, texts.fnv1a(part), next(indexed), room or found, start)
                    for (start, part), found in zip(parts, rooms_of(parts, role), strict=True)
                ],
            )
            for (text, role), parts in zip(messages, windows, strict=True)
        ]


def whole(text: str, room: Room) -> Chunk:
    """A memory's cleaned text, which is never cut."""
    return Chunk(text, texts.fnv1a(text), "", room)
