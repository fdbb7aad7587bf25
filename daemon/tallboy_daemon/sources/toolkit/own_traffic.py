"""Knows Tallboy's output when it comes back in a log. It is recall, not news, and would outlive `forget`."""

import re
import zlib
from collections.abc import Iterator

from tallboy_daemon.sources.base import Cursor
from tallboy_daemon.sources.toolkit.shell import Script, read_script
from tallboy_daemon.sources.toolkit.tools import is_own_tool, strings_in
from tallboy_daemon.text import tool_calls

MAX_REMEMBERED = 64
"""How many calls can await their results, and how many places can hold output."""
NOTICE_CHARACTERS = 600
"""A host says where the rest of an output is within so much of its start or its end."""

_SHELL_TOOL = re.compile(r"bash|shell|exec|terminal|command|container|^run|^sh$", re.IGNORECASE)
_DISPATCHER = re.compile(r"mcp(_?tool|_?call)?$|tool_?call|call_?tool|tool_describe", re.IGNORECASE)
_COMMAND_FIELD = re.compile(f"{tool_calls.COMMAND_FIELD.pattern}|chars", re.IGNORECASE)
_JOB_FIELD = re.compile(r"(bash|shell|task|session|cell|process|terminal|command)_?id|pid", re.IGNORECASE)
_PATH_FIELD = re.compile(r"(file_?|absolute_?)?path", re.IGNORECASE)
_FIELD_IN_CODE = re.compile(r"""\b(\w+)["']?\s*[:=]\s*(?:(["'`])((?:\\.|(?!\2)[^\\])*)\2|(\d+))""")
_CALL_IN_CODE = re.compile(r"\btools\.([\w.]+)\(")
_CALLED = "()"
"""Stands for the name of a field, beside the name of a tool that code calls."""
_STILL_RUNNING = re.compile(r"running|background|started", re.IGNORECASE)
_JOB = re.compile(r"(?:\b(?:session|shell|cell) ?id|\bp?id|\bsession)[:= ]+([\w-]+)", re.IGNORECASE)
_OUTPUT_FILE = re.compile(
    r"(?:written to|saved to|full output(?: see)?):? ([^\n\]]*?[/\\][^\s\]]*[\w])", re.I
)


class OwnTraffic:
    """Follows one log's calls to Tallboy, and the background jobs and files in which their output waits."""

    def __init__(self, saved: Cursor) -> None:
        self._calls: list[str] = list(saved.get("own_calls", ()))
        self._places: list[int] = list(saved.get("own_places", ()))
        """Checksums, since a file's name can say something."""

    @property
    def saved(self) -> Cursor:
        return {"own_calls": self._calls, "own_places": self._places}

    def note_call(self, name: str, arguments: object, call_id: str | None) -> bool:
        """Whether the call itself is left out. One that does other work too is kept, though not its result."""
        left_out = withheld = is_own_tool(name)
        if not left_out and (self._places or _mentions_us(arguments)):
            left_out, withheld = self._judge(name, list(_fields(name, arguments)))
        if withheld or self._calls:  # An id may be used again, and some formats have none.
            others = [each for each in self._calls if each != (call_id or "")]
            self._calls = [*others, call_id or ""][-MAX_REMEMBERED:] if withheld else others
        return left_out

    def note_result(self, text: str, call_id: str | None) -> bool:
        """Whether the result holds Tallboy's output."""
        own = (call_id or "") in self._calls
        if own or self._places:
            head, tail = text[:NOTICE_CHARACTERS], text[-NOTICE_CHARACTERS:]
            jobs = _JOB.findall(head) if _STILL_RUNNING.search(head) else []
            files = _OUTPUT_FILE.findall(f"{head}\n{tail}")
            self._mark([*map(_job, jobs), *map(_file, files)], own)
        return own

    def _judge(self, name: str, fields: list[tuple[str, object]]) -> tuple[bool, bool]:
        """Whether the call is left out, and whether its result is."""
        if any(_addresses_us(name, field, value) for field, value in fields):
            return True, True
        if any(field == _CALLED and is_own_tool(str(value)) for field, value in fields):
            return False, True
        jobs = [_job(value) for field, value in fields if _JOB_FIELD.fullmatch(field)]
        files = [_file(value) for field, value in fields if _PATH_FIELD.fullmatch(field)]
        if any(file in self._places for file in files):
            return False, True
        if not (scripts := list(_scripts(name, fields))):
            return False, any(job in self._places for job in jobs)
        runs = any(script.runs_tallboy for script in scripts)
        reads = any(_file(word) in self._places for script in scripts for word in script.words)
        self._mark(jobs + [_file(path) for script in scripts for path in script.writes], runs or reads)
        return runs and not any(script.does_more for script in scripts), runs or reads

    def _mark(self, places: list[int], own: bool) -> None:
        others = [place for place in self._places if place not in places]
        self._places = [*others, *places][-MAX_REMEMBERED:] if own else others


def _mentions_us(value: object) -> bool:
    return any("tallboy" in text.lower() or "dali" in text for text in strings_in(value))


def _fields(name: str, arguments: object) -> Iterator[tuple[str, object]]:
    """A call's arguments by name. Free-form input to a shell is a command, or code that calls other tools."""
    if isinstance(arguments, dict):
        for field, value in arguments.items():
            is_code = field == "code" and isinstance(value, str)
            yield from _fields(name, value) if is_code or isinstance(value, dict) else [(field, value)]
    elif isinstance(arguments, str) and _SHELL_TOOL.search(name):
        if "tools." not in arguments:
            yield "command", arguments
        yield from ((_CALLED, tool) for tool in _CALL_IN_CODE.findall(arguments))
        for field, _, text, number in _FIELD_IN_CODE.findall(arguments):
            yield field, number or text.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'")


def _addresses_us(name: str, field: str, value: object) -> bool:
    """A tool that reads resources, or that passes a call on, names its target in its arguments."""
    if not isinstance(value, str):
        return False
    if field == "uri":
        return value.startswith(("dali://", "tallboy://"))
    if field in ("server", "server_name", "serverName", "ServerName"):
        is_mcp = re.search(r"mcp(?!__)|resource", name, re.IGNORECASE)
        return bool(is_mcp) and (value == "dali" or is_own_tool(value))
    is_target = field in ("id", "name", "tool", "tool_name", "toolName")
    return is_target and bool(_DISPATCHER.search(name)) and is_own_tool(value)


def _scripts(name: str, fields: list[tuple[str, object]]) -> Iterator[Script]:
    is_shell = _SHELL_TOOL.search(name) or name == "process"
    for field, value in fields:
        if not (_COMMAND_FIELD.fullmatch(field) or (is_shell and field in ("input", "data"))):
            continue
        if isinstance(value, list):
            words = [str(word) for word in value]
            yield read_script("\n".join(words) if field == "commands" else words)
        elif isinstance(value, str) and value.strip():
            yield read_script(value)


def _job(name: object) -> int:
    return zlib.crc32(f"job {name}".encode(errors="replace"))


def _file(path: object) -> int:
    """By its last part, since one command may give the whole path and the next a relative one."""
    name = str(path).replace("\\", "/").rpartition("/")[2]
    return zlib.crc32(f"file {name}".encode(errors="replace"))
