"""The server's way to the daemon. Who is asking, and from where, is fixed here when it starts."""

import asyncio
import os
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import msgspec

from tallboy import AsyncClient, lifecycle
from tallboy.errors import NotFound
from tallboy.methods.base import FilteredPage, Method, Paged
from tallboy.methods.organising import Wings
from tallboy.records import Page
from tallboy.wire import MAX_LIMIT

CLIENT = "mcp"
TIMEOUT_SECONDS = 120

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

    async def start_daemon(self) -> None:
        await asyncio.to_thread(lambda: lifecycle.connect().close())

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
