"""Half a surrogate pair, which JavaScript leaves when it cuts a string in an emoji, and UTF-8 cannot hold."""

import re
from collections.abc import Iterable, Iterator

_HIGH, _LOW = rb"[dD][89abAB][0-9a-fA-F]{2}", rb"[dD][c-fC-F][0-9a-fA-F]{2}"
_LONE_ESCAPE = re.compile(rb"\\u(?:%b(?!\\u%b)|(?<!\\u%b\\u)%b)" % (_HIGH, _LOW, _HIGH, _LOW))
_UNFINISHED = re.compile(rb"(?:\\u%b)?(?:\\\w{0,4})?\Z" % _HIGH)
_PAIR_BYTES = 12
_CHARACTER = re.compile("[\ud800-\udfff]")


def storable(text: str) -> str:
    """With U+FFFD for each."""
    try:
        text.isascii() or text.encode()  # Many times faster than a search.
    except UnicodeEncodeError:
        return _CHARACTER.sub("\ufffd", text)
    return text


def replaced_in_json(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same JSON, in which the escape of each lone surrogate is that of U+FFFD."""
    held = b""
    for chunk in chunks:
        data = (held + chunk).replace(rb"\\", rb"\u005c")  # So that every backslash begins an escape.
        unfinished = _UNFINISHED.search(data, max(len(data) - _PAIR_BYTES, 0))
        assert unfinished  # It matches nothing at the end, if no more.
        held = unfinished[0]
        yield _LONE_ESCAPE.sub(rb"\\ufffd", data[: unfinished.start()])
    yield held
