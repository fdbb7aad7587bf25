"""Reads an appending JSONL log from a cursor. A format supplies only a `LineParser`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, TypedDict, Unpack

import msgspec

from tallboy.words import Role
from tallboy_daemon.sources.base import (
    BATCH_BYTES,
    Batch,
    Conversation,
    Cursor,
    FileChange,
    Message,
    Source,
    Step,
)
from tallboy_daemon.sources.toolkit.content import epoch_ms, holds_speech, without_data_urls
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads, loads_or, whole_records
from tallboy_daemon.sources.toolkit.own_traffic import OwnTraffic
from tallboy_daemon.sources.toolkit.steps import TYPED, UNSAID, Status, Steps, hashes
from tallboy_daemon.sources.toolkit.streams import LineStream, lines_of, open_log
from tallboy_daemon.sources.toolkit.tools import file_changes, parse_arguments, render_call

MAX_REREAD_BYTES = 16 << 20
"""Up to this size, a log that was written to without growing is read again: it was edited in place."""

_UNDECODED = msgspec.json.Decoder(msgspec.Raw)


class Flags(TypedDict, total=False):
    """Those of `Message` that a format sets on whatever it says."""

    key_from_text: bool
    inherited: bool
    subagent: bool
    copied: bool


class Details(Flags, total=False):
    changes: tuple[FileChange, ...]
    steps: tuple[Step, ...]
    commits: tuple[str, ...]


class LineParser(ABC):
    """Turns one log's records into messages.

    `session`, `cwd`, `time` and `state` carry over from one reading to the next. `state` is small JSON, and
    never holds what anyone said. A record that makes `parse` raise one of `BAD_RECORD` counts as unparsed.
    """

    decoder: ClassVar[msgspec.json.Decoder[Any]] = msgspec.json.Decoder(dict)

    def __init__(self, path: Path, saved: Cursor) -> None:
        self.path = path
        self.session: str = saved.get("session") or path.name.partition(".")[0]
        self.cwd: str | None = saved.get("cwd")
        self.time: int = saved.get("time") or int(path.stat().st_mtime * 1000)
        self.dated = bool(saved.get("time"))
        """Until a record gives a time, each reading takes the file's own, which a pause is checked against."""
        self.number: int = saved.get("number", 0)
        """Of the record being parsed, from 1. Blank lines do not count."""
        self.state: dict[str, Any] = deepcopy(saved.get("state", {}))
        self.noise = 0
        self.unparsed = 0
        self._own = OwnTraffic(saved)
        self._tracker = Steps(saved)
        self.branch: str | None = None
        """The git branch of the messages that follow. It is the user's text, so no cursor keeps it."""
        self._branch_said = not saved.get("branch_unsaid")
        self._conversations: dict[str, Conversation] = {}

    @abstractmethod
    def parse(self, record: Any) -> None:
        """Handles one decoded line: says its messages, adds one to `noise`, or calls `skip_unknown`."""

    def skip_unknown(self, record: Any) -> None:
        """Agents add bookkeeping in every release. Only what may be conversation counts as unparsed."""
        if not isinstance(record, dict) or holds_speech(record):
            self.unparsed += 1
        else:
            self.noise += 1

    @property
    def conversation(self) -> Conversation:
        """This batch's part of the current session, for setting its title and the like."""
        if self.session not in self._conversations:
            self._conversations[self.session] = self.new_conversation()
        conversation = self._conversations[self.session]
        conversation.cwd = conversation.cwd or self.cwd
        return conversation

    def new_conversation(self) -> Conversation:
        """Override it to give every batch a wing or session keys."""
        return Conversation(session=self.session)

    def set_time(self, value: object) -> None:
        """Dates the messages that follow. With a missing or absurd time, the last good one stands."""
        if time := epoch_ms(value):
            self.time, self.dated = time, True

    def say(self, key: str, role: Role, text: str, **details: Unpack[Details]) -> None:
        """Adds a message, unless it is blank."""
        if text and not text.isspace():
            message = Message(key, role, without_data_urls(text), self.time, branch=self.branch, **details)
            self.conversation.messages.append(message)
            self._branch_said = True

    def begin_on(self, branch: object) -> None:
        """For a log that names its branch only in its header."""
        self.branch = branch if isinstance(branch, str) and branch else None
        self._branch_said = self.branch is None

    def say_call(
        self, key: str, name: str, arguments: object, call_id: str | None, **flags: Unpack[Flags]
    ) -> None:
        """Adds a tool call, unless it is to Tallboy. `arguments` may be a JSON string."""
        arguments = parse_arguments(arguments)
        text = render_call(name, arguments)
        step = self._tracker.call(self.session, call_id, text, arguments, key)
        if self._own.note_call(name, arguments, call_id):
            self.noise += 1
        else:
            self.say(key, "tool_call", text, steps=(step,), changes=file_changes(name, arguments), **flags)

    def say_result(
        self, key: str, text: str, call_id: str | None, status: Status = UNSAID, **flags: Unpack[Flags]
    ) -> None:
        """Adds a tool's result, unless it holds Tallboy's output."""
        steps = self._tracker.result(self.conversation, call_id, text, status)
        if self._own.note_result(text, call_id):
            self.noise += 1
        else:
            self.say(key, "tool_result", text, steps=steps, commits=hashes(*status.commits), **flags)

    def note_ending(self, call_id: str | None, status: Status) -> None:
        """For a record that tells how a call ended, and is not its result."""
        self._tracker.ended(self.conversation, call_id, status)

    def typed_step(self) -> tuple[Step, ...]:
        """For a prompt that is a shell command."""
        return (self._tracker.call(self.session, TYPED, "shell"),)

    def is_own_command(self, command: str) -> bool:
        """Whether a shell command that the person ran is left out. Its output has the call id `TYPED`."""
        own = self._own.note_call("shell", {"command": command}, TYPED)
        self.noise += own
        return own

    def say_command(
        self, key: str, command: str, output: str, status: Status, **flags: Unpack[Flags]
    ) -> None:
        """Adds a shell command that the person ran, and its output."""
        steps = self.typed_step()
        if not self.is_own_command(command):
            self.say(key, "user", "!" + command, steps=steps, **flags)
        self.say_result(f"{key}:output", output, TYPED, status, **flags)

    def feed(self, line: bytes | None) -> None:
        """Parses one line. None stands for a line that was too long to read."""
        if line is not None and not line.startswith(b"{") and _is_blank(line):
            return
        self.number += 1
        if line is None:
            self.unparsed += 1
        elif not self._feed_record(line):
            records, damaged = whole_records(line)
            fed = [self._feed_record(record) for record in records]
            self.unparsed += damaged or not all(fed)

    def _feed_record(self, line: bytes) -> bool:
        """Whether it is JSON."""
        try:
            record = loads(line, self.decoder)
        except msgspec.ValidationError:
            if not _is_json(line):
                return False
            self.misfit(loads_or(line, {}))
            return True
        except BAD_RECORD:
            return False
        try:
            self.parse(record)
        except BAD_RECORD:
            self.unparsed += 1
        return True

    def misfit(self, record: dict[str, Any]) -> None:
        """Handles JSON that `decoder` refuses. What is no object comes as an empty one."""
        self.unparsed += 1

    def take_batch(self, position: Cursor) -> Batch:
        """What was parsed since the last batch."""
        cursor = position | {
            "session": self.session,
            "cwd": self.cwd,
            "time": self.time if self.dated else None,
        }
        cursor |= {"number": self.number, "state": deepcopy(self.state)} | self._tracker.end_batch()
        cursor |= {} if self._branch_said else {"branch_unsaid": True}
        cursor |= self._own.saved
        conversations = list(self._conversations.values())
        batch = Batch(cursor=cursor, conversations=conversations, noise=self.noise, unparsed=self.unparsed)
        self._conversations, self.noise, self.unparsed = {}, 0, 0
        return batch


class LineSource(Source):
    """A source whose logs are appending JSONL, plain or compressed."""

    parser: ClassVar[type[LineParser]]

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        return read_lines(path, cursor, self.parser, finished=finished)


def read_lines(
    path: Path, cursor: Cursor | None, parser_type: Callable[[Path, Cursor], LineParser], *, finished: bool
) -> Iterator[Batch]:
    """Batches of what follows `cursor`, or of the whole log if it is no longer the one that was read."""
    with open_log(path) as file:
        status = os.fstat(file.fileno())
        resumed = _resume(file, status, cursor) if cursor else None
        saved = cursor if cursor and resumed else {}
        stream = resumed or LineStream(file)
        parser = parser_type(path, saved)
        restarted = resumed is None
        if saved.get("branch_unsaid"):
            parser.begin_on(_branch_in_header(path, parser_type(path, {})))

        def take_batch(**extra: bool) -> Batch:
            nonlocal restarted
            identity = {"inode": status.st_ino, "size": status.st_size, "modified": status.st_mtime_ns}
            batch = parser.take_batch(identity | {"offset": stream.offset, "guard": stream.guard} | extra)
            batch.restarted, restarted = restarted, False
            return batch

        untaken = False
        for lines in stream:
            for line in lines:
                parser.feed(line)
            lines.clear()  # a line may be huge, and the batch is held while it is stored
            # A short log comes as one batch even without its last newline, so that a copy is seen whole.
            untaken = stream.offset < status.st_size < BATCH_BYTES
            if not untaken:
                yield take_batch()
        if stream.rest != b"" and not saved.get("torn") and (finished or _is_whole_object(stream.rest)):
            yield take_batch(torn=not _feed_last_line(stream, parser))
        elif restarted or untaken:
            yield take_batch()


def with_title(batches: Iterator[Batch], cursor: Cursor | None, title: str | None) -> Iterator[Batch]:
    """For a title in a file beside the log. It usually comes after the reply, so the log need not have grown."""
    idle = True
    for batch in batches:
        idle = False
        for conversation in batch.conversations:
            conversation.title = title
        yield batch
    if idle and cursor and title:
        yield Batch(cursor=cursor, conversations=[Conversation(session=cursor["session"], title=title)])


def _branch_in_header(path: Path, parser: LineParser) -> str | None:
    for line in lines_of(path):
        parser.feed(line)
        if parser.branch:
            break
    return parser.branch


def _resume(file: BinaryIO, status: os.stat_result, cursor: Cursor) -> LineStream | None:
    if "offset" not in cursor or cursor.get("inode") != status.st_ino or status.st_size < cursor["size"]:
        return None
    if status.st_size == cursor["size"]:
        if status.st_mtime_ns != cursor["modified"] and status.st_size <= MAX_REREAD_BYTES:
            return None
    elif cursor.get("torn"):
        return None  # the line that was counted as unparsed has found its end
    stream = LineStream(file, cursor["offset"])
    return stream if stream.guard == cursor["guard"] else None


def _feed_last_line(stream: LineStream, parser: LineParser) -> bool:
    """Whether the line was whole. If not, the offset stays before it, in case its writer returns."""
    parser.feed(stream.rest)
    if stream.rest is None or not (_is_blank(stream.rest) or _is_json(stream.rest)):
        return False
    stream.consume_rest()
    return True


def _is_whole_object(line: bytes | None) -> bool:
    """Nothing can be added to it, and its log may be gone before it has settled."""
    return line is not None and line.rstrip().endswith(b"}") and _is_json(line)


def _is_blank(line: bytes) -> bool:
    return not line.strip(b" \t\r\0\xef\xbb\xbf")


def _is_json(line: bytes) -> bool:
    try:
        loads(line, _UNDECODED)
    except BAD_RECORD:
        return False
    return True
