"""Qwen Code: one JSONL file for each session, and one for each of its subagents."""

from collections.abc import Mapping
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.sources.base import named_folder
from tallboy_daemon.sources.toolkit.content import error_text, media_of, text_of, without_file_bodies
from tallboy_daemon.sources.toolkit.decoding import head_records, string
from tallboy_daemon.sources.toolkit.lines import LineSource
from tallboy_daemon.sources.toolkit.parts import Block, Call, Part, PartsParser, Result, Words, without_spans
from tallboy_daemon.sources.toolkit.steps import Status

_INJECTED_TAGS = ("qwen:user-prompt-submit-context", "system-reminder")


class QwenParser(PartsParser):
    def parse(self, record: Block) -> None:
        kind, payload = record["type"], record.get("systemPayload") or {}
        self.session = string(record.get("sessionId")) or self.session
        self.cwd = self.cwd or string(record.get("cwd"))
        self.branch = string(record.get("gitBranch"))
        self.set_time(record.get("timestamp"))
        if kind == "system":
            self._bookkeeping(record.get("subtype"), payload)
            return
        if kind not in ("user", "assistant", "tool_result"):
            self.skip_unknown(record)
            return
        subagent = bool(record.get("isSidechain")) or "subagents" in self.path.parts[-3:-1]
        blocks = (record.get("message") or {}).get("parts")
        if kind != "user":
            parts = self.parts_of(blocks, lambda block: _part(block, record))
        elif subagent or _is_typed(record):
            parts = [_prompt("brief" if subagent else "user", blocks, payload)]
        else:
            parts = []
        inherited = bool(record.get("forkedFrom"))
        self.say_parts(self.key_for(record["uuid"]), parts, subagent=subagent, inherited=inherited)

    def _bookkeeping(self, subtype: object, payload: Block) -> None:
        self.noise += 1
        if subtype == "custom_title":
            self.conversation.title = string(payload.get("customTitle"))
        elif subtype == "chat_compression":
            self.conversation.compacted = self.time


def _is_typed(record: Block) -> bool:
    if record.get("subtype"):
        return bool(record["subtype"] == "mid_turn_user_message")
    return record.get("provenance") in (None, "real_user")


def _prompt(role: Role, blocks: object, payload: Block) -> Words:
    if shown := string(payload.get("displayText")):
        return Words(role, shown)
    return Words(role, without_file_bodies(without_spans(text_of(blocks), *_INJECTED_TAGS)))


def _part(block: Block, record: Block) -> Part | None:
    if call := block.get("functionCall"):
        return Call(call["name"], call.get("args"), call.get("id"))
    if answer := block.get("functionResponse"):
        response, outcome = answer.get("response") or {}, record.get("toolCallResult") or {}
        plain = response.keys() & {"output", "error"}
        text = text_of([response.get("output"), error_text(response.get("error"))] if plain else response)
        failed = bool(response.get("error")) or outcome.get("status") == "error"
        shown = outcome.get("resultDisplay")
        code = shown.get("exitCode") if isinstance(shown, dict) else None
        status = Status(failed, code, stopped=outcome.get("status") == "cancelled")
        return Result(without_spans(text, *_INJECTED_TAGS), answer.get("id"), status, answer.get("name"))
    if record["type"] == "tool_result":
        return None  # what a tool shows the model beside its response
    role: Role = "thinking" if block.get("thought") else "assistant"
    return Words(role, text_of(block.get("text") or media_of(block)), joiner="")


class QwenCode(LineSource):
    agent = "qwen-code"
    parser = QwenParser

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        usual = named_folder(home, environment, "QWEN_HOME", home / ".qwen")
        return [named_folder(home, environment, "QWEN_RUNTIME_DIR", usual) / "projects"]

    def descends(self, folder: Path) -> bool:
        return not {"projects", "chats", "subagents"}.isdisjoint(folder.parts[-2:])

    def matches(self, path: Path) -> bool:
        return path.suffix == ".jsonl" and not {"chats", "subagents"}.isdisjoint(path.parts[-3:-1])

    def recognises(self, path: Path, head: bytes) -> bool:
        return any(map(_is_ours, head_records(head)))


def _is_ours(record: Block) -> bool:
    message = record.get("message")
    has_parts = isinstance(message, dict) and "parts" in message
    return record.keys() >= {"uuid", "sessionId"} and (has_parts or "systemPayload" in record)
