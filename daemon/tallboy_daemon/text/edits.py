"""What an edit changed, by the stored text of its call."""

import re
from difflib import SequenceMatcher

from tallboy_daemon.text.tool_calls import unescaped

MAX_READ = 20_000
MAX_LINES = 300

_ARGUMENT = re.compile(
    r"^(?:\w+(?:\[\d+\])?\.)?(?i:(old|new)_?(?:str|string|text|source)|(content|file_?text)"
    r"|(replace_?all|file_?path|path|instruction)): ",
    re.MULTILINE,
)
_PATCH = re.compile(r"^(?:@@|\*\*\* (?:Add|Update) File)", re.MULTILINE)


def changed_lines(call: str) -> list[str]:
    """Each line that it removed or added, after `-` or `+`, and without its indentation."""
    call = call[:MAX_READ]
    old, new = (lines[:MAX_LINES] for lines in _sides(call))
    if not old and not new and _PATCH.search(call):
        return _patched(call)
    return [
        line
        for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
        for line in (*(f"- {t}" for t in old[old_start:old_end]), *(f"+ {t}" for t in new[new_start:new_end]))
    ]


def wrote(call: str, line: str) -> bool:
    """Whether it left more of that text than it found. What it only repeats as context is not its own."""
    if "Begin Patch\\n" in call:  # The patch is a string in a script.
        call = unescaped(call)
    if line not in call:
        return False
    old, new = _sides(call)
    if not old and not new and _PATCH.search(call):
        old, new = ([each for each in _patched(call) if each[0] == sign] for sign in "-+")
    elif not old and not new:  # Its form is unknown, so any mention counts.
        return True
    return sum(line in each for each in new) > sum(line in each for each in old)


def _sides(call: str) -> tuple[list[str], list[str]]:
    """The lines of the arguments that it replaces, and of those that it writes."""
    texts: dict[str, list[str]] = {"old": [], "new": []}
    found = list(_ARGUMENT.finditer(call))
    for argument, end in zip(found, [*(each.start() for each in found[1:]), len(call)], strict=False):
        if not argument[3]:
            lines = (line.strip() for line in call[argument.end() : end].splitlines())
            texts[(argument[1] or "new").lower()] += filter(None, lines)
    return texts["old"], texts["new"]


def _patched(call: str) -> list[str]:
    changed = (line for line in call.splitlines() if re.match(r"[+-](?!\+\+ |-- )\s*\S", line))
    return [f"{line[0]} {line[1:].strip()}" for line in changed]
