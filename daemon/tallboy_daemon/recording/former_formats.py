"""A log that was recorded before its own format was known keeps the format that it was read in.

Each format has its own keys, so the new one would record it all again, and bring back what was forgotten.
"""

import asyncio
from pathlib import Path

from tallboy_daemon.recording import uids
from tallboy_daemon.sources.base import Message, Source, Unreadable
from tallboy_daemon.sources.registry import FIRST_FORMATS, detect
from tallboy_daemon.store.engine.database import Store


def is_later(source: Source) -> bool:
    return source.agent not in FIRST_FORMATS


async def as_before(store: Store, user: str, source: Source, path: str) -> Source:
    """An import leaves no cursor, and an erasure no path, so only its messages' uids tell."""
    if not is_later(source) or not (found := await asyncio.to_thread(_former_reading, Path(path))):
        return source
    former, messages = found
    return former if await store.read(lambda db: uids.any_met(db, user, former.agent, messages)) else source


def _former_reading(path: Path) -> tuple[Source, list[Message]] | None:
    try:
        if former := detect(path, FIRST_FORMATS):
            for batch in former.read(path, None, finished=True):
                if messages := [each for part in batch.conversations for each in part.messages]:
                    return former, messages
    except Unreadable:
        return None  # Then it was not recorded that way.
    return None
