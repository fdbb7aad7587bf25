"""Cline's messages as the model saw them: those of a session, and of a task that has no other file."""

import re
from collections import deque
from pathlib import Path

from tallboy_daemon.sources.formats.cline.history import (
    SPOKEN,
    Record,
    blocks_of,
    results_in,
    typed_in,
    with_xml_calls,
)
from tallboy_daemon.sources.toolkit.content import cut_spans, media_of, text_of
from tallboy_daemon.sources.toolkit.decoding import loads_or
from tallboy_daemon.sources.toolkit.rewritten import TurnParser
from tallboy_daemon.sources.toolkit.steps import Status

_WRAPPED = re.compile(r"<(user_input|user_command)\b[^>]*>(.*)</\1>", re.DOTALL)
_SUMMARIES = ("compaction", "compaction_summary")


class MessageParser(TurnParser):
    def __init__(self, path: Path, session: str, *, subagent: bool = False) -> None:
        super().__init__(path, session)
        self._subagent = subagent
        self._speaking: set[str | None] = set()
        self._unanswered: deque[str] = deque()

    def parse(self, record: Record) -> None:
        self.set_time(record.get("ts"))
        blocks = blocks_of(record)
        if name := record.get("id") or record.get("ts"):
            self.follow_id(f"{self.path.stem}:{name}" if self._subagent else name)
        else:
            self.follow_text(text_of(blocks))
        if record.get("isSummary") or (record.get("metadata") or {}).get("kind") in _SUMMARIES:
            self.conversation.compacted = self.time
            self.noise += 1
        elif record.get("isTruncationMarker"):
            self.noise += 1
        elif record.get("role") == "user":
            self.prompt(record)
        elif record.get("role") == "assistant":
            self.reply(blocks)
        else:
            self.skip_unknown({} if record.get("type") == "reasoning" else record)

    def prompt(self, message: Record) -> None:
        blocks = blocks_of(message)
        if any(str(block.get("text")).startswith("<environment_details>") for block in blocks):
            self.task_prompt(message)  # of a task that became this session
            return
        texts = []
        for block in blocks:
            if block["type"] == "tool_result":
                self._result(block)
            elif text := _typed(block["text"]) if block["type"] == "text" else media_of(block):
                texts.append(text)
            else:
                self.noise += 1
        self.add("brief" if self._subagent else "user", text_of(texts), subagent=self._subagent)

    def task_prompt(self, message: Record) -> None:
        results = results_in(message)
        typed = [block["text"] for block in blocks_of(message) if block["type"] == "text"]
        quoted = {result.text for result in results}
        typed = [text for text in typed if text not in quoted and " Result:\n" not in text[:1000]]
        for result in results:
            call_id = (
                self._unanswered.popleft() if self._unanswered and not result.call_id else result.call_id
            )
            if call_id in self._speaking or result.text.startswith("The user "):
                typed.append(result.text)  # What a file holds is not the person's, whatever its tags.
            if call_id not in self._speaking:
                self.add_result(result.text, call_id, result.status)
        self.add("user", text_of([words for text in typed for words in typed_in(text)]))

    def reply(self, blocks: list[Record]) -> None:
        self._unanswered.clear()
        for block in blocks:
            with self.one_record():
                self._block(block)

    def _block(self, block: Record) -> None:
        kind = block["type"]
        if kind == "text":
            self.add("assistant", block["text"], subagent=self._subagent)
        elif kind in ("thinking", "reasoning"):
            self.add("thinking", text_of(block.get("thinking") or block.get("text")), subagent=self._subagent)
        elif kind == "tool_use":
            self.number += 1
            call_id = block.get("id") or f"xml-{self.number}"
            self._unanswered.append(call_id)
            if block["name"] in SPOKEN:
                self._speaking.add(call_id)
                self.add(
                    "assistant", text_of(block["input"].get(SPOKEN[block["name"]])), subagent=self._subagent
                )
            else:
                self._speaking.discard(call_id)
                self.add_call(block["name"], block.get("input"), call_id, subagent=self._subagent)
        else:
            self.skip_unknown(block)

    def _result(self, block: Record) -> None:
        if block.get("tool_use_id") in self._speaking:
            self.noise += 1
            return
        content = block.get("content")
        if isinstance(content, str) and content.startswith(('{"query"', '[{"query"')):
            content = loads_or(content if content[0] == "[" else f"[{content}]", list[object]()) or content
        parts = content if isinstance(content, list) else [content]
        failed = block.get("is_error") or any(
            isinstance(p, dict) and (p.get("success") is False or p.get("error")) for p in parts
        )
        text = text_of([_outcome(part) for part in parts])
        self.add_result(text, block.get("tool_use_id"), Status(bool(failed)), subagent=self._subagent)


class HistoryParser(MessageParser):
    def prompt(self, message: Record) -> None:
        self.task_prompt(message)

    def reply(self, blocks: list[Record]) -> None:
        super().reply(list(with_xml_calls(blocks)))


def _typed(text: str) -> str:
    text = cut_spans(text, "<mode_notice>", "</mode_notice>")
    if wrapped := _WRAPPED.match(text.lstrip()):
        text = _typed_inside(wrapped[2])
    return "" if text.startswith("[SYSTEM]") else text


def _typed_inside(text: str) -> str:
    """A command is wrapped twice."""
    wrapped = _WRAPPED.fullmatch(text.strip())
    return (wrapped[2] if wrapped else text).strip()


def _outcome(part: object) -> object:
    if not isinstance(part, dict) or "query" not in part:
        return part
    result, error = text_of(part.get("result")), text_of(part.get("error"))
    return result if error in result else [result, error]
