"""pi: one JSONL file of entries per session. OpenClaw writes the same entries."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import named_folder
from tallboy_daemon.sources.content import compact_json, epoch_ms, text_of
from tallboy_daemon.sources.decoding import head_records, identifier, string
from tallboy_daemon.sources.lines import LineSource
from tallboy_daemon.sources.records import Flags, RecordParser
from tallboy_daemon.sources.text_keys import digest
from tallboy_daemon.sources.tools import is_own_tool

Entry = dict[str, Any]


class PiParser(RecordParser):
    noise_types = frozenset(
        (
            "model_change",
            "thinking_level_change",
            "usage",
            "custom",
            "custom_message",
            "label",
            "context_edit",
        )
    )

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
        elif kind == "branch_summary" or kind in self.noise_types:
            self.noise += 1
        else:
            self.unparsed += 1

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
        flags = {"key_from_text": True, "inherited": self.time < (self.state.get("forked") or 0)}
        return f"{stamp}:{count}:{digest(compact_json(content))}", flags

    def user(self, key: str, message: Entry, flags: Flags) -> None:
        self.say(key, "user", text_of(message["content"]), **flags)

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
            self.unparsed += 1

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
            self.say_result(key, text_of(message.get("content")), message.get("toolCallId"), **flags)
        elif role == "bashExecution":
            self.say(key, "user", "!" + message["command"], **flags)
            self.say(f"{key}:output", "tool_result", text_of(message.get("output")), **flags)
        elif role in ("toolResult", "system", "custom", "hookMessage", "compactionSummary", "branchSummary"):
            self.noise += 1
        else:
            self.unparsed += 1


def session_header(head: bytes) -> Entry | None:
    first = next(head_records(head), {})
    return first if first.get("type") == "session" and "id" in first and "timestamp" in first else None


class Pi(LineSource):
    agent = "pi"
    parser = PiParser

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        folder = named_folder(home, environment, "PI_CODING_AGENT_DIR", home / ".pi" / "agent")
        return [named_folder(home, environment, "PI_CODING_AGENT_SESSION_DIR", folder / "sessions")]

    def descends(self, folder: Path) -> bool:
        return folder.name.startswith("--") or folder.name in ("agent", "sessions")

    def matches(self, path: Path) -> bool:
        return path.suffix == ".jsonl"

    def recognises(self, path: Path, head: bytes) -> bool:
        return session_header(head) is not None
