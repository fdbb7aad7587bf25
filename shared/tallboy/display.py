"""Makes stored text safe to put on a terminal: whatever a terminal would obey is shown instead."""

import re
import unicodedata

# C0 and C1 controls, the overrides and isolates that reorder a line, line separators, lone surrogates.
_OBEYED = r"\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff"
# Not compiled here: that is slow for ranges this wide, and most commands print nothing that needs them.
_IN_A_LINE = f"[{_OBEYED}]"
_IN_A_BLOCK = rf"\r\n|(?![\n\t])[{_OBEYED}]"
_CONTROL_PICTURES = 0x2400
ELLIPSIS = "…"
LONGEST_WORD = 30


def harmless(text: str, *, one_line: bool = False) -> str:
    """`text` with each control character replaced by a visible one, such as `␛`.

    Line ends and tabs stay. With `one_line` they become spaces, and every character keeps its position.
    This is no defence against markup: hand the result to Rich or Textual as a `Text`, never as a string.
    """
    return text if text.isprintable() else re.sub(_IN_A_LINE if one_line else _IN_A_BLOCK, _visible, text)


def _visible(found: re.Match[str]) -> str:
    if found[0] == "\r\n":
        return "\n"
    if found.re.pattern == _IN_A_LINE and found[0] in "\n\r\t":
        return " "
    code = ord(found[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else "\N{REPLACEMENT CHARACTER}"


def harmless_json(encoded: str) -> str:
    """One line of JSON with the same value, in which the controls that JSON allows are escaped too."""
    return re.sub(_IN_A_LINE, lambda found: f"\\u{ord(found[0]):04x}", encoded)


def cells(text: str) -> int:
    """How many columns of a terminal a harmless line takes."""
    return len(text) if text.isascii() else sum(map(_cells, text))


def _cells(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _is_in_word(text: str, at: int) -> bool:
    """Scripts of wide characters have no spaces, and may be cut anywhere."""
    return 0 < at < len(text) and all(
        unicodedata.category(each)[0] in "LNM" and _cells(each) < 2 for each in text[at - 1 : at + 1]
    )


def word_start(text: str, at: int, reach: int = LONGEST_WORD) -> int:
    """The start of the word that a cut at `at` would split; `at` itself if that is out of reach."""
    return next((n for n in range(at, max(at - reach - 1, 0), -1) if not _is_in_word(text, n)), at)


def word_end(text: str, at: int, reach: int = LONGEST_WORD) -> int:
    return next((n for n in range(at, min(at + reach + 1, len(text))) if not _is_in_word(text, n)), at)


def shorten(text: str, width: int) -> str:
    """The start of `text` as one harmless line of at most `width` columns, with spaces collapsed, ending at a word."""
    enough = 4 * width + 1000  # A huge text must cost no more than a short one.
    line = harmless(" ".join(text[:enough].split()), one_line=True)
    if len(text) <= enough and cells(line) <= width:
        return line
    used = 0
    for position, character in enumerate(line):
        used += _cells(character)
        if used >= width:
            return line[: word_start(line, position, width // 3)].rstrip() + ELLIPSIS
    return line + ELLIPSIS


def beginning(text: str, length: int) -> str:
    """The text as it is, or its first words and an ellipsis in at most `length` characters."""
    return text if len(text) <= length else text[: max(length - 1, 0)].rsplit(" ", 1)[0] + ELLIPSIS


def ending(text: str, length: int) -> str:
    """For a path, whose end tells most."""
    return text if len(text) <= length else ELLIPSIS + text[len(text) - length + 1 :]
