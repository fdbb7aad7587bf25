"""Reads enough of a shell command to tell whether it runs Tallboy, and which files it writes."""

import re
from collections.abc import Iterator

from msgspec import Struct

from tallboy.methods import METHODS

MAX_NESTING = 4
"""How many shells within shells are followed."""

_SUBCOMMANDS = {*METHODS, "hook", "mcp"}
_PROGRAM = re.compile(
    r"(?:.*[/\\])?tallboy(?:\.exe|_cli[\w.]*|(?:\[[\w,]*\])?(?:@|==)[\w.]+)?", re.IGNORECASE
)
_LOOKED_UP = re.compile(r"(?:\$\(|`)(?:which|command -v|type -p) tallboy[)`]")
_TOKEN = re.compile(
    r"""(?<!\S)\#[^\n]*|(?P<redirect>&?\d?>[>&|]?|\d?<[<&]*)|(?P<end>&&|\|\||\$\(|[;&\n()`])|(?P<pipe>\|&?)"""
    r"""|(?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$(?!\()|[^\s;&|()<>`'"\\$,])+)""",
    re.DOTALL,
)
_SUBSTITUTION = re.compile(r"'[^']*'|\"((?:[^\"\\]|\\.)*)\"", re.DOTALL)
_HERE_DOCUMENT = re.compile(r"(?<!<)<<-? ?[\"'\\]?(\w+)[\"']?")
_ASSIGNMENT = re.compile(r"\w+=")
_TAKES_SCRIPT = re.compile(r"-\w*c|-command|/c|ssh|eval|watch|tmux|parallel", re.IGNORECASE)
_INTERPRETER = re.compile(r"(?:\w{0,2}sh|python[\d.]*)")
_TAKES_NAMES = {
    *("echo", "printf", "grep", "egrep", "fgrep", "rg", "ag", "ack", "git", "man", "which", "type", "pgrep"),
    *("ls", "cat", "cp", "mv", "rm", "mkdir", "touch", "du", "tar", "tee", "install", "add", "for"),
}
"""After these, `tallboy search` is two names. Any other program is taken for a wrapper that runs it."""
_NO_WORK = {"cd", "pushd", "popd", "export", "set", "source", ".", "true", "sleep", "echo"}


class Command(Struct):
    """One program with its arguments."""

    words: list[str] = []
    writes: list[str] = []
    piped: bool = False
    """It reads the output of the command before it."""


class Script(Struct):
    runs_tallboy: bool
    does_more: bool
    """It does other work besides running Tallboy and filtering its output."""
    words: list[str]
    writes: list[str]


def read_script(script: str | list[str]) -> Script:
    """`script` is a command line, or a program's arguments."""
    commands = list(_unwrapped(_split(script) if isinstance(script, str) else [Command(script)], 0))
    named = any(_PROGRAM.fullmatch(word.rpartition("=")[2]) for c in commands for word in c.words)
    own = [named and _runs_tallboy(command.words) for command in commands]
    others = (c for c, is_own in zip(commands, own, strict=True) if not (is_own or c.piped))
    return Script(
        runs_tallboy=any(own),
        does_more=any(_program(command.words) not in (*_NO_WORK, "") for command in others),
        words=[word for command in commands for word in command.words],
        writes=[path for command in commands for path in _written(command)],
    )


def _split(script: str) -> list[Command]:
    script = _LOOKED_UP.sub("tallboy", _without_documents(script).replace("\\\n", " "))
    commands, redirect = [Command()], ""
    for token in _TOKEN.finditer(script):
        if token["end"] or token["pipe"]:
            commands.append(Command(piped=bool(token["pipe"])))
        elif word := token["word"]:
            is_target = ">" in redirect
            (commands[-1].writes if is_target else commands[-1].words).append(_unquoted(word))
            commands[-1:-1] = _substituted(word)
        redirect = token["redirect"] or ""
    return commands


def _unquoted(word: str) -> str:
    """Also without the brackets of a list of arguments, as a line of Python would give them."""
    return _SUBSTITUTION.sub(lambda quoted: quoted[0][1:-1].replace('\\"', '"'), word.strip("[]"))


def _substituted(word: str) -> list[Command]:
    """Double quotes do not keep `$(…)` from running."""
    quoted = (found[1] or "" for found in _SUBSTITUTION.finditer(word))
    inner = (run for text in quoted for run in re.findall(r"(?<!\\)(?:\$\(([^)]*)|`([^`]*)`)", text))
    return [command for run in inner for command in _split("".join(run).replace('"', " "))]


def _without_documents(script: str) -> str:
    """A here-document is data, unless an interpreter reads it."""
    kept, closing = [], None
    for line in script.split("\n") if "<<" in script else [script]:
        if closing:
            closing = None if line.strip() == closing else closing
            continue
        kept.append(line)
        opened = _HERE_DOCUMENT.search(line)
        if opened and not any(_INTERPRETER.fullmatch(_name(word)) for word in line.split()):
            closing = opened[1]
    return "\n".join(kept)


def _unwrapped(commands: list[Command], depth: int) -> Iterator[Command]:
    """Puts the commands of a script in the place of the shell that is given it."""
    for command in commands:
        script = _script_in(command.words) if depth < MAX_NESTING else None
        if script is None:
            yield command
        else:
            yield from _unwrapped([*_split(script), Command(writes=command.writes)], depth + 1)


def _script_in(words: list[str]) -> str | None:
    expected = False
    for word in words:
        if expected and " " in word and not word.startswith("-"):
            return word
        if _name(word) in _TAKES_NAMES or _PROGRAM.fullmatch(word):
            break
        expected = expected or bool(_TAKES_SCRIPT.fullmatch(word))
    return None


def _runs_tallboy(words: list[str]) -> bool:
    words = [word for word in words if not _ASSIGNMENT.match(word)]
    for index, word in enumerate(words):
        if _name(word) in _TAKES_NAMES:
            break
        by_name = _PROGRAM.fullmatch(word) is not None
        if by_name and index == 0:
            return True
        if (by_name or (index == 0 and word.startswith("$"))) and _has_subcommand(
            words[index + 1 : index + 4]
        ):
            return True
    return False


def _has_subcommand(words: list[str]) -> bool:
    """One option, with its value, may stand before it."""
    candidates = words if words and words[0].startswith("-") else words[:1]
    return any(word.replace("-", "_") in _SUBCOMMANDS for word in candidates)


def _written(command: Command) -> list[str]:
    copies = command.words[1:] if _program(command.words) == "tee" else []
    return [path for path in command.writes + copies if not re.fullmatch(r"\d|-.*|/dev/.*", path)]


def _program(words: list[str]) -> str:
    return next((_name(word) for word in words if not _ASSIGNMENT.match(word)), "")


def _name(path: str) -> str:
    return path.rpartition("/")[2]
