"""Finds the whole records on a line that a crash, or a second writer, has damaged."""

import json
import re

MAX_FAILURES = 100
"""After so many false starts, the rest of a line is given up."""

_OPENING = re.compile(r'\{\s*"')
_BETWEEN = re.compile(r"[\s\0\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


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
