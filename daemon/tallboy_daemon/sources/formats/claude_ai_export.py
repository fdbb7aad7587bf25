"""Claude.ai's export: each conversation is a list of messages, those of every branch included."""

import re
from typing import Any

from tallboy.words import Role
from tallboy_daemon.sources.base import Conversation
from tallboy_daemon.sources.toolkit.archive import Export
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import identifier, string
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.tools import is_own_tool

Record = dict[str, Any]

_ROLES: dict[str, Role] = {"human": "user", "assistant": "assistant"}
_THINKING = re.compile(r"<antThinking>(.*?)(?:</antThinking>\n*|\Z)", re.DOTALL | re.IGNORECASE)


class ClaudeAiParser(RecordParser):
    def new_conversation(self) -> Conversation:
        return Conversation(session=self.session, wing="claude-ai")

    def parse(self, record: Record) -> None:
        messages = list(record["chat_messages"])
        self.session = identifier(record["uuid"])
        self.conversation.title = string(record.get("name"))
        self.set_time(record.get("created_at"))
        for message in messages:
            with self.one_record():
                self._message(f"{self.session}:{identifier(message['uuid'])}", message)

    def _message(self, key: str, message: Record) -> None:
        role = _ROLES[message["sender"]]
        self.set_time(message.get("created_at"))
        blocks = message.get("content") or []
        # Beside other blocks, `text` only repeats them or says that they cannot be shown.
        if not any(block.get("type") != "text" or block.get("text") for block in blocks):
            blocks = [{"type": "text", "text": message.get("text")}]
        for index, block in enumerate(blocks):
            with self.one_record():
                self._block(f"{key}:{index}", role, block)
        for index, attachment in enumerate(message.get("attachments") or ()):
            self.say(f"{key}:attachment:{index}", role, text_of(attachment.get("extracted_content")))

    def _block(self, key: str, role: Role, block: Record) -> None:
        kind = block["type"]
        if kind == "text" and role == "assistant":
            text = text_of(block["text"])
            self.say(f"{key}:thinking", "thinking", "\n\n".join(_THINKING.findall(text)))
            self.say(key, role, _THINKING.sub("", text))
        elif kind in ("text", "voice_note"):
            self.say(key, role, text_of(block["text"]))
        elif kind == "thinking":
            self.say(key, "thinking", text_of(block["thinking"]))
        elif kind == "tool_use":
            self.say_call(key, block["name"], block.get("input"), string(block.get("id")))
        elif kind == "tool_result" and not is_own_tool(block.get("name") or ""):
            text, failed = text_of(block.get("content")), bool(block.get("is_error"))
            self.say_result(key, text, block.get("tool_use_id"), Status(failed))
        elif kind in ("tool_result", "token_budget", "flag"):
            self.noise += 1
        else:
            self.skip_unknown(block)


class ClaudeAiExport(Export):
    agent = "claude-ai-export"
    parser = ClaudeAiParser
    field = "chat_messages"
