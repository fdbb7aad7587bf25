"""JSON as agents really write it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from tallboy.textfiles import decode_utf8

BAD_RECORD = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What a malformed record, or one of an unexpected shape, raises on its way to becoming messages.

RecursionError is the limit on nesting: the interpreter's own, of several hundred levels at least.
"""
ANY_JSON: msgspec.json.Decoder[Any] = msgspec.json.Decoder()

_SURROGATE = re.compile("[\ud800-\udfff]")


def loads(data: bytes | str | msgspec.Raw, decoder: msgspec.json.Decoder[Any] = ANY_JSON) -> Any:
    """Decodes JSON despite a BOM, stray bytes, raw control characters and lone surrogates."""
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeError):
        text = data if isinstance(data, str) else decode_utf8(bytes(data))
    value = json.loads(text.strip("\ufeff\0\r\n "), strict=False, parse_constant=lambda _: None)
    return decoder.decode(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))


def head_records(head: bytes) -> Iterator[dict[str, Any]]:
    """The JSON objects on the whole lines of a file's head, for `Source.recognises`."""
    for line in head.split(b"\n"):
        try:
            record = loads(line)
        except BAD_RECORD:
            continue
        if isinstance(record, dict):
            yield record
