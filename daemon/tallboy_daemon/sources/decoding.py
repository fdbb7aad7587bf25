"""JSON as agents really write it."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from tallboy.textfiles import decode_utf8
from tallboy_daemon.sources import surrogates

T = TypeVar("T")

BAD_RECORD = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What a malformed record, or one of an unexpected shape, raises on its way to becoming messages.

RecursionError is the limit on nesting: the interpreter's own, of several hundred levels at least.
"""
ANY_JSON: msgspec.json.Decoder[Any] = msgspec.json.Decoder()

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def loads(data: bytes | str | msgspec.Raw, decoder: msgspec.json.Decoder[Any] = ANY_JSON) -> Any:
    """Decodes JSON despite a BOM, stray bytes, raw control characters and lone surrogates."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeError):
        text = data if isinstance(data, str) else decode_utf8(bytes(data))
    value = json.loads(text.strip("\ufeff\0\r\n "), strict=False, parse_constant=lambda _: None)
    return decoder.decode(surrogates.storable(json.dumps(value, ensure_ascii=False)))


def loads_or(data: Any, empty: T) -> T:
    """`empty` for what is broken, or of another type than it."""
    try:
        value = loads(data)
    except BAD_RECORD:
        return empty
    return value if isinstance(value, type(empty)) else empty


def head_records(head: bytes) -> Iterator[dict[str, Any]]:
    """The JSON objects on the whole lines of a file's head, for `Source.recognises`."""
    for line in head.split(b"\n"):
        try:
            record = loads(line)
        except BAD_RECORD:
            continue
        if isinstance(record, dict):
            yield record


def nesting(value: Any) -> int:
    """How many levels a JSON value has, counted without recursion."""
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
        depth += 1
    return depth


def string(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def identifier(value: object) -> str:
    if not isinstance(value, str | int) or value == "":
        raise TypeError("not an id")
    return str(value)
