"""JSON-RPC 2.0, without I/O: a line in, a line out."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import msgspec

from tallboy import __version__, errors
from tallboy.errors import InvalidParams, TallboyError
from tallboy.methods import METHODS
from tallboy.methods.base import Method
from tallboy.validation import explain
from tallboy_daemon.runtime import failures
from tallboy_daemon.text import surrogates
from tallboy_daemon.text.json_values import SLICE_BYTES, slices, values_in

MAX_BATCH = 100
MAX_VALUES = 500_000
MAX_MESSAGE = 1000
"""Characters of an error's message, which may repeat a parameter."""

Perform = Callable[[str, Any], Awaitable[Any]]
"""Takes a method's name, and its parameters as they came."""


def encode(value: Any) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def failure(id: Any, code: int, message: str) -> dict[str, Any]:
    error = {"code": code, "message": message[:MAX_MESSAGE], "data": {"version": __version__}}
    return {"jsonrpc": "2.0", "id": id, "error": error}


async def answer(line: bytearray, perform: Perform) -> AsyncIterator[bytes]:
    """The reply's line in parts, so that a batch's results are never all in memory. None for notifications."""
    try:
        request = await asyncio.to_thread(_parse, line) if len(line) > SLICE_BYTES else _parse(line)
    except TallboyError as error:
        yield encode(failure(None, error.code, str(error)))
        return
    if not isinstance(request, list):
        if part := _encoded(await _reply(request, perform), after=b"\n"):
            yield part
        return
    lead = b"["
    for each in request:
        if part := _encoded(await _reply(each, perform), before=lead):
            yield part
            lead = b","
    if lead == b",":
        yield b"]\n"


def _encoded(reply: dict[str, Any] | None, *, before: bytes = b"", after: bytes = b"") -> bytes:
    """Only these bytes count against the memory budget, so the reply must be gone while a client is waited for."""
    return b"".join([before, msgspec.json.encode(reply), after]) if reply else b""


def _parse(line: bytearray) -> Any:
    if len(line) > MAX_VALUES and values_in(line, MAX_VALUES) > MAX_VALUES:
        raise errors.from_reply(errors.INVALID_REQUEST, f"the request holds more than {MAX_VALUES:,} values")
    try:
        request = _decode(line)
    except (ValueError, RecursionError) as error:
        cause = "nested too deeply" if isinstance(error, RecursionError) else "not JSON in UTF-8"
        raise errors.from_reply(errors.PARSE_ERROR, f"the request is {cause}") from None
    if isinstance(request, list) and not 0 < len(request) <= MAX_BATCH:
        raise errors.from_reply(errors.INVALID_REQUEST, f"a batch holds 1 to {MAX_BATCH} requests")
    return request


def _decode(line: bytearray) -> Any:
    """Strictly, except for half a surrogate pair."""
    try:
        return msgspec.json.decode(line)
    except msgspec.DecodeError:
        return msgspec.json.decode(b"".join(surrogates.replaced_in_json(slices(line))))


async def _reply(request: Any, perform: Perform) -> dict[str, Any] | None:
    if not isinstance(request, dict) or type(id := request.get("id")) not in (str, int, float, type(None)):
        return failure(
            None, errors.INVALID_REQUEST, "a request is an object whose `id` is a string or a number"
        )
    if request.get("jsonrpc") != "2.0" or not isinstance(name := request.get("method"), str):
        return failure(id, errors.INVALID_REQUEST, 'a request needs `"jsonrpc": "2.0"` and a `method`')
    try:
        reply = {"jsonrpc": "2.0", "id": id, "result": await perform(name, request.get("params"))}
    except TallboyError as error:
        reply = failure(id, error.code, str(error))
    except Exception as error:  # noqa: BLE001 - reported to the caller and the log
        reply = failure(id, TallboyError.code, f"`{name}` failed: {failures.report(name, error)}")
    return reply if "id" in request else None


def validated(name: str, params: Any) -> Method[Any]:
    if name not in METHODS:
        raise errors.from_reply(errors.UNKNOWN_METHOD, f"there is no method {name!r}")
    if not isinstance(params, dict | None):
        raise InvalidParams("`params`: parameters are named, so this must be an object")
    try:
        declared: Method[Any] = msgspec.convert(params or {}, METHODS[name])
    except msgspec.ValidationError as error:
        raise InvalidParams(explain(error, METHODS[name])) from None
    return declared
