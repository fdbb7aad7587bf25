"""One call of a method: who makes it, and their way into the store."""

import os
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, TypeVar, TypeVarTuple

from tallboy.errors import Forbidden, InvalidParams, NotFound
from tallboy.methods.base import Method
from tallboy.records import EventType, Item
from tallboy_daemon.recording.openclaw_users import user_for
from tallboy_daemon.runtime import projects
from tallboy_daemon.runtime.progress import Meter
from tallboy_daemon.services import Services
from tallboy_daemon.store.access import visibility
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import teammates, wings

T = TypeVar("T")
Args = TypeVarTuple("Args")
M = TypeVar("M", bound=Method[Any])

Handler = Callable[["Call", M], Awaitable[Any]]
HANDLERS: dict[str, Handler[Any]] = {}

WITH_TEAMMATES = frozenset(
    "search get list context steps fix how blame archive restore forget remember update".split()  # noqa: SIM905
)
"""The methods that see the copies of teammates' items. All others know only the caller's own."""


def handles(declared: type[M]) -> Callable[[Handler[M]], Handler[M]]:
    def register(handler: Handler[M]) -> Handler[M]:
        HANDLERS[declared.method_name] = handler
        return handler

    return register


class Call:
    def __init__(
        self,
        services: Services,
        params: Method[Any],
        subscribe: Callable[["Call"], None],
        is_connected: Callable[[], bool],
    ) -> None:
        """`subscribe` has the caller's connection carry events, and `is_connected` says if it is still open."""
        self.services, self.params, self.subscribe, self.is_connected = (
            services,
            params,
            subscribe,
            is_connected,
        )
        self.settings = services.settings
        if params.user and params.session_keys:
            raise InvalidParams("give `user` or `session_keys`, not both")
        self.user = params.user or user_for(params.session_keys or (), self.settings)
        if self.user.startswith(teammates.PREFIX):
            raise InvalidParams(
                f"`user`: names that begin with {teammates.PREFIX!a} are kept for the hub's copies"
            )

    @property
    def by_owner(self) -> bool:
        return self.user == self.settings.user

    def require_owner(self, doing: str) -> None:
        if not self.by_owner:
            raise Forbidden(f"only the owner may {doing}")

    @cached_property
    def project(self) -> projects.Project | None:
        return projects.locate(self.params.cwd) if self.params.cwd else None

    @property
    def home(self) -> str | projects.Project | None:
        """Where the calling agent works."""
        return self.project if self.params.session_keys is None else "openclaw"

    def path(self, given: str) -> str:
        """A file that the caller names, made absolute."""
        path = os.path.join(self.params.cwd or "", os.path.expanduser(given.replace("\0", "\ufffd")))
        if not os.path.isabs(path):
            raise InvalidParams(f"`path`: {given} is relative; give an absolute path, or `cwd`")
        return os.path.normpath(path)

    def visibility(self, db: Db) -> Visibility:
        session = getattr(self.params, "session", None)
        wing = self.home if isinstance(self.home, str) else None
        own = visibility.resolve(db, self.user, self.settings.user, self.project, session, wing)
        return own.with_teammates(db) if self.params.method_name in WITH_TEAMMATES else own

    async def read(self, work: Callable[[Db, Visibility, *Args], T], *args: *Args) -> T:
        return await self.services.store.read(lambda db: work(db, self.visibility(db), *args))

    async def write(self, work: Callable[[Db, Visibility, *Args], T], *args: *Args) -> T:
        return await self.services.store.write(lambda db: work(db, self.visibility(db), *args))

    async def read_visibility(self) -> Visibility:
        return await self.read(lambda _, visibility: visibility)

    def meter(self) -> AbstractContextManager[Meter]:
        """Shows the call's progress in `status`."""
        return self.services.progress.meter(self.params.method_name, self.user)

    async def announce(self, type: EventType, items: Collection[Item]) -> None:
        """Tell subscribers, wing by wing. A session's own notes are not named."""
        groups: dict[tuple[str | None, bool], list[str]] = {}
        for item in items:
            ids = groups.setdefault((item.wing, item.scope == "global"), [])
            if item.scope != "session":
                ids.append(item.id)
        if not groups or not self.services.events.has_subscribers():
            return
        named = await self.read(
            lambda db, visibility: {wing: visibility.wings_named(db, wing) for wing, _ in groups if wing}
        )
        for (wing, shared), ids in groups.items():
            everyone = shared and type != "served"
            self.services.events.publish(
                type, self.user, ids, wing=wing, wings=named.get(wing or "", ()), everyone=everyone
            )


def wing_to_write(db: Db, visibility: Visibility, name: str | None, default: str | None) -> int | None:
    """The wing that a write goes to, created if need be."""
    if not (place := visibility.place(name) or default):
        return None
    wing = wings.ensure(db, visibility.user, place)
    if wing in visibility.hidden:
        raise NotFound(f"no wing is named {name or default!r}")
    return wing
