"""Runs each call's handler, and notes the call in the audit log.

What the log says follows from the declaration, the parameters and the result, so that no handler can forget it.
"""

import importlib
import pkgutil
import time
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tallboy import errors
from tallboy.errors import InvalidParams
from tallboy.methods.base import Method
from tallboy.methods.fixing import PastFix
from tallboy.methods.memories import FileChange, Reason
from tallboy.methods.privacy import AuditEntry
from tallboy.methods.review import Blamed
from tallboy.records import Item, Message, Step, Tunnel
from tallboy_daemon.api import handlers, rpc
from tallboy_daemon.api.call import HANDLERS, Call
from tallboy_daemon.privacy.audit_log import PendingEntry, shortened
from tallboy_daemon.runtime import times
from tallboy_daemon.services import Services
from tallboy_daemon.store.access.audit import NewEntry
from tallboy_daemon.store.tables import sources

MAX_IDS = 200

DASHBOARD = "dashboard"

_OUTCOMES: dict[type, str] = {
    errors.InvalidParams: "invalid parameters",
    errors.NotFound: "not found",
    errors.Forbidden: "forbidden",
    errors.StoreError: "the store failed",
    errors.Unavailable: "unavailable",
}

for _module in pkgutil.iter_modules(handlers.__path__):
    importlib.import_module(f"{handlers.__name__}.{_module.name}")


def _is_logged(params: Method[Any]) -> bool:
    if params.audited == "never" or getattr(params, "preview", False) or getattr(params, "dry_run", False):
        return False
    return params.audited == "always" or not (params.only_reads() and params.client == DASHBOARD)


def _caller_of(params: Any) -> Method[Any]:
    """Who made a call that was refused, as far as its parameters say."""
    common = Method.__struct_fields__ if isinstance(params, dict) else ()
    try:
        caller = msgspec.convert({name: params[name] for name in common if name in params}, Method[Any])
    except msgspec.ValidationError:
        return Method()
    return msgspec.structs.replace(caller, session_keys=None) if caller.user else caller


def _describe(
    method: str, call: Call, time: int, duration_ms: float, result: Any, error: BaseException | None
) -> PendingEntry:
    params = call.params
    named = [name for field in ("wing", "into") if (name := getattr(params, field, None)) not in (None, ".")]
    entry = NewEntry(
        time=time,
        method=method,
        client=params.client,
        user=call.user,
        wing=named[0] if named else None,
        session=getattr(params, "session", None),
        query=shortened(call.services.reader.chunker, getattr(params, "query", None)),
        ids=[] if error else list(dict.fromkeys([*_ids(params), *_ids(result)]))[:MAX_IDS],
        duration_ms=round(duration_ms, 2),
        # An error's own message may repeat a parameter, and so what someone said.
        error=_OUTCOMES.get(type(error), "failed") if error else None,
    )
    # A flush of everything must not write the caller's wing down again.
    home = None if getattr(params, "all", False) else call.home
    return PendingEntry(entry, home, named)


def _ids(value: Any) -> Iterator[str]:
    """The items and messages that parameters or a result name."""
    if isinstance(value, list):
        for each in value:
            yield from _ids(each)
    elif isinstance(value, Tunnel):
        yield from (value.a, value.b)
    elif isinstance(value, PastFix):
        yield from _ids([value.failed, value.between, value.passed])
    elif isinstance(value, Blamed):
        yield from (origin.request_id for origin in value.sessions if origin.request_id)
    elif isinstance(value, Struct) and not isinstance(value, AuditEntry):
        if isinstance(value, Item | Message | FileChange | Step):
            yield value.id
        if isinstance(value, Reason) and value.id:
            yield value.id
        yield from getattr(value, "ids", None) or ()
        for field in ("hits", "items", "before", "after", "created", "reasons", "fixes"):
            yield from _ids(getattr(value, field, None))


async def perform(
    services: Services,
    subscribe: Callable[[Call], None],
    is_connected: Callable[[], bool],
    name: str,
    params: Any,
) -> Any:
    log = services.audit
    try:
        call = Call(services, rpc.validated(name, params), subscribe, is_connected)
    except InvalidParams as error:
        refused = Call(services, _caller_of(params), subscribe, is_connected)
        log.add(_describe(name, refused, times.now(), 0, None, error), epoch=0)
        raise
    began, clock, epoch = times.now(), time.perf_counter(), log.epoch

    def note(result: Any, error: BaseException | None) -> None:
        if _is_logged(call.params):
            log.add(_describe(name, call, began, 1000 * (time.perf_counter() - clock), result, error), epoch)
            services.events.publish("activity", call.user, [])

    try:
        result = await HANDLERS[name](call, await _with_clean_source(call))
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
