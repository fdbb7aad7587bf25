"""What the audit log says of a call. It follows from parameters and result, so that no handler can forget it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from tallboy import errors
from tallboy.methods.base import Method
from tallboy.methods.memories import FileChange, Identity
from tallboy.methods.privacy import AuditEntry
from tallboy.records import Item, Message, Tunnel
from tallboy_daemon.api.call import Call
from tallboy_daemon.privacy.audit_log import PendingEntry, shortened
from tallboy_daemon.store.access.audit import NewEntry

MAX_IDS = 200

DASHBOARD = "dashboard"
NEVER = {"status", "subscribe"}
READS = {
    "search",
    "context",
    "get",
    "list",
    "sessions",
    "transcript",
    "stats",
    "wings",
    "tunnels",
    "file_changes",
    "audit",
    "users",
    "sync",
}

_OUTCOMES: dict[type, str] = {
    errors.InvalidParams: "invalid parameters",
    errors.NotFound: "not found",
    errors.Forbidden: "forbidden",
    errors.StoreError: "the store failed",
    errors.Unavailable: "unavailable",
}


def is_logged(params: Method[Any]) -> bool:
    method = params.method_name
    if method in NEVER or getattr(params, "preview", False) or getattr(params, "dry_run", False):
        return False
    reads = method in READS or (isinstance(params, Identity) and params.text is None)
    return not (reads and params.client == DASHBOARD)


def caller_of(params: Any) -> Method[Any]:
    """Who made a call that was refused, as far as its parameters say."""
    common = Method.__struct_fields__ if isinstance(params, dict) else ()
    try:
        caller = msgspec.convert({name: params[name] for name in common if name in params}, Method[Any])
    except msgspec.ValidationError:
        return Method()
    return msgspec.structs.replace(caller, session_keys=None) if caller.user else caller


def describe(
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
    elif isinstance(value, Struct) and not isinstance(value, AuditEntry):
        if isinstance(value, Item | Message | FileChange):
            yield value.id
        yield from getattr(value, "ids", None) or ()
        for field in ("hits", "items", "before", "after", "created"):
            yield from _ids(getattr(value, field, None))
