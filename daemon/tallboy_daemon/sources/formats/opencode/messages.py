"""OpenCode's messages, whichever layout holds them.

An upgrade keeps the ids of messages but not of parts, so a part is keyed by its place among
the parts of its type.
"""

from collections import Counter
from typing import Any

from msgspec import Struct

from tallboy_daemon.sources.toolkit.content import error_text, placeholder, text_of
from tallboy_daemon.sources.toolkit.decoding import loads, string
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.steps import Status

Data = dict[str, Any]

_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "agent", "subtask", "retry", "compaction")
_NOISE_TYPES = ("system", "synthetic", "compaction", "idle", "skill")


class Part(Struct):
    data: Data | str | None
    """Decoded, or JSON; None if it could not be read."""
    new: bool = True


class Stored(Struct, kw_only=True):
    """One message. The 2.x layout has no `parts`: they are in its data."""

    key: str
    role: str
    data: Data
    parts: list[Part] | None = None
    new: bool = True
    inherited: bool = False


class OpenCodeParser(RecordParser):
    _subagent = False

    def enter(self, session: str, directory: object, title: object, subagent: bool) -> None:
        """`subagent` only if the parent session is there to show that a model wrote the prompts."""
        self.session, self.cwd, self._subagent = session, string(directory), subagent
        self.conversation.title = string(title)

    def parse(self, record: Stored) -> None:
        data = record.data
        self.set_time((data.get("time") or {}).get("created"))
        self.cwd = self.cwd or string((data.get("path") or {}).get("cwd"))
        if record.role == "user":
            self._user(record)
        elif record.role == "assistant" and data.get("summary") is not True:
            self._assistant(record)
        elif record.role == "shell":
            output = data.get("output")
            text = text_of(output.get("output", output) if isinstance(output, dict) else output)
            self.say_command(
                record.key,
                data["command"],
                text,
                Status(exit_code=_exit_code(data)),
                inherited=record.inherited,
            )
        else:
            with self.counting(record.new):
                self._other(record)

    def _other(self, message: Stored) -> None:
        role = message.role
        if role in ("assistant", "compaction"):
            self.conversation.compacted = self.time
        if role in ("assistant", *_NOISE_TYPES) or role.endswith("-switched"):
            self.noise += 1
        else:
            self.skip_unknown({"data": [message.data, *map(_decoded, message.parts or ())]})

    def _user(self, message: Stored) -> None:
        texts = [message.data["text"]] if message.parts is None else []
        for part in message.parts or ():
            with self.counting(part.new), self.one_record():
                data = _decoded(part)
                if _is_noise(data) or data["type"] == "file":
                    self.noise += 1
                elif "text" in data or data["type"] == "text":
                    texts.append(data["text"])
                else:
                    self.skip_unknown(data)
        self.say(
            message.key, "brief" if self._subagent else "user", text_of(texts), inherited=message.inherited
        )

    def _assistant(self, message: Stored) -> None:
        parts = message.parts
        if parts is None:
            parts = [Part(data, message.new) for data in message.data["content"]]
        seen: Counter[str] = Counter()
        for part in parts:
            with self.counting(part.new), self.one_record():
                data = _decoded(part)
                if _is_noise(data):
                    self.noise += 1
                else:
                    seen[data["type"]] += 1
                    self._part(f"{message.key}:{data['type']}:{seen[data['type']]}", data, message.inherited)

    def _part(self, key: str, part: Data, inherited: bool) -> None:
        if part["type"] == "text":
            self.say(key, "assistant", part["text"], inherited=inherited)
        elif part["type"] == "reasoning":
            self.say(key, "thinking", part["text"], inherited=inherited)
        elif part["type"] == "file":
            self.say(key, "assistant", placeholder(part.get("mime")), inherited=inherited)
        elif part["type"] != "tool":
            self.skip_unknown(part)
        elif (state := part["state"]).get("status") not in ("pending", "streaming"):
            self.say_call(key, part.get("tool") or part["name"], state.get("input"), key, inherited=inherited)
            error = error_text(state.get("error"))
            result = text_of([state.get("output") or state.get("content"), error])
            failed = {"completed": False, "error": True}.get(str(state.get("status")))
            status = Status(failed, _exit_code(state.get("metadata")))
            self.say_result(f"{key}:result", result, key, status, inherited=inherited)


def _exit_code(fields: object) -> object:
    return fields.get("exit") if isinstance(fields, dict) else None


def _decoded(part: Part) -> Data:
    data = loads(part.data) if isinstance(part.data, str) else part.data
    if not isinstance(data, dict):
        raise TypeError("not a part")
    return data


def _is_noise(part: Data) -> bool:
    return part["type"] in _BOOKKEEPING or bool(part.get("synthetic") or part.get("ignored"))
