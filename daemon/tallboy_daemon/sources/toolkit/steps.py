"""Follows a log's calls to their results, so that a format passes on only what its log says."""

import re
import zlib

from msgspec import Struct

from tallboy.words import Outcome
from tallboy_daemon.sources.base import Conversation, Cursor, Step
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.tools import render_call
from tallboy_daemon.text import tool_calls, tool_results

TYPED = "!"
"""Stands for the call id of the latest shell command that the person ran."""
MAX_AWAITED = 64
"""How many commands, and how many jobs in the background, can await their ends."""
MAX_EXIT_CODE = 1 << 32

_JOB_FIELD = re.compile(r"^(?:session|task|bash|shell|cell)_?[iI]d: ([\w-]{1,64})$", re.MULTILINE)
_FAILURE = re.compile(r"(?:exit code:?|exited with code) -?[1-9]", re.IGNORECASE)
_HASH = re.compile(r"[0-9a-f]{7,64}")


class Status(Struct, frozen=True, gc=False):
    """What a log's own fields say of how a call ended. The toolkit reads the rest from the result's words."""

    failed: bool | None = None
    exit_code: object = None
    stopped: bool = False
    """It was refused or interrupted."""
    commits: tuple[object, ...] = ()


UNSAID = Status()
ZERO = object()
"""An `exit_code` for a log that flags every other status: 0, if the call was a command and has ended."""


class Steps:
    def __init__(self, saved: Cursor) -> None:
        self._commands: dict[str, str] = dict(saved.get("commands", {}))
        """For each call that awaits a command's end, the call that began the command: itself, unless it polls."""
        self._jobs: dict[str, str] = dict(saved.get("jobs", {}))
        self._batch: dict[tuple[str, str], Step] = {}
        self._keys: dict[str, Step] = {}

    def end_batch(self) -> Cursor:
        self._batch, self._keys = {}, {}
        return {"commands": dict(self._commands), "jobs": dict(self._jobs)}

    def call(
        self, session: str, call_id: str | None, text: str, arguments: object = None, key: str = ""
    ) -> Step:
        """`text` is the call as it is stored. One that is logged again under its `key` stays one step."""
        call_id, step = str(call_id or ""), self._keys.get(key)
        if step is None or step is not self._batch.get((session, call_id)):
            step = self._batch[session, call_id] = Step(call_id)
        if key:
            self._keys[key] = step
        self._commands.pop(call_id, None)
        polled = _JOB_FIELD.search(text, 0, 500) if self._jobs else None
        if polled and (began := self._jobs.get(_job(polled[1]))) is not None:
            _remember(self._commands, call_id, began)
        elif tool_calls.is_shell(text[: tool_calls.MAX_TOOL_NAME].partition("\n")[0]):
            step.lines_after = _lines_after_command(arguments)
            _remember(self._commands, call_id, call_id)
        return step

    def result(
        self, conversation: Conversation, call_id: str | None, text: str, status: Status = UNSAID
    ) -> tuple[Step, ...]:
        """The steps whose result this is. What a poll finds belongs to the command that it waited for."""
        call_id, code = str(call_id or ""), _whole_number(status.exit_code)
        step = self._of(conversation, call_id)
        if status == UNSAID and not text:
            return ()
        began = self._commands.pop(call_id, None)
        ending = tool_results.ending(text, of_command=began is not None, failed=status.failed, exit_code=code)
        if status.exit_code is ZERO and began == call_id and not ending.job:
            ending = tool_results.Ending("passed", 0)
        if status.stopped:
            ending = tool_results.Ending("stopped")
        if began in (None, call_id):
            if ending.job:
                _remember(self._jobs, _job(ending.job), call_id)
            if step.exit_code is None or ending.exit_code is not None or ending.outcome == "stopped":
                step.outcome, step.exit_code = _later(step.outcome, ending.outcome), ending.exit_code
            if call_id == TYPED and step.exit_code is None and status.failed is None:
                step.outcome = None  # The output of a person's command is logged alike, however it ended.
            return (step,)
        if ending.exit_code is None:
            step.outcome = ending.outcome or "passed"
            return (step,)
        step.outcome = "passed"
        self._jobs = {job: call for job, call in self._jobs.items() if call != began}
        return step, self.ended(conversation, began, Status(exit_code=ending.exit_code))

    def ended(self, conversation: Conversation, call_id: str | None, status: Status) -> Step:
        step, code = self._of(conversation, str(call_id or "")), _whole_number(status.exit_code)
        if status.stopped:
            step.outcome, step.exit_code = "stopped", None
        elif code is not None:
            step.outcome, step.exit_code = "failed" if code else "passed", code
        elif status.failed is not None:
            step.outcome = "failed" if status.failed else "passed"
        return step

    def _of(self, conversation: Conversation, call_id: str) -> Step:
        key = conversation.session, call_id
        if key not in self._batch:
            self._batch[key] = Step(call_id)
            conversation.earlier_steps.append(self._batch[key])
        return self._batch[key]


def _later(known: Outcome | None, read: Outcome | None) -> Outcome | None:
    """A result that shows no trouble does not undo a record that told of some."""
    return known if known and read in (None, "passed") else read


def with_status(output: object, status: object) -> str:
    """A command's output, and its exit status unless that is 0: a failure may print nothing."""
    return text_of([output, f"Exit code: {status}" if status else None])


def tells_of_failure(result: str) -> bool:
    """Whether the line with which an agent heads a command's output gives a status other than 0."""
    return _FAILURE.search(result[: tool_results.NOTICE_CHARACTERS].partition("\n")[0]) is not None


def hashes(*values: object) -> tuple[str, ...]:
    """Those that name a commit."""
    return tuple(value for value in values if isinstance(value, str) and _HASH.fullmatch(value))


def _remember(calls: dict[str, str], name: str, call_id: str) -> None:
    calls[name] = call_id
    if len(calls) > MAX_AWAITED:
        del calls[next(iter(calls))]


def _job(name: str) -> str:
    """A checksum, since the name is from a message's text and the cursor outlives that."""
    return str(zlib.crc32(name.encode()))


def _whole_number(value: object) -> int | None:
    return value if type(value) is int and abs(value) <= MAX_EXIT_CODE else None


def _lines_after_command(arguments: object) -> int | None:
    if not isinstance(arguments, dict):
        return None
    fields = list(arguments.items())
    at = next((n for n, (name, _) in enumerate(fields) if tool_calls.COMMAND_FIELD.fullmatch(name)), None)
    return None if at is None else render_call("", dict(fields[at + 1 :])).count("\n")
