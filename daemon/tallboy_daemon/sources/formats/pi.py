"""pi: one JSONL file of entries per session. OpenClaw writes the same entries."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Conversation, Cursor, named_folder
from tallboy_daemon.sources.toolkit.content import compact_json, epoch_ms, text_of
from tallboy_daemon.sources.toolkit.decoding import head_records, identifier, string
from tallboy_daemon.sources.toolkit.lines import Flags, LineSource
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.text_keys import digest
from tallboy_daemon.sources.toolkit.tools import is_own_tool

Entry = dict[str, Any]

MAX_NESTING = 12
"""How many folders below its parent's a subagent's log is looked for."""

_SESSION_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")
_SKILL = re.compile(r'<skill name="([^"\n]*)" location="[^"\n]*">\n.*?\n</skill>(?:\n\n|\s*\Z)', re.DOTALL)


def without_skill(prompt: str) -> str:
    """The command as it was typed, where pi has put a skill's whole file in its place."""
    skill = _SKILL.match(prompt)
    return f"/skill:{skill[1]} {prompt[skill.end() :]}".rstrip() if skill else prompt


class PiParser(RecordParser):
    noise_types = frozenset((
        "model_change", "thinking_level_change", "usage", "custom", "custom_message", "label", "context_edit",
        "branch_summary",
    ))  # fmt: skip

    def parse(self, record: Entry) -> None:
        kind = record["type"]
        self.set_time(record.get("timestamp"))
        if kind == "message":
            self._message(record)
        elif kind == "session":
            self.header(record)
        elif kind == "session_info":
            self.conversation.title = string(record.get("name"))
        elif kind == "compaction":
            self.conversation.compacted = self.time
            self.noise += 1
        elif kind in self.noise_types:
            self.noise += 1
        else:
            self.skip_unknown(record)

    def header(self, header: Entry) -> None:
        self.session, self.cwd = identifier(header["id"]), string(header.get("cwd"))
        forked = header.get("parentSession") or header.get("branchedFrom")
        self.state["forked"] = epoch_ms(header.get("timestamp")) if forked else None

    def key(self, entry: Entry) -> tuple[str, Flags]:
        """An entry's key, and the flags of its messages.

        pi invents ids when it upgrades an old file, so the key is made of what an upgrade and a fork keep.
        """
        message = entry["message"]
        stamp = f"{epoch_ms(entry.get('timestamp') or message.get('timestamp')) or self.session}"
        last_stamp, count = self.state.get("same_time", ("", 0))
        count = count + 1 if stamp == last_stamp else 0
        self.state["same_time"] = [stamp, count]
        content = [message.get(name) for name in ("role", "content", "command", "toolCallId")]
        flags: Flags = {"key_from_text": True, "inherited": self.time < (self.state.get("forked") or 0)}
        return f"{stamp}:{count}:{digest(compact_json(content))}", flags

    def user(self, key: str, message: Entry, flags: Flags) -> None:
        self.say(key, "user", without_skill(text_of(message["content"])), **flags)

    def assistant(self, key: str, message: Entry, flags: Flags) -> None:
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        for index, block in enumerate(blocks):
            with self.one_record():
                self.block(f"{key}:{index}", block, flags)

    def block(self, key: str, block: Entry, flags: Flags) -> None:
        if block["type"] == "thinking":
            self.say(key, "thinking", block.get("thinking", ""), **flags)
        elif block["type"] == "toolCall":
            self.say_call(key, block["name"], block.get("arguments"), string(block.get("id")), **flags)
        elif block["type"] in ("text", "image"):
            self.say(key, "assistant", text_of(block), **flags)
        else:
            self.skip_unknown(block)

    def _message(self, entry: Entry) -> None:
        message = entry["message"]
        role = message["role"]
        self.set_time(entry.get("timestamp") or message.get("timestamp"))
        key, flags = self.key(entry)
        if role == "user":
            self.user(key, message, flags)
        elif role == "assistant":
            self.assistant(key, message, flags)
        elif role == "toolResult" and not is_own_tool(message.get("toolName") or ""):
            status = Status(bool(message.get("isError")), _exit_code(message))
            self.say_result(key, text_of(message.get("content")), message.get("toolCallId"), status, **flags)
        elif role == "bashExecution":
            status = Status(exit_code=message.get("exitCode"), stopped=bool(message.get("cancelled")))
            self.say_command(key, message["command"], text_of(message.get("output")), status, **flags)
        elif role in ("toolResult", "system", "custom", "hookMessage", "compactionSummary", "branchSummary"):
            self.noise += 1
        else:
            self.skip_unknown(message | {"role": None})


def _exit_code(result: Entry) -> object:
    details = result.get("details")
    return details.get("exitCode") if isinstance(details, dict) else None


class _Parser(PiParser):
    """A subagent's log lies below a folder that is named like its parent's log."""

    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        self._parent = _session_above(path.parent)

    def new_conversation(self) -> Conversation:
        return Conversation(session=self.session, automatic=bool(self._parent), parent=self._parent)

    def parse(self, record: Entry) -> None:
        if self._parent and "forked" not in self.state and record.get("type") != "session":
            self.noise += 1  # Without a header, it is another of the files that a run leaves.
        else:
            super().parse(record)

    def user(self, key: str, message: Entry, flags: Flags) -> None:
        if self._parent and not flags["inherited"]:
            self.say(key, "brief", text_of(message["content"]), **flags)
        else:
            super().user(key, message, flags)


def _session_above(folder: Path) -> str | None:
    """The outermost, as that is the one which the person knows of and may forget."""
    names = (_SESSION_NAME.fullmatch(name) for name in folder.parts[-MAX_NESTING:])
    return next((name[1] for name in names if name), None)


def session_header(head: bytes) -> Entry | None:
    first = next(head_records(head), {})
    return first if first.get("type") == "session" and "id" in first and "timestamp" in first else None


class Pi(LineSource):
    agent = "pi"
    version = 2
    parser = _Parser

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        folder = named_folder(home, environment, "PI_CODING_AGENT_DIR", home / ".pi" / "agent")
        return [named_folder(home, environment, "PI_CODING_AGENT_SESSION_DIR", folder / "sessions")]

    def descends(self, folder: Path) -> bool:
        return (
            folder.name.startswith("--")
            or folder.name in ("agent", "sessions")
            or bool(_session_above(folder))
        )

    def matches(self, path: Path) -> bool:
        return path.suffix == ".jsonl"

    def recognises(self, path: Path, head: bytes) -> bool:
        return session_header(head) is not None
