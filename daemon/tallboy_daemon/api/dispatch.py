"""Runs each call's handler, and notes the call in the audit log."""

import importlib
import pkgutil
import time
from collections.abc import Callable
from typing import Any

import msgspec

from tallboy.errors import InvalidParams
from tallboy_daemon.api import auditing, handlers, rpc
from tallboy_daemon.api.call import HANDLERS, Call
from tallboy_daemon.runtime import times
from tallboy_daemon.services import Services
from tallboy_daemon.store.tables import sources


class Dispatcher:
    def __init__(self, services: Services) -> None:
        self._services = services
        for module in pkgutil.iter_modules(handlers.__path__):
            importlib.import_module(f"{handlers.__name__}.{module.name}")

    async def perform(
        self, name: str, params: Any, subscribe: Callable[[Call], None], is_heard: Callable[[], bool]
    ) -> Any:
        try:
            call = Call(self._services, rpc.validated(name, params), subscribe, is_heard)
        except InvalidParams as error:
            refused = Call(self._services, auditing.caller_of(params), subscribe, is_heard)
            self._services.audit.add(auditing.describe(name, refused, times.now(), 0, None, error), epoch=0)
            raise
        return await self._run(name, call)

    async def _run(self, name: str, call: Call) -> Any:
        handler, log = HANDLERS[name], self._services.audit
        if not auditing.is_logged(call.params):
            return await handler(call, await _with_clean_source(call))
        began, clock, epoch = times.now(), time.perf_counter(), log.epoch

        def note(result: Any, error: BaseException | None) -> None:
            log.add(
                auditing.describe(name, call, began, 1000 * (time.perf_counter() - clock), result, error),
                epoch,
            )
            self._services.events.publish("activity", call.user, [])

        try:
            result = await handler(call, await _with_clean_source(call))
        except BaseException as error:
            note(None, error)
            raise
        note(result, None)
        return result


async def _with_clean_source(call: Call) -> Any:
    """Whether it is written, searched or forgotten, a source goes by its redacted name, unless it is stored whole."""
    given: str = getattr(call.params, "source", None) or ""
    clean = given and call.services.reader.chunker.clean_source(given)
    if clean == given or await call.read(lambda db, visibility: sources.exists(db, visibility.user, given)):
        return call.params
    return msgspec.structs.replace(call.params, source=clean)
