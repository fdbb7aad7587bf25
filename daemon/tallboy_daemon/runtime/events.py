"""Tells subscribers what happened. Notices carry ids, never text."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from tallboy.records import Event, EventType
from tallboy_daemon.runtime import times

MAX_IDS = 100
BACKLOG = 1000
"""A subscriber that falls further behind loses its oldest notices."""


class Notice(Struct, frozen=True):
    event: Event
    wings: tuple[int, ...]
    """Every wing that it reveals something of, so that private ones stay hidden."""


class Events:
    def __init__(self) -> None:
        self._queues: dict[asyncio.Queue[Notice], tuple[str, bool]] = {}

    def has_subscribers(self) -> bool:
        return bool(self._queues)

    def publish(
        self,
        type: EventType,
        user: str,
        ids: list[str],
        *,
        wing: str | None = None,
        wings: tuple[int, ...] = (),
        session: str | None = None,
        everyone: bool = False,
    ) -> None:
        time = times.to_datetime(times.now())
        event = Event(type=type, time=time, user=user, wing=wing, ids=ids[-MAX_IDS:], session=session)
        for queue, (subscriber, activity) in self._queues.items():
            if (everyone or subscriber == user) and (activity or type != "activity"):
                if queue.full():
                    queue.get_nowait()
                queue.put_nowait(Notice(event, wings))

    @contextmanager
    def subscription(self, user: str, activity: bool) -> Iterator[asyncio.Queue[Notice]]:
        queue = asyncio.Queue[Notice](BACKLOG)
        self._queues[queue] = user, activity
        try:
            yield queue
        finally:
            del self._queues[queue]
