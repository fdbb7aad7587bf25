"""The line to the daemon: its state, what has changed, and calls that no key ever waits for."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from textual.dom import DOMNode

from tallboy import AsyncClient, TallboyError, lifecycle
from tallboy.errors import UNKNOWN_METHOD, Forbidden, Unavailable
from tallboy.methods.peers import Peer
from tallboy.methods.recording import DaemonStatus
from tallboy.records import Event
from tallboy.wire import MAX_LIMIT

THROTTLE_SECONDS = 1.0
RETRY_SECONDS = 1.0
PEERS_SECONDS = 3.0
MAX_RECORDED = 8
P = ParamSpec("P")
Node = TypeVar("Node", bound=DOMNode)


@dataclass
class Changes:
    """What happened since a view last looked. With no `types`, only the daemon's status may differ."""

    types: set[str] = field(default_factory=set)
    recorded: list[str] = field(default_factory=list)
    """The ids of a few of the items last recorded."""

    def add(self, other: "Changes") -> None:
        self.types |= other.types
        self.recorded = (self.recorded + other.recorded)[-MAX_RECORDED:]

    @property
    def removals(self) -> bool:
        """Something on the screen may be gone or different."""
        return bool(self.types & {"changed", "erased"})

    @property
    def stored(self) -> bool:
        return self.removals or "recorded" in self.types


class Link:
    def __init__(self, user: str | None, on_change: Callable[[Changes], None]) -> None:
        self.client = AsyncClient(user=user, client="dashboard")
        self.status: DaemonStatus | None = None
        self.peers: list[Peer] = []
        self.trouble: str | None = None
        """Why the daemon is out of reach."""
        self.upgrade: int | None = None
        """The percentage that is done, while the daemon upgrades its store."""
        self._on_change = on_change
        self._changes = Changes()
        self._wake = asyncio.Event()

    @property
    def owner(self) -> str | None:
        return self.status.owner if self.status else None

    @property
    def user(self) -> str | None:
        return self.client.user or self.owner

    @property
    def agents(self) -> list[str]:
        return (
            sorted({source.agent for source in self.status.sources if source.messages}) if self.status else []
        )

    @property
    def files_waiting(self) -> int:
        return sum(source.pending for source in self.status.sources) if self.status else 0

    @property
    def backfilling(self) -> bool:
        return any(source.state == "backfilling" for source in self.status.sources) if self.status else False

    def changed(self, *types: str) -> None:
        """Show a change that the dashboard made itself, without waiting for its event."""
        self._on_change(Changes(set(types)))
        self.check_status()

    def check_status(self) -> None:
        self._wake.set()

    async def run(self) -> None:
        """Stay connected until cancelled."""
        while True:
            try:
                await self._await_upgrade()
                events = await self.client.subscribe(activity=True)
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._listen(events))
                    tasks.create_task(self._report())
            except* TallboyError as errors:
                if self.trouble is None:
                    self.trouble = str(errors.exceptions[0])
                    self._on_change(Changes())
            await asyncio.sleep(RETRY_SECONDS)

    async def _await_upgrade(self) -> None:
        while (percent := await asyncio.to_thread(lifecycle.upgrade)) is not None or self.upgrade is not None:
            self.upgrade = percent
            self._on_change(Changes())
            await asyncio.sleep(RETRY_SECONDS / 4)

    async def _listen(self, events: AsyncIterator[Event]) -> None:
        async for event in events:
            self._changes.add(Changes({event.type}, event.ids[-2:] if event.type == "recorded" else []))
            self._wake.set()

    async def _report(self) -> None:
        self._changes = Changes({"changed"})  # Anything may have happened while nobody listened.
        while True:
            self._wake.clear()
            changes, self._changes = self._changes, Changes()
            self.peers = await self._peers()
            self.status, self.trouble = await self.client.status(), None
            self._on_change(changes)
            await asyncio.sleep(THROTTLE_SECONDS)
            # Loading a model, and a first scan that finds nothing, send no event when they end.
            working = self.backfilling or self.status.embedder.state in ("loading", "downloading")
            idle = PEERS_SECONDS if self.peers else None  # Nor does an exchange that only sends, or fails.
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), THROTTLE_SECONDS if working else idle)

    async def _peers(self) -> list[Peer]:
        """There are none for another user than the owner, or in an older daemon that still runs."""
        try:
            return (await self.client.peers(limit=MAX_LIMIT)).items
        except TallboyError as error:
            if error.code not in (Forbidden.code, UNKNOWN_METHOD):
                raise
            return []


def reads(method: Callable[Concatenate[Node, P], Awaitable[None]]) -> Callable[Concatenate[Node, P], None]:
    """A newer call cancels the one before. A missing daemon is the banner's to report."""

    @wraps(method)
    def start(node: Node, /, *args: P.args, **kwargs: P.kwargs) -> None:
        work: Any = partial(_reporting, node, partial(method, node, *args, **kwargs), quiet=Unavailable)
        node.run_worker(work, group=method.__name__, exclusive=True)

    return start


def writes(method: Callable[Concatenate[Node, P], Awaitable[None]]) -> Callable[Concatenate[Node, P], None]:
    """Runs to its end whatever the user does next, and every failure is reported."""

    @wraps(method)
    def start(node: Node, /, *args: P.args, **kwargs: P.kwargs) -> None:
        work: Any = partial(_reporting, node.app, partial(method, node, *args, **kwargs))
        node.app.run_worker(work)

    return start


async def _reporting(node: DOMNode, call: Callable[[], Awaitable[None]], quiet: Any = ()) -> None:
    try:
        await call()
    except TallboyError as error:
        if not isinstance(error, quiet):
            node.app.notify(str(error), severity="error")
