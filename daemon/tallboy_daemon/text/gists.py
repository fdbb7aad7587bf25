"""The gist of a shell command: what its variants have in common."""

import re

MAX_LENGTH = 200
"""Of a gist. No more of a command is read than `MAX_READ`."""
MAX_READ = 2000

_PART = re.compile(r"""(\|\|?|&&|[;\n])|(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|&(?!&)|[^|&;\n])+""", re.DOTALL)
_REDIRECT = re.compile(r" +(?:\d?>&\d|[\d&]?>>? *\S+)")
_LOOKING = re.compile(
    r"(?:cd|pwd|ls|cat|head|tail|nl|wc|sed -n|grep|rg|find|fd|tree|which|echo|printf|true|sleep|stat|file|diff"
    r"|git(?: -C \S+| --no-pager)* (?:status|diff|log|show|blame|grep|rev-parse|ls-files))(?!\S)|#"
)


def gist(command: str) -> str | None:
    """Its parts that do work, without the filters of their output. None if it only looks around."""
    parts, piped = [], False
    for found in _PART.finditer(command[:MAX_READ].partition("<<")[0]):
        if found[1]:
            piped = found[1] == "|"
        elif not piped and (part := " ".join(found[0].split())) and not _LOOKING.match(part):
            parts.append(_REDIRECT.sub("", part))
    return " && ".join(parts)[:MAX_LENGTH] or None
