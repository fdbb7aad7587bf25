"""JSON-RPC 2.0, without I/O: a line in, a line out."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from tallboy import __version__, errors
from tallboy.errors import InvalidParams, TallboyError
from tallboy.methods import METHODS
from tallboy.methods.base import Method
from tallboy.validation import explain
from tallboy_daemon import failures
from tallboy_daemon.sources.decoding import loads

MAX_BATCH = 100
MAX_MESSAGE = 1000
"""Characters of an error's message, which may repeat a parameter."""

Perform = Callable[[Method[Any]], Awaitable[Any]]


def encode(value: Any) -> bytes:
    return msgspec.json.encode(value) + b"\n"


def failure(id: Any, code: int, message: str) -> dict[str, Any]:
    error = {"code": code, "message": message[:MAX_MESSAGE], "data": {"version": __version__}}
    return {"jsonrpc": "2.0", "id": id, "error": error}


async def answer(line: bytes, perform: Perform) -> bytes:
    """Empty when the line holds only notifications."""
    try:
        line.decode()
        request = await asyncio.to_thread(loads, line) if len(line) > 1 << 20 else loads(line)
    except (ValueError, RecursionError) as error:
        cause = "nested too deeply" if isinstance(error, RecursionError) else "not JSON in UTF-8"
        return encode(failure(None, errors.PARSE_ERROR, f"the request is {cause}"))
    if not isinstance(request, list):
        reply = await _reply(request, perform)
        return encode(reply) if reply else b""
    if not 0 < len(request) <= MAX_BATCH:
        return encode(failure(None, errors.INVALID_REQUEST, f"a batch holds 1 to {MAX_BATCH} requests"))
    replies = [reply for each in request if (reply := await _reply(each, perform))]
    return encode(replies) if replies else b""


async def _reply(request: Any, perform: Perform) -> dict[str, Any] | None:
    if not isinstance(request, dict) or type(id := request.get("id")) not in (str, int, float, type(None)):
        return failure(
            None, errors.INVALID_REQUEST, "a request is an object whose `id` is a string or a number"
        )
    if request.get("jsonrpc") != "2.0" or not isinstance(name := request.get("method"), str):
        return failure(id, errors.INVALID_REQUEST, 'a request needs `"jsonrpc": "2.0"` and a `method`')
    try:
        reply = {"jsonrpc": "2.0", "id": id, "result": await perform(_declared(name, request.get("params")))}
    except TallboyError as error:
        reply = failure(id, error.code, str(error))
    except Exception as error:  # noqa: BLE001 - reported to the caller and the log
        reply = failure(id, TallboyError.code, f"`{name}` failed: {failures.report(name, error)}")
    return reply if "id" in request else None


def _declared(name: str, params: Any) -> Method[Any]:
    if name not in METHODS:
        raise errors.from_reply(errors.UNKNOWN_METHOD, f"there is no method {name!r}")
    if not isinstance(params, dict | None):
        raise InvalidParams("`params`: parameters are named, so this must be an object")
    try:
        declared: Method[Any] = msgspec.convert(params or {}, METHODS[name])
    except msgspec.ValidationError as error:
        raise InvalidParams(explain(error, METHODS[name])) from None
    return declared
