"""Factory's Droid: one JSONL file for each session."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.sources.base import Conversation, named_folder
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import head_records, loads_or, string
from tallboy_daemon.sources.toolkit.lines import LineSource
from tallboy_daemon.sources.toolkit.parts import (
    Block,
    Call,
    Part,
    PartsParser,
    Result,
    Words,
    without_spans,
    words_in,
)
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.streams import lines_of

_FAILED = re.compile(r"\[Process exited with code (?!0\])-?\d+\]\s*$")
_ATTACHED = re.compile(r"Contents of \S")
_INJECTED_TAGS = ("system-reminder", "system-notification")
_BOOKKEEPING = ("todo_state", "compaction_state", "agent_turn_outcome", "session_end")


class DroidParser(PartsParser):
    def new_conversation(self) -> Conversation:
        caller = self.state.get("caller")
        return Conversation(session=self.session, automatic=bool(caller), parent=caller)

    def parse(self, record: Block) -> None:
        kind = record["type"]
        self.set_time(record.get("timestamp"))
        if kind == "session_start":
            self._header(record)
        elif kind == "message":
            self._message(record, record["message"])
        elif kind in _BOOKKEEPING:
            self.noise += 1
            if kind == "compaction_state":
                self.conversation.compacted = self.time
        else:
            self.skip_unknown(record)

    def _header(self, header: Block) -> None:
        self.session, self.cwd = string(header.get("id")) or self.session, string(header.get("cwd"))
        self.state.update(caller=string(header.get("callingSessionId")), forked=string(header.get("parent")))
        titles = (string(header.get(name)) for name in ("sessionTitle", "title"))
        self.conversation.title = next(
            (title for title in titles if title not in (None, "New Session")), None
        )

    def _message(self, record: Block, message: Block) -> None:
        role, key = message["role"], self.key_for(record["id"])
        by_hook = message.get("hookEventName") or record.get("hookEventName")
        if message.get("visibility") == "llm_only" or by_hook or role == "system":
            self.noise += 1
            return
        parts = self.parts_of(message.get("content"), lambda block: _part(block, role))
        if role == "user":  # The files that a prompt mentions follow it.
            typed = next((part for part in parts if isinstance(part, Words)), None)
            parts = [p for p in parts if p is typed or not (isinstance(p, Words) and _ATTACHED.match(p.text))]
        if self.state.get("forked") and record["id"] not in self._parents_ids:
            self.state["forked"] = None  # The copied history has ended.
        self.say_parts(key, parts, inherited=bool(self.state.get("forked")))

    @cached_property
    def _parents_ids(self) -> set[str | None]:
        parent = self.path.parent / Path(f"{self.state['forked']}.jsonl").name
        if not parent.is_file():
            return set()
        return {string(loads_or(line, Block()).get("id")) for line in lines_of(parent)}


def _part(block: Block, role: Role) -> Part | None:
    if block["type"] == "tool_use":
        return Call(block["name"], block.get("input"), block.get("id"))
    if block["type"] == "tool_result":
        text = without_spans(text_of(block.get("content")), *_INJECTED_TAGS)
        failed = block.get("is_error") or _FAILED.search(text[-60:]) or text.startswith('{"success":false')
        return Result(text, block.get("tool_use_id"), Status(bool(failed)))
    if role == "assistant":
        return words_in(block, role)
    words = words_in(block, "user")
    text = without_spans(words.text, *_INJECTED_TAGS) if words else ""
    return Words("user", text) if text.strip() else None


class Droid(LineSource):
    agent = "droid"
    parser = DroidParser

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [named_folder(home, environment, "FACTORY_DIR", home / ".factory") / "sessions"]

    def matches(self, path: Path) -> bool:
        return path.suffix == ".jsonl"

    def recognises(self, path: Path, head: bytes) -> bool:
        first = next(head_records(head), {})
        return first.get("type") == "session_start" and "id" in first and "title" in first
