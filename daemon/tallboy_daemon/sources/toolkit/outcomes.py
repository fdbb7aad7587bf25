"""How a shell command ended, where a log says so in a field or in words."""

import re

from tallboy_daemon.sources.toolkit.content import text_of

NOTICE_CHARACTERS = 400

_FAILURE = re.compile(r"(?:exit code:?|exited with code) -?[1-9]", re.IGNORECASE)


def with_status(output: object, status: object) -> str:
    """A command's output, and its exit status unless that is 0: a failure may print nothing."""
    return text_of([output, f"Exit code: {status}" if status else None])


def tells_of_failure(result: str) -> bool:
    """Whether the line with which an agent heads a command's output gives a status other than 0."""
    return _FAILURE.search(result[:NOTICE_CHARACTERS].partition("\n")[0]) is not None
