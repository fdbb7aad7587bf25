"""Anyone's own agent: a JSON object a line, with a role and content."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tallboy.words import ROLES, Role
from tallboy_daemon.sources.base import Batch, Cursor, Source
from tallboy_daemon.sources.content import epoch_ms, text_of
from tallboy_daemon.sources.decoding import head_records
from tallboy_daemon.sources.lines import LineParser, read_lines
from tallboy_daemon.sources.text_keys import occurrence_key, session_for

_ROLES: dict[str, Role] = {role: role for role in ROLES}
_ROLES |= {"human": "user", "ai": "assistant", "model": "assistant", "bot": "assistant", "gpt": "assistant"}
_ROLES |= {"agent": "assistant", "reasoning": "thinking", "tool": "tool_result", "function": "tool_result"}
_NOISE_ROLES = ("system", "developer")
_ROLE_FIELDS = ("role", "speaker", "sender", "author", "from")
_CONTENT_FIELDS = ("content", "text", "message", "parts", "value")
_ID_FIELDS = ("id", "uuid", "message_id", "messageId")
_TIME_FIELDS = ("time", "timestamp", "ts", "created_at", "createdAt", "created", "date")
_SESSION_FIELDS = ("session", "session_id", "sessionId", "conversation_id", "conversationId", "thread_id")


class _Parser(LineParser):
    def __init__(self, path: Path, saved: Cursor, file_session: str) -> None:
        super().__init__(path, saved)
        if not saved:
            self.session = file_session

    def parse(self, record: dict[str, Any]) -> None:
        record = _unwrapped(record)
        session = _first(record, _SESSION_FIELDS)
        if isinstance(session, str | int) and session != "" and str(session) != self.session:
            self.session, self.cwd = str(session), None
        self.cwd = self.cwd or text_of(record.get("cwd")) or None
        self.set_time(_first(record, _TIME_FIELDS))
        name = _role_name(record)
        content = _first(record, _CONTENT_FIELDS)
        if name in _NOISE_ROLES:
            self.noise += 1
        elif name not in _ROLES or (content is None and not record.get("tool_calls")):
            self.unparsed += 1
        else:
            self._message(record, _ROLES[name], content)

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
            self.say_result(key, text, record.get("tool_call_id"), key_from_text=from_text)
        else:
            self.say(key, role, text, key_from_text=from_text)
        for index, step in enumerate(steps):
            self._step(f"{key}:{index}", step, from_text)

    def _step(self, key: str, step: dict[str, Any], from_text: bool) -> None:
        if step.get("type") == "thinking":
            self.say(key, "thinking", text_of(step.get("thinking")), key_from_text=from_text)
        elif step.get("type") == "tool_result":
            self.say_result(
                key, text_of(step.get("content")), step.get("tool_use_id"), key_from_text=from_text
            )
        else:
            call = step.get("function", step)
            arguments = _first(call, ("arguments", "input"))
            self.say_call(key, call["name"], arguments, step.get("id"), key_from_text=from_text)


class GenericJsonl(Source):
    agent = "jsonl"
    named_by_path = True

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        session = (cursor or {}).get("file_session") or session_for(path)
        for batch in read_lines(path, cursor, partial(_Parser, file_session=session), finished=finished):
            batch.cursor["file_session"] = session
            yield batch

    def matches(self, path: Path) -> bool:
        return path.name.removesuffix(".zst").endswith((".jsonl", ".ndjson"))

    def recognises(self, path: Path, head: bytes) -> bool:
        return head.lstrip().startswith(b"{") and any(
            _role_name(record) in _ROLES and _first(record, _CONTENT_FIELDS) is not None
            for record in map(_unwrapped, head_records(head))
        )


def _unwrapped(record: dict[str, Any]) -> dict[str, Any]:
    inner = record.get("message")
    return inner | record | {"message": None} if isinstance(inner, dict) else record


def _role_name(record: dict[str, Any]) -> str:
    return str(_first(record, _ROLE_FIELDS)).lower()


def _first(record: dict[str, Any], names: tuple[str, ...]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)


def _is_step(block: object) -> bool:
    """Whether a block is thinking or tool traffic, in Anthropic's or OpenAI's shape."""
    if not isinstance(block, dict):
        return False
    return "function" in block or block.get("type") in ("thinking", "tool_use", "tool_result")
