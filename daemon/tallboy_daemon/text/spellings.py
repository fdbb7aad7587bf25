"""Finds a text however it is spelt: in another letter case or Unicode form, escaped, coloured or wrapped."""

import html
import re
from urllib.parse import unquote

from tallboy import normal
from tallboy.spans import Span

SHORT = 8
"""Another spelling of a shorter text must be a whole word: `Ann` is not in `planning`."""

_ESCAPE = (
    r"(?P<json>(?:\\{1,8}u[0-9a-fA-F]{4})+)"
    r"|(?P<bytes>(?:\\{1,8}(?:x[0-9a-fA-F]{2}|[23][0-7]{2}))+)"  # As Python and git print them.
    r"|\\{1,8}U(?P<wide>000[0-9a-fA-F]{5})"
    r"|(?P<address>(?:%[0-9a-fA-F]{2})+)"
    r"|&#?\w{2,10};"
)
_ANY_ESCAPE = re.compile(r"\\[uUx23]"), re.compile("%[0-9a-fA-F]{2}"), re.compile(r"&#?\w{2,10};")
_AROUND_ESCAPES = re.compile(r"[\\%&][\\%&#;\w]{2,}")
"""Every escape lies within one of these, which are far sooner found."""
_GAP = r"(?:[\s+]|\\[nrt]|\\)+"
_QUOTES = {"'": "['\u2018\u2019]", '"': '["\u201c\u201d]'}
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Spellings:
    def __init__(self, literal: str) -> None:
        self.literal = literal
        key = _plain(literal).translate(_STRAIGHT).strip()
        self._is_short = len(key) < SHORT
        parts = re.findall(r"[\s\\]+|.", key.strip("\\"))
        self._pattern = re.compile("".join(_pattern(part, at > 0) for at, part in enumerate(parts)) or "(?!)")

    def find(self, text: str) -> list[Span]:
        if not self._pattern.search(_plain(text)):
            return []
        traced = normal.Traced(text)
        traced.replace(_ESCAPE, _unescaped)
        traced.normalise(fold_case=True)
        return [
            traced.original(found.span())
            for found in self._pattern.finditer(traced.text)
            if not (self._is_short and _is_within_a_word(found))
        ]


def _pattern(part: str, may_be_escaped: bool) -> str:
    if part[0].isspace() or part[0] == "\\":
        return _GAP
    return (r"\\{0,8}" if may_be_escaped and not part.isalnum() else "") + _QUOTES.get(part, re.escape(part))


def _plain(text: str) -> str:
    # Every stored text passes here, and patterns that open with one character are by far the quicker.
    if any(escape.search(text) for escape in _ANY_ESCAPE):
        text = _AROUND_ESCAPES.sub(lambda run: re.sub(_ESCAPE, _unescaped, run[0]), text)
    return normal.normalised(text).casefold()


def _unescaped(found: re.Match[str]) -> str:
    if found["json"]:
        return bytes.fromhex(re.sub(r"\\+u", "", found[0])).decode("utf-16-be", "replace")
    if found["bytes"]:
        data = bytes(int(n[1:], 16) if n[0] == "x" else int(n, 8) for n in re.findall(r"\w+", found[0]))
        text = data.decode(errors="replace")
        return data.decode("latin-1") if "\ufffd" in text else text  # Python's `ascii` writes characters.
    if found["wide"]:
        return chr(int(found["wide"], 16))
    return unquote(found[0]) if found["address"] else html.unescape(found[0])


def _is_within_a_word(found: re.Match[str]) -> bool:
    text, (start, end) = found.string, found.span()
    edges = [text[end - 1 : end + 1]]
    if start and text[max(start - 2, 0)] != "\\":  # The letter of a `\n` is no part of the word after it.
        edges.append(text[start - 1 : start + 1])
    return any(
        len(edge) == 2 and edge.isalpha() and not re.search(f"[{normal.UNSPACED}]", edge) for edge in edges
    )
