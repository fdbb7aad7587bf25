"""JSON as agents really write it."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from tallboy.textfiles import decode_utf8
from tallboy_daemon.text import surrogates

T = TypeVar("T")

BAD_RECORD = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What a malformed record, or one of an unexpected shape, raises on its way to becoming messages.

RecursionError is the limit on nesting: the interpreter's own, of several hundred levels at least.
"""
ANY_JSON: msgspec.json.Decoder[Any] = msgspec.json.Decoder()

UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
MAX_FAILURES = 100
"""After so many false starts, the rest of a line is given up."""

_OPENING = re.compile(r'\{\s*"')
_BETWEEN = re.compile(r"[\s\0\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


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


def whole_records(line: bytes) -> tuple[list[bytes], bool]:
    """The records, and whether the line holds anything else.

    An object inside a cut record is followed by a comma or a bracket. A record is followed by the next one.
    """
    text = line.decode(errors="surrogateescape")
    records: list[bytes] = []
    position = failures = 0
    damaged, first_free = False, _after_gap(text, 0)
    while failures < MAX_FAILURES and (opening := _OPENING.search(text, position)):
        start = opening.start()
        try:
            position = _DECODER.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            position, failures = start + 1, failures + 1
            continue
        following = _after_gap(text, position)
        after_damage = first_free < start
        if not after_damage or text[following : following + 1] in ("", "{"):
            records.append(text[start:position].encode(errors="surrogateescape"))
            damaged, first_free = damaged or after_damage, following
    return records, damaged or not records or first_free < len(text)


def _after_gap(text: str, position: int) -> int:
    gap = _BETWEEN.match(text, position)
    return gap.end() if gap else position
