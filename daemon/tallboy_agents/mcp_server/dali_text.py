"""Dali's result shapes."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from tallboy.records import Item


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def preview(memory: Item, characters: int = 200) -> str:
    return memory.summary or memory.text[:characters]


def entry(number: int, label: str, memory: Item) -> str:
    tags = f" | Tags: {', '.join(memory.tags)}" if memory.tags else ""
    return (
        f"[{number}] {label}{preview(memory)}\n    ID: {memory.id} | Created: {timestamp(memory.time)}{tags}"
    )


def record(memory: Item) -> dict[str, Any]:
    return {
        "id": memory.id,
        "type": memory.type,
        "content": memory.text,
        "summary": memory.summary,
        "session_id": memory.session,
        "project": memory.wing,
        "tags": memory.tags or [],
        "metadata": memory.metadata or {},
        "created_at": timestamp(memory.time),
        "archived": memory.archived,
    }


def indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
