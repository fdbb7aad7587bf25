"""The gist of a shell command: what its variants have in common.

The store keeps each step's gist, so changing `gist` takes a migration that derives the steps again.
"""

import re

from tallboy.display import ELLIPSIS

MAX_LENGTH = 300
"""Of a gist. No more of a command is read than `MAX_READ`."""
MAX_READ = 4000
MAX_QUOTED = 80
"""A longer argument is a message or a script, which no other run shares."""

_STRING = r"""'[^']*'|"(?:[^"\\]|\\.)*\""""
_PART = re.compile(rf"(\|\|?|&&|[;\n])|(?:{_STRING}|\\.|&(?!&)|[^|&;\n])+", re.DOTALL)
_QUOTED = re.compile(_STRING, re.DOTALL)
_DOCUMENT = re.compile(r"""<<-? *["']?(\w+)["']?([^\n]*)\n.*?(?:^\s*\1\b|\Z)""", re.DOTALL | re.MULTILINE)
_REDIRECT = re.compile(rf"({_STRING})| +(?:\d?>&\d|[\d&*]?>>? *\S+)")
_KEYWORD = re.compile(r"^(?:(?:do|then|else|time|[({!]|\$\w+ =) +)+")
_LOOKING = re.compile(
    r"(?:cd|pushd|popd|pwd|ls|cat|head|tail|less|nl|wc|sed(?! -\w*i)|awk|jq|cut|sort"
    r"|uniq|tr|tee|[ef]?grep|rg|ag|find|fd"
    r"|tree|which|type|command -v|echo|printf|true|false|exit|sleep|stat|file|diff|cmp|du|df|ps|date|xxd|od|test|\[\[?"
    r"|for|while|if|fi|done|[})]|(?i:(?:get|select|write|where|measure|format|out|foreach|sort|group)-\w+|set-location|test-path|dir)"
    r"|git(?: -C \S+| --no-pager)* (?:status|diff|log|show|blame|grep|rev-parse|rev-list|ls-files|ls-tree|cat-file"
    r"|merge-base|remote (?:-v|get-url)|branch(?= --show-current| -[arv]+\b|$)))(?!\S)"
    r"|#|\$?[\w:]+ ?= ?(?:\S*|\"?\$\(.*\)\S*)$|.* --(?:help|version)$"
)
_ENTERING = re.compile(r"cd [\w.][\w./-]*")
_BARE = re.compile(r"[a-z][a-z\d]*(?:[:+_-][a-z\d]+)*")
_INTERPRETER = re.compile(r"(?:\S*/)?(?:\w{0,2}sh|python[\d.]*|node|ruby|perl|php|bun|tsx)")
_SETTING = re.compile(r"env|sudo|\w+=.*|-.*")


def gist(command: str) -> str | None:
    """Its parts that do work, without the filters of their output. None if it only looks around."""
    working, entered = [], []
    for part in parts(command):
        if _ENTERING.fullmatch(part):
            entered.append(part)
        elif not looks(part):
            working += [*entered, part]
            entered = []
    text = " && ".join(working)
    return (text if len(text) <= MAX_LENGTH else text[: MAX_LENGTH - 1] + ELLIPSIS) or None


def parts(command: str) -> list[str]:
    """The commands that it runs one after another. What a pipe feeds is left out, unless it does all the work."""
    command = command[:MAX_READ].replace("\\\n", " ")
    if "<<" in command:
        command = _DOCUMENT.sub(rf"<<{ELLIPSIS}\2", command)
    found: list[str] = []
    piped = False
    for each in _PART.finditer(command):
        if each[1]:
            piped = each[1] == "|"
        elif part := _plain(each[0]):
            if not piped:
                found.append(part)
            elif found and looks(found[-1]) and not looks(part):
                found[-1] = part
    return found


def looks(part: str) -> bool:
    return _LOOKING.match(part) is not None


def hides_status(command: str) -> bool:
    """Whether it may have failed though its exit status is 0."""
    command = _QUOTED.sub("", command[:MAX_READ].strip())
    return any(sign in command for sign in "|;\n")


def action(part: str) -> tuple[str, ...]:
    """The program and its bare words, without options, files and values: `go test` of `go test -v ./x`."""
    words = _QUOTED.sub(" ", part).split()
    while words and _SETTING.fullmatch(words[0]):
        del words[0]
    if not words:
        return (part,)
    program, *rest = words
    bare = [word for word in rest if _BARE.fullmatch(word)]
    if _INTERPRETER.fullmatch(program) and rest and "." in rest[0]:
        program = rest[0]
    return (program.rpartition("/")[2], *bare)


def _plain(part: str) -> str:
    if "'" in part or '"' in part:
        part = _QUOTED.sub(_shortened, part)
    if ">" in part:
        part = _REDIRECT.sub(lambda found: found[1] or "", part)
    return _KEYWORD.sub("", " ".join(part.split()))


def _shortened(quoted: re.Match[str]) -> str:
    return f'"{ELLIPSIS}"' if len(quoted[0]) > MAX_QUOTED or "\n" in quoted[0] else quoted[0]
