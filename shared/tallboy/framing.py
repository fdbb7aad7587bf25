"""The lines that enclose recalled text, by which it is known when it comes back in a log or a prompt."""

OPENING = "=== tallboy memory"
CLOSING = "=== end tallboy memory"


def cut_blocks(text: str) -> str:
    """The text without any complete framed block. Only a marker that opens its line counts."""
    kept, start = [], 0
    while (opening := _marker(text, OPENING, start)) >= 0 and (
        closing := _marker(text, CLOSING, opening)
    ) >= 0:
        kept.append(text[start:opening])
        start = closing + len(CLOSING)
        while text[start : start + 1] in (" ", "="):
            start += 1
        start += text.startswith("\n", start)
    return "".join([*kept, text[start:]])


def _marker(text: str, marker: str, start: int) -> int:
    """A host's own tag may stand before it."""
    while (found := text.find(marker, start)) > 0 and text[found - 1] not in "\n>":
        start = found + 1
    return found
