"""The server's way to the daemon. Who is asking, and from where, is fixed here when it starts."""

import asyncio
import os
import threading
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import msgspec

from tallboy import AsyncClient, wire
from tallboy.errors import NotFound, Unavailable
from tallboy.methods.base import FilteredPage, Method, Paged
from tallboy.methods.organising import Wings
from tallboy.records import Page
from tallboy.wire import MAX_LIMIT
from tallboy_agents import daemon_start

CLIENT = "mcp"
TIMEOUT_SECONDS = 120
START_SECONDS = 25
"""An upgrade may take minutes, and some hosts give a tool only one."""

R = TypeVar("R")


@dataclass(frozen=True)
class Link:
    user: str | None
    cwd: str
    project: str | None
    """The wing that takes the place of the one `cwd` is in."""
    tool: str | None = None

    @classmethod
    def from_environment(cls, user: str | None) -> Self:
        cwd = os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd()
        return cls(user, cwd, os.environ.get("DALI_PROJECT") or None)

    async def start_daemon(self, *, patient: bool = False) -> None:
        reason, given_up = "Tallboy is still starting", threading.Event()

        def waiting(line: str) -> None:
            nonlocal reason
            reason = line
            if given_up.is_set():  # Or the thread would keep the server from ending.
                raise Unavailable(line)

        def start() -> None:
            if connection := wire.if_current():
                connection.close()
            else:
                daemon_start.start(waiting)

        try:
            await asyncio.wait_for(asyncio.to_thread(start), None if patient else START_SECONDS)
        except TimeoutError:
            raise Unavailable(f"{reason}. Go on without it, and try again later.") from None
        finally:
            given_up.set()

    async def call(self, call: Method[R]) -> R:
        """A tool's main call. The audit log has it under the client name `mcp:TOOL`."""
        client = f"{CLIENT}:{self.tool}" if self.tool else CLIENT
        daemon = AsyncClient(user=self.user, cwd=self.cwd, client=client, timeout=TIMEOUT_SECONDS)
        return await daemon.call(call)

    @property
    def aside(self) -> Self:
        """For any other call that a tool needs, so that one use of a tool is one entry under its name."""
        return replace(self, tool=None)

    async def collect(self, call: FilteredPage[Page[R]] | Paged[Page[R]], limit: int = -1) -> list[R]:
        """The first `limit` items of a paged method, or all of them if it is negative."""
        items: list[R] = []
        link = self
        while limit < 0 or len(items) < limit:
            size = MAX_LIMIT if limit < 0 else min(MAX_LIMIT, limit - len(items))
            page = await link.call(msgspec.structs.replace(call, limit=size))
            items += page.items
            if page.cursor is None:
                break
            call, link = msgspec.structs.replace(call, cursor=page.cursor), self.aside
        return items

    async def own_wing(self) -> str | None:
        """The present name of the default project's wing, if it has one yet."""
        try:
            wings = await self.aside.call(Wings(wing=self.project or "."))
        except NotFound:
            return None
        return wings.items[0].name if wings.items else None
