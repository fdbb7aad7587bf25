"""What a tool's result says of how the call ended. Most agents give that only in words of their own."""

import re

from msgspec import Struct

from tallboy.words import Outcome

NOTICE_CHARACTERS = 400
"""An agent's own words are within so much of the start or the end."""

_CODE = (
    r"(?:exit(?:ed)?(?: with)?(?: exit)?[ _]?code|return[ _]?code|exit_status(?:\W+exit status)?)"
    r"""["':=> ]{1,3}(-?\d{1,10})\b"""
)
_HEADER = re.compile(
    r"^Wall time: [\d.]+ seconds\n(?:Process (?:exited with code (-?\d{1,10})|running with session ID (\w+)))?",
    re.MULTILINE,
)
_OPENING = re.compile(rf"(?:Error: )?{_CODE}", re.IGNORECASE)
_NOTICE = re.compile(
    rf"^[ \t]*[\[<(\"]?(?:(?:the |error: )?(?:command|process|shell|execution)[^\n]*?\W)?{_CODE}"
    r"(?:[.,\])>]*|</exit_code>)[ \r]*$",
    re.IGNORECASE | re.MULTILINE,
)
_ANYWHERE = re.compile(_CODE, re.IGNORECASE)
_RUNNING = re.compile(
    r"Command (?:running in|was manually) background[^\n]*? ID: (\w+)|Command still running \(session ([\w-]+)"
    r"|Script running with cell ID (\w+)"
)
_STOPPED = re.compile(
    r"\b(?:rejected|refused|denied|declined|cancell?ed|aborted|interrupted|skipped) by (?:the )?user\b"
    r"|\buser (?:has )?(?:rejected|refused|denied|declined|cancell?ed|aborted|interrupted|chose to skip"
    r"|(?:does|did)(?:n't| not) (?:want|allow|approve))"
    r"|^permission (?:to use|for this)\b.*\bdenied|\brequested permissions? to\b|\brequires? approval\b"
    r"|^(?:<tool_use_error>)?(?:cancell?ed|sibling tool call errored|blocked)\b|^\w+:\w+ hook\b"
    r"|^(?:(?:tool execution|command|operation)(?: was)? )?(?:aborted|cancell?ed|interrupted)\W*$"
    r"|\bauto mode cannot\b",
    re.IGNORECASE,
)
_INTERRUPTED = ("[Request interrupted by user", "\nCommand aborted", "Command was aborted before completion")
_FAILED = re.compile(
    r"<tool_use_error>|❌|(?:[\w ]{0,20}patch|exec\w*|write_stdin|script) (?:\w+ )?(?:failed|rejected)"
    r"|exit code:? -?[1-9]",
    re.IGNORECASE,
)
_WRAPPED_FAILURE = re.compile(r"\[exit code -?[1-9]\d*\]\Z")
_COMMIT = re.compile(r"^\[(?:detached HEAD|[^\s\]]+)(?: \([^)\n]+\))? ([0-9a-f]{7,64})\] \S", re.MULTILINE)
_LISTED_COMMIT = re.compile(r"^([0-9a-f]{7,64}) (?:\([^)\n]*\) )?(\S[^\r\n]*)", re.MULTILINE)
_COMMITS = re.compile(r"(?<![^\n|;&])(?>[^\n|;&]*?\bgit\b)[^\n|;&]* commit\b")
"""Only a command's first `git` is tried, or a long line of them would take the square of its length."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Ending(Struct, gc=False):
    outcome: Outcome | None
    exit_code: int | None = None
    job: str | None = None
    """The command goes on under this name."""


def ending(text: str, *, of_command: bool, failed: bool | None, exit_code: int | None = None) -> Ending:
    """`failed` and `exit_code` are the log's own fields, or None where it has none."""
    head, tail = text[:NOTICE_CHARACTERS], text[-NOTICE_CHARACTERS:]
    if failed and any(words in head or words in tail for words in _INTERRUPTED):
        return Ending("stopped")
    if of_command and exit_code is None:
        header = _HEADER.search(text) if text.startswith(("Command: ", "Chunk ID: ", "Wall time: ")) else None
        if job := (header and header[2]) or job_in(head):
            return Ending(None, job=job)
        exit_code = int(header[1]) if header and header[1] else _exit_code(head, tail, failed)
    if exit_code is not None:
        return Ending("failed" if exit_code else "passed", exit_code)
    if (failed is not False or len(text) < NOTICE_CHARACTERS) and is_refusal(head):
        return Ending("stopped")
    if failed is None:
        failed = bool(_FAILED.match(head) or _WRAPPED_FAILURE.search(tail[-30:]))
    return Ending("failed" if failed else "passed")


def is_refusal(text: str) -> bool:
    """Whether it says that the call was not allowed to run, or to finish."""
    first, _, rest = text[:NOTICE_CHARACTERS].partition("\n")
    return _STOPPED.search(rest.partition("\n")[0] if first.startswith("Wall time") else first) is not None


def job_in(text: str) -> str | None:
    running = _RUNNING.match(text)
    return running[running.lastindex or 0] if running else None


def _exit_code(head: str, tail: str, failed: bool | None) -> int | None:
    """A program may print such words too, so they count only where an agent would put them."""
    if opening := _OPENING.match(head):
        return int(opening[1])
    if "exit" not in (ends := f"{head}{tail}".lower()) and "return" not in ends:
        return None
    codes = _NOTICE.findall(tail)[-1:] or _NOTICE.findall(head)[:1]
    if failed:
        codes = [code for code in (*codes, *_ANYWHERE.findall(head.partition("\n")[0])) if int(code)]
    return int(codes[0]) if codes else None


def commits(command: str, output: str) -> list[str]:
    """Those that git says it has made. A quiet commit counts if it is then listed with the command's own words."""
    output = _COLOUR.sub("", output) if "\x1b" in output else output
    made = _COMMIT.findall(output) if "] " in output else []
    if not made and "commit" in command and _COMMITS.search(command):
        made = [hash for hash, subject in _LISTED_COMMIT.findall(output)[:1] if subject in command]
    return list(dict.fromkeys(made))
