"""The built-in sample: an invented project's notes and conversations, and questions about them."""

import tomllib
from importlib import resources

import msgspec
from msgspec import Struct

from tallboy.client import Client
from tallboy.methods.recording import NewMessage
from tallboy.words import Role, Room

WING = "ferry"


class Entry(Struct, forbid_unknown_fields=True):
    """With a question it is a probe, and otherwise a distractor."""

    text: str
    role: Role = "user"
    question: str | None = None
    room: Room = "semantic"


class Sample(Struct, forbid_unknown_fields=True):
    memories: list[Entry]
    sessions: dict[str, list[Entry]]
    """By their dates."""
    chores: list[str]
    """Prompts that need no memory."""

    @property
    def drawers(self) -> list[Entry]:
        return [entry for session in self.sessions.values() for entry in session]


def read() -> Sample:
    text = resources.files(__package__).joinpath("sample.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), Sample)


def store(client: Client, sample: Sample) -> None:
    for memory in sample.memories:
        client.remember(text=memory.text, wing=WING)
    for day, entries in sample.sessions.items():
        messages = [NewMessage(role=entry.role, text=entry.text, time=day) for entry in entries]
        client.record(session=day, wing=WING, messages=messages)
