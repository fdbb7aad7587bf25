"""What a tool call does, by its stored text: the tool's name, then a `name: value` line for each argument."""

import re
import shlex
from functools import lru_cache

from msgspec import Struct

from tallboy.words import StepKind

COMMAND_FIELD = re.compile(r"(?i:(?:shell_?)?command(?:s|_?line)?|cmd|script)")
MAX_TOOL_NAME = 200

_SHELL = re.compile(r"(?!slash)\w*(?:bash|shell|terminal|command|cmd)\w*|exec|execute|run|sh|zsh")
_READER = re.compile(
    r"(?=.*(?:read|view|open|list|ls|glob|grep|rg|find|search))"
    r"(?:read|view|open|list|ls|glob|(?:rip)?grep|rg|find|search|files?|dir(?:ectory)?|folder|path|image|text|content"
    r"|code(?:base)?|notebook|fs|many|by|name|raw|semantic|outline|toplevel|recursive|v\d)+"
)
_COMMAND = re.compile(rf"^({COMMAND_FIELD.pattern})(\[0\])?(?:\.\w+)?: ", re.MULTILINE)
_ARGUMENT = re.compile(r"[a-z]\w*(?:\[\d+\]|\.\w+)*: ")
_PATH = re.compile(
    r"^(?:\w+(?:\[\d+\])?\.)?(?i:\w*paths?|\w*_?files?|(?:target_?)?directory)(?:\[\d+\])?: (.+)",
    re.MULTILINE,
)
_SCRIPTED = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1""")
_ESCAPE = re.compile(r"""\\([n"'`\\])""")
_TYPED = re.compile(r"!\s*|/(?:run|test) +|/(?=git )|I ran the following shell command:\n```sh\n")
_TAKES_SCRIPT = re.compile(r"-\w*c|-command|/c", re.IGNORECASE)
_PROGRAM_IS_SHELL = re.compile(r"(?:.*[/\\])?(?:\w{0,2}sh|pwsh|powershell|cmd)(?:\.exe)?", re.IGNORECASE)


class Call(Struct, gc=False):
    tool: str
    kind: StepKind
    command: str | None = None
    read_paths: tuple[str, ...] = ()


def read(text: str, role: str, lines_after: int | None, *, changes_files: bool) -> Call:
    """`lines_after` is how many lines follow the command, if the log told. A person's own command is a prompt."""
    if role == "tool_result":  # All that some logs keep of an edit.
        return Call("edit", "edit")
    if role != "tool_call":
        typed = _TYPED.match(text)
        return Call("shell", "command", text[typed.end() if typed else 0 :].partition("\n```\n")[0])
    tool, _, arguments = text.partition("\n")
    tool = tool[:MAX_TOOL_NAME]
    command = _command(arguments, lines_after) if is_shell(tool) else None
    if changes_files and (not command or command.startswith("apply_patch")):
        return Call(tool, "edit")
    if command:
        return Call(tool, "command", command)
    if _is_reader(tool):
        return Call(tool, "read", None, tuple(_PATH.findall(arguments)))
    return Call(tool, "other")


def is_typed(prompt: str) -> bool:
    """Whether a prompt is a shell command that the person ran."""
    return _TYPED.match(prompt) is not None


@lru_cache(maxsize=1024)
def is_shell(tool: str) -> bool:
    return _SHELL.fullmatch(_plain(tool)) is not None


@lru_cache(maxsize=1024)
def _is_reader(tool: str) -> bool:
    return _READER.fullmatch(_plain(tool)) is not None


def _plain(tool: str) -> str:
    """Without its namespace, in one spelling."""
    return re.sub(r"[\W_]", "", re.split(r"__|[./:]", tool[:MAX_TOOL_NAME])[-1]).lower()


def _command(arguments: str, lines_after: int | None) -> str | None:
    if not (field := _COMMAND.search(arguments)):
        return _free_form(arguments)
    lines = arguments[field.end() :].split("\n")
    if lines_after is not None:
        del lines[max(1, len(lines) - lines_after) :]
    while lines_after is None and len(lines) > 1 and _is_other_argument(lines[-1], field[1]):
        lines.pop()
    value = "\n".join(lines)
    if not field[2]:
        return value
    parts = re.split(rf"\n{field[1]}\[\d+\](?:\.\w+)?: ", value)
    if field[1].endswith("s"):
        return "\n".join(parts)
    is_script = (
        len(parts) > 2 and _PROGRAM_IS_SHELL.fullmatch(parts[0]) and _TAKES_SCRIPT.fullmatch(parts[-2])
    )
    return parts[-1] if is_script else shlex.join(parts)


def _is_other_argument(line: str, field: str) -> bool:
    return _ARGUMENT.match(line) is not None and not line.startswith(f"{field}[")


def _free_form(arguments: str) -> str | None:
    """Input without names is a command, or code that calls other tools."""
    if "tools." not in arguments:
        return None if re.match(r"\w+(?:\[\d+\]|\.\w+)*: ", arguments) else arguments or None
    scripts = (script for _, script in _SCRIPTED.findall(arguments))
    return "\n".join(map(unescaped, scripts)) or None


def unescaped(script: str) -> str:
    """With the line ends and quotes that its string literals stand for."""
    return _ESCAPE.sub(lambda escaped: "\n" if escaped[1] == "n" else escaped[1], script)
