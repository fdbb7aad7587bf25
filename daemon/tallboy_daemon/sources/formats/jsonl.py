"""Anyone's own agent: objects with a role and content, one on each line or in the lists of a JSON document."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ijson
import msgspec

from tallboy.textfiles import MAX_FILE_BYTES, decode_utf8
from tallboy.words import ROLES, Role
from tallboy_daemon.sources.base import Batch, Conversation, Cursor, Message, Source, Unreadable
from tallboy_daemon.sources.toolkit.content import epoch_ms, text_of
from tallboy_daemon.sources.toolkit.decoding import head_records, string
from tallboy_daemon.sources.toolkit.lines import read_lines
from tallboy_daemon.sources.toolkit.records import RecordParser, from_start, read_document
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.streams import LineStream, open_log, own_encoding, read_head
from tallboy_daemon.sources.toolkit.text_keys import Lineage, loosened, occurrence_key, session_for
from tallboy_daemon.text import surrogates

_ROLES: dict[str, Role] = {role: role for role in ROLES}
_ROLES |= {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant", "gpt": "assistant"}
_ROLES |= {"agent": "assistant", "reasoning": "thinking", "tool": "tool_result", "function": "tool_result"}
_NOISE_ROLES = ("system", "developer")
_ROLE_FIELDS = ("role", "speaker", "sender", "author", "from")
_CONTENT_FIELDS = ("content", "text", "message", "parts", "value")
_ID_FIELDS = ("id", "uuid", "message_id", "messageId")
_TIME_FIELDS = ("time", "timestamp", "ts", "created_at", "createdAt", "created", "date")
_SESSION_FIELDS = ("session", "session_id", "sessionId", "conversation_id", "conversationId", "thread_id")
_LIST_FIELDS = ("messages", "conversation", "conversations", "history", "turns")
_LISTS = ("item", *(f"{outer}{name}.item" for outer in ("", "item.") for name in _LIST_FIELDS))
"""Where a document's messages may be, as ijson names the places."""
UNIQUE_ID_CHARACTERS = 16
"""A shorter id may be a counter, which every log begins anew."""


class GenericParser(RecordParser):
    def __init__(self, path: Path, saved: Cursor, file_session: str, read_before: int = 0) -> None:
        """`read_before` is how many records format 1 has read."""
        super().__init__(path, saved)
        self._file_session, self._read_before = file_session, read_before
        self._ended: list[Conversation] = []
        self._traced, *lineage = saved.get("lineage", [None])
        self._lineage = Lineage(*lineage)
        if not saved:
            self.session = file_session

    def parse(self, record: dict[str, Any]) -> None:
        messages = _first(record, _LIST_FIELDS)
        if isinstance(messages, list) and _first(record, _ROLE_FIELDS) is None:
            self._whole_conversation(record, messages)
        else:
            self._turn(_unwrapped(record))

    def take_batch(self, position: Cursor) -> Batch:
        batch = super().take_batch(position)
        batch.conversations, self._ended = self._ended + batch.conversations, []
        for conversation in batch.conversations:
            if conversation.session.startswith(self._file_session):
                self._trace(conversation)
        batch.cursor |= {"file_session": self._file_session, "labelled": True}
        batch.cursor["lineage"] = [self._traced, *msgspec.structs.astuple(self._lineage)]
        return batch

    def _trace(self, conversation: Conversation) -> None:
        if conversation.session != self._traced:
            self._traced, self._lineage = conversation.session, Lineage()
        for message in conversation.messages:
            time = message.time if self.dated else ""
            message.lineage = self._lineage.extend(f"{time}{message.text}")

    def _whole_conversation(self, record: dict[str, Any], messages: list[Any]) -> None:
        name = _first(record, _ID_FIELDS) or self.number
        self.session = self._file_session if name == 1 else f"{self._file_session}-{name}"
        self.cwd, self.state = None, {}
        self._place(record)
        self.conversation.title = string(record.get("title"))
        for message in messages:
            with self.one_record():
                self._turn(_unwrapped(message))

    def _place(self, record: dict[str, Any]) -> None:
        session = _first(record, _SESSION_FIELDS)
        if isinstance(session, str | int) and session != "" and str(session) != self.session:
            self.session, self.cwd = str(session), None
        self.cwd = text_of(record.get("cwd")) or self.cwd
        begun = self._conversations.get(self.session)
        if begun and begun.messages and self.cwd and self.cwd != begun.cwd:
            # It may be another project's session of the same name.
            self._ended.append(self._conversations.pop(self.session))
        self.set_time(_first(record, _TIME_FIELDS))

    def _turn(self, record: dict[str, Any]) -> None:
        self._place(record)
        name = _role_name(record)
        content = _first(record, _CONTENT_FIELDS)
        if name in _NOISE_ROLES:
            self.noise += 1
        elif content is None and _first(record, _ROLE_FIELDS) is None:
            self.skip_unknown(record)
        elif name not in _ROLES or (content is None and not record.get("tool_calls")):
            self.unparsed += 1
        else:
            said = self.conversation.messages
            before = len(said)
            try:
                self._message(record, _ROLES[name], content)
            finally:
                said[before:] = [self._loosened(message, record) for message in said[before:]]

    def _loosened(self, said: Message, record: dict[str, Any]) -> Message:
        message, identifier = loosened(said), _first(record, _ID_FIELDS)
        message.label = message.key
        message.unique = len(str(identifier)) >= UNIQUE_ID_CHARACTERS
        message.counted = str(identifier).isdecimal() or (
            not message.unique and str(identifier)[-1:].isdecimal()
        )
        message.stamp = str(identifier if message.unique else epoch_ms(_first(record, _TIME_FIELDS)) or "")
        message.dated = bool(message.stamp)
        message.origin = "" if self.session.startswith(self._file_session) else self.session
        message.read_before = self.number <= self._read_before
        return message

    def _message(self, record: dict[str, Any], role: Role, content: object) -> None:
        identifier = _first(record, _ID_FIELDS)
        from_text = identifier is None
        if from_text:
            identity = f"{self.session}:{role}:{text_of([content, record.get('tool_calls')])}"
            time = epoch_ms(_first(record, _TIME_FIELDS))
            if time != self.state.get("counted_at"):
                self.state.update(counted_at=time, dated={})
            counts = self.state.setdefault("dated" if time else "undated", {})
            identifier = f"{time}:{occurrence_key(identity, counts)}"
        key = f"{self.session}:{identifier}"
        blocks = [*(content if isinstance(content, list) else [content]), *(record.get("tool_calls") or ())]
        steps = [block for block in blocks if _is_step(block)]
        text = text_of([block for block in blocks if not _is_step(block)])
        if role == "tool_result":
            failed = bool(record.get("is_error"))
            self.say_result(key, text, record.get("tool_call_id"), Status(failed), key_from_text=from_text)
        else:
            self.say(key, role, text, key_from_text=from_text)
        for index, step in enumerate(steps):
            self._step(f"{key}:{index}", step, from_text)

    def _step(self, key: str, step: dict[str, Any], from_text: bool) -> None:
        if step.get("type") == "thinking":
            self.say(key, "thinking", text_of(step.get("thinking")), key_from_text=from_text)
        elif step.get("type") == "tool_result":
            text, failed = text_of(step.get("content")), bool(step.get("is_error"))
            self.say_result(key, text, step.get("tool_use_id"), Status(failed), key_from_text=from_text)
        else:
            call = step.get("function", step)
            arguments = _first(call, ("arguments", "input"))
            self.say_call(key, call["name"], arguments, step.get("id"), key_from_text=from_text)


def is_message(record: dict[str, Any]) -> bool:
    record = _unwrapped(record)
    return _role_name(record) in _ROLES and _first(record, _CONTENT_FIELDS) is not None


def lists_messages(head: bytes) -> bool:
    """Whether the first JSON value, which the head may cut off, has a list with a known role and content."""
    data = b"".join(surrogates.replaced_in_json([decode_utf8(head).encode()]))
    with_role, with_content = set(), set()
    with suppress(ijson.JSONError):
        for prefix, _, value in ijson.parse(data):
            place, _, name = prefix.rpartition(".")
            if name in _ROLE_FIELDS and str(value).strip().lower() in _ROLES:
                with_role.add(place)
            elif value in _CONTENT_FIELDS:  # Its key, since its value may be cut off.
                with_content.add(prefix)
    return not (with_role & with_content).isdisjoint(_LISTS)


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    inner = record.get("message")
    return inner | record | {"message": None} if isinstance(inner, dict) else record


def _role_name(record: dict[str, Any]) -> str:
    return str(_first(record, _ROLE_FIELDS)).strip().lower()


def _first(record: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)


def _is_step(block: object) -> bool:
    """Whether a block is thinking or tool traffic, in Anthropic's or OpenAI's shape."""
    if not isinstance(block, dict):
        return False
    return "function" in block or block.get("type") in ("thinking", "tool_use", "tool_result")


class GenericJsonl(Source):
    agent = "jsonl"
    named_by_path = True

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        session = (cursor or {}).get("file_session") or session_for(path)
        if _is_document(path):
            return from_start(_read_document(path, session))
        read_before = 0
        if cursor and "offset" in cursor and "labelled" not in cursor:  # Format 1 kept no thread of it.
            with open_log(path) as file:
                read_before = cursor["number"] * (LineStream(file, cursor["offset"]).guard == cursor["guard"])
            cursor = None
        parser = partial(_Lines, file_session=session, read_before=read_before)
        return read_lines(path, cursor, parser, finished=finished)

    def matches(self, path: Path) -> bool:
        return _is_named_as_lines(path)

    def recognises(self, path: Path, head: bytes) -> bool:
        in_lines = head.lstrip().startswith(b"{") and any(map(is_message, head_records(head)))
        return in_lines or lists_messages(head)


class _Lines(GenericParser):
    """A home-made program writes in its system's encoding, which is asked for once a line is not UTF-8."""

    def feed(self, line: bytes | None) -> None:
        if line and line.rstrip().endswith(b"}") and decode_utf8(line).encode() != line:
            line = line.decode(self._encoding, "replace").encode()
        super().feed(line)

    @cached_property
    def _encoding(self) -> str:
        return own_encoding(self.path, MAX_FILE_BYTES) or "utf-8"  # One damaged line must not stop a log.


def _is_document(path: Path) -> bool:
    """One JSON value, rather than one on each line."""
    head = read_head(path).lstrip()
    first_line, newline, _ = head.partition(b"\n")
    laid_out = bool(newline) and not _is_named_as_lines(path) and not any(head_records(first_line))
    return (laid_out or head.startswith(b"[")) and lists_messages(head)


def _is_named_as_lines(path: Path) -> bool:
    return path.name.removesuffix(".zst").endswith((".jsonl", ".ndjson"))


def _read_document(path: Path, session: str) -> Iterator[Batch]:
    if not (encoding := own_encoding(path, MAX_FILE_BYTES)):
        raise Unreadable(f"the encoding of {path.name} cannot be told; save it as UTF-8")
    document = read_document(path, object, encoding)
    parser = GenericParser(path, {}, session)
    for record in document if isinstance(document, list) else [document]:
        parser.number += 1
        parser.take(record)
        if parser.full:
            yield parser.take_batch({})
    yield parser.take_batch({})
