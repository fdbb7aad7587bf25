"""Claude Code: a JSONL file for each session, and one for each of its subagents."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from tallboy.words import Role
from tallboy_daemon.sources.base import Conversation, Cursor, named_folder
from tallboy_daemon.sources.formats.claude_code.prompts import (
    call_named_in,
    classify_prompt,
    exit_code_in,
    is_from_observer,
    report_in,
    whole_output,
    without_injections,
    words_in_result,
)
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.decoding import UUID, head_records, string
from tallboy_daemon.sources.toolkit.lines import Flags, LineParser, LineSource
from tallboy_daemon.sources.toolkit.steps import TYPED, ZERO, Status
from tallboy_daemon.sources.toolkit.streams import lines_of
from tallboy_daemon.sources.toolkit.text_keys import digest
from tallboy_daemon.text.tool_results import is_refusal

_NOISE_TYPES = {
    *("progress", "file-history-snapshot", "file-history-delta", "attribution-snapshot", "queue-operation"),
    *("last-prompt", "permission-mode", "mode", "agent-name", "agent-color", "agent-setting", "tag"),
    *("bridge-session", "pr-link", "relocated", "worktree-state", "content-replacement"),
}
_TITLE_TYPES = ("summary", "ai-title", "custom-title")
"""From the weakest claim to the strongest."""
_OWN_ID = re.compile(rb'"uuid": ?"([^"]+)"')
_PEOPLE = (None, "human", "channel")


class _Body(msgspec.Struct, gc=False):
    content: str | list[Any]
    model: Any = None


class _Attachment(msgspec.Struct, rename="camel", gc=False):
    type: Any = None
    command_mode: Any = None
    prompt: Any = None
    origin: Any = None
    is_meta: Any = None


class _ToolOutcome(msgspec.Struct, rename="camel", gc=False):
    interrupted: Any = None
    git_operation: Any = None
    exit_meaning: Any = None
    return_code_interpretation: Any = None


class _Record(msgspec.Struct, rename="camel", gc=False):
    """Only what is needed: most of a log is envelope, which the decoder skips."""

    type: str
    subtype: Any = None
    uuid: str | None = None
    parent_uuid: Any = None
    session_id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    git_branch: Any = None
    tool_use_result: _ToolOutcome | str | list[msgspec.Raw] | float | bool | None = None
    message: _Body | str | None = None
    attachment: _Attachment | None = None
    content: Any = None
    origin: Any = None
    forked_from: dict[str, Any] | None = None
    is_sidechain: Any = None
    is_meta: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    entrypoint: Any = None
    summary: Any = None
    leaf_uuid: Any = None
    ai_title: str | None = None
    custom_title: str | None = None


class _Parser(LineParser):
    decoder = msgspec.json.Decoder(_Record)

    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        self._subagent_file = path.name.startswith("agent-")
        owner = next((folder.parent for folder in path.parents[:3] if folder.name == "subagents"), None)
        self._session_folder = owner or path.with_name(path.name.partition(".")[0])
        # A file can open with another session's records, so its name counts, unless it was renamed.
        self._named_by_path = bool(UUID.fullmatch(self._session_folder.name))
        if owner and not saved:
            self.session = owner.name
        self._flags: Flags = {}
        self._outcome: object = None

    def parse(self, record: _Record) -> None:
        if record.session_id and not self._named_by_path:
            self.session = record.session_id
        self.cwd = self.cwd or record.cwd
        if record.type in _NOISE_TYPES or self.path.name.startswith("agent-acompact-"):
            self.noise += 1
        elif record.type in ("user", "assistant"):
            self._message(record)
        elif record.type == "attachment":
            self._attachment(record)
        elif record.type == "system":
            self._system(record)
        elif record.type in _TITLE_TYPES:
            self._title(record)
        else:
            self.misfit({"type": record.type, "uuid": record.uuid, "parentUuid": record.parent_uuid})

    def misfit(self, record: dict[str, Any]) -> None:
        """Conversation is chained by ids. Copies of it, such as a request as it was sent, are not."""
        kind = record.get("type")
        unknown = isinstance(kind, str) and kind not in ("user", "assistant", "attachment")
        if unknown and (kind in _NOISE_TYPES or not (record.get("uuid") or record.get("parentUuid"))):
            self.noise += 1
        else:
            self.unparsed += 1

    def new_conversation(self) -> Conversation:
        return Conversation(session=self.session, automatic=self.state.get("automatic") == self.session)

    def _message(self, record: _Record) -> None:
        if not isinstance(record.message, _Body):
            self.unparsed += 1
            return
        content = record.message.content
        if record.type == "user":
            self._note_exit(content)
        if record.type == "user" and (report := _report(content, record.origin)):
            self._say_report(record, content, report)
        elif (
            record.is_meta
            or record.is_compact_summary
            or record.is_api_error_message
            or record.message.model == "<synthetic>"
            or not _from_person(record.origin)
        ):
            self.noise += 1
        elif record.type == "user":
            self._note_speaker(record, content)
            self._user(self._begin(record, content), content)
        else:
            key = self._begin(record, content)
            for index, block in enumerate(_blocks(content)):
                self._assistant_block(f"{key}:{index}", block)

    def _attachment(self, record: _Record) -> None:
        """A prompt typed in mid-turn is logged here and nowhere else."""
        queued = record.attachment or _Attachment()
        self._note_exit(queued.prompt)
        typed = queued.type == "queued_command" and queued.command_mode in (None, "prompt")
        if queued.type == "queued_command" and (report := _report(queued.prompt, queued.origin)):
            self._say_report(record, queued.prompt, report)
        elif typed and not queued.is_meta and _from_person(queued.origin or record.origin):
            self._user(self._begin(record, queued.prompt), queued.prompt)
        else:
            self.noise += 1

    def _note_exit(self, content: object) -> None:
        if (text := _opening(content)) and (code := exit_code_in(text)) is not None:
            self.note_ending(call_named_in(text), Status(exit_code=code))

    def _say_report(self, record: _Record, content: object, report: str) -> None:
        """What a background task found may be logged nowhere but in the notification of its end."""
        key = self._begin(record, content)
        self.say_result(f"{key}:report", report, call_named_in(text_of(content)), **self._flags)

    def _note_speaker(self, record: _Record, content: object) -> None:
        """A session's first prompt shows whether a program began it."""
        if self.state.get("prompted") or record.is_sidechain or self._subagent_file:
            return
        self.state["prompted"] = True
        by_program = str(record.entrypoint).startswith("sdk")
        if not record.origin and is_from_observer(text_of(content), by_program=by_program):
            self.state["automatic"] = self.session
            self.conversation.automatic = True

    def _system(self, record: _Record) -> None:
        self.noise += 1
        if record.subtype == "compact_boundary" and not (record.is_sidechain or self._subagent_file):
            self.set_time(record.timestamp)
            self.conversation.compacted = self.time

    def _title(self, record: _Record) -> None:
        title = record.custom_title or record.ai_title or record.summary
        rank = _TITLE_TYPES.index(record.type)
        if not isinstance(title, str) or rank < self.state.get("title_rank", 0) or self._subagent_file:
            return
        if rank == 0 and record.leaf_uuid and str(record.leaf_uuid).encode() not in self._ids:
            self.noise += 1  # It sums up another session.
            if "title_rank" not in self.state:
                self.conversation.title = ""  # An earlier reading may have taken it.
        else:
            self.state["title_rank"] = rank
            self.conversation.title = title

    @cached_property
    def _ids(self) -> set[bytes]:
        """Of all the log's records, since a summary stands before the message that it names."""
        return {found for line in lines_of(self.path) for found in _OWN_ID.findall(line)}

    def _begin(self, record: _Record, content: object) -> str:
        """Sets the time and flags of a record's messages, and returns the stem of their keys."""
        self.set_time(record.timestamp)
        self._outcome = record.tool_use_result
        # Outside a repository, or on no branch, it is HEAD. A subagent may have a worktree of its own.
        named = string(record.git_branch)
        self.branch = None if named == "HEAD" or record.is_sidechain or self._subagent_file else named
        original = record.forked_from.get("messageUuid") if record.forked_from else None
        identity = original or record.uuid
        self._flags = {
            "subagent": bool(record.is_sidechain) or self._subagent_file,
            "inherited": bool(original),
            "key_from_text": not identity,
        }
        return identity or f"{record.timestamp or (self.session, self.number)}:{digest(text_of(content))}"

    def _user(self, key: str, content: str | list[Any]) -> None:
        parts: dict[Role, list[str]] = {}
        results, typed = 0, False
        for index, block in enumerate(_blocks(content)):
            if block.get("type") == "tool_result":
                self._result(f"{key}:{index}", block)
                results += 1
                continue
            role, text = classify_prompt(text_of(block))
            is_command = text.startswith("!") and "<bash-input>" in text_of(block)
            typed = typed or is_command
            if is_command and self.is_own_command(text[1:]):
                results += 1
            elif role == "tool_result" and self._own.note_result(text, TYPED):
                continue
            elif text.strip():
                parts.setdefault("brief" if self._flags["subagent"] else role, []).append(text)
        for role, texts in parts.items():
            text = "\n".join(texts)
            if role == "tool_result":
                steps = self._tracker.result(self.conversation, TYPED, text)
            else:
                steps = self.typed_step() if typed and text.startswith("!") else ()
            self.say(f"{key}:{role}", role, text, steps=steps, **self._flags)
        if not parts and not results:
            self.noise += 1

    def _result(self, key: str, block: dict[str, Any]) -> None:
        text = without_injections(text_of(block.get("content")))
        call_id = block.get("tool_use_id")
        if words := words_in_result(text):
            self.note_ending(call_id, Status(False, stopped=bool(block.get("is_error")) or is_refusal(text)))
            self.say(key, "user", words, **self._flags)
            return
        if text.startswith("<persisted-output>") and not self._own.note_result(text, call_id):
            text = whole_output(text, self._session_folder.with_name(self._folder_name()) / "tool-results")
        self.say_result(key, text, call_id, _status(block, self._outcome), **self._flags)

    def _folder_name(self) -> str:
        """Subagents of the older layout lie beside their session's folder, not in it."""
        return self.session if UUID.fullmatch(self.session) else self._session_folder.name

    def _assistant_block(self, key: str, block: dict[str, Any]) -> None:
        kind = block["type"]
        if kind == "thinking":
            self.say(key, "thinking", block["thinking"], **self._flags)
        elif kind.endswith("tool_use"):
            name = block["name"]
            name = f"{block['server_name']}.{name}" if "server_name" in block else name
            self.say_call(key, name, block.get("input"), block.get("id"), **self._flags)
        elif kind.endswith("tool_result"):
            self.say_result(key, text_of(block.get("content")), block.get("tool_use_id"), **self._flags)
        elif kind in ("text", "image", "document"):
            self.say(key, "assistant", text_of(block), **self._flags)
        elif kind != "redacted_thinking":
            self.skip_unknown(block)


class ClaudeCode(LineSource):
    agent = "claude-code"
    version = 3
    parser = _Parser

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        usual = home / ".claude"
        folders = named_folder(home, environment, "CLAUDE_CONFIG_DIR", usual), usual, home / ".config/claude"
        return [folder / "projects" for folder in dict.fromkeys(folders)]

    def descends(self, folder: Path) -> bool:
        return folder.name not in ("memory", "tool-results") and super().descends(folder)

    def matches(self, path: Path) -> bool:
        name = path.name.removesuffix(".zst")
        return (
            name.endswith(".jsonl")
            and name not in ("journal.jsonl", "history.jsonl")
            and ".superseded-" not in name
            and not name.startswith("agent-acompact-")
        )

    def recognises(self, path: Path, head: bytes) -> bool:
        # The first message may be longer than the head, but its envelope comes first.
        return head.startswith(b'{"parentUuid":') or any(map(_is_ours, head_records(head)))


def _status(result: dict[str, Any], outcome: object) -> Status:
    """Any exit status but 0 is an error, unless the outcome explains it, as for a `grep` without a match."""
    if result.get("is_error"):
        return Status(True)
    if not isinstance(outcome, _ToolOutcome):
        outcome = _ToolOutcome()
    made = outcome.git_operation.get("commit") if isinstance(outcome.git_operation, dict) else None
    commits = (made.get("sha"),) if isinstance(made, dict) else ()
    explained = bool(outcome.exit_meaning or outcome.return_code_interpretation)
    return Status(False, None if explained else ZERO, outcome.interrupted is True, commits)


def _is_ours(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind in ("user", "assistant"):
        if isinstance(message := record.get("message"), dict) and "parts" in message:
            return False  # Qwen Code has the same envelope.
        return "uuid" in record and "message" in record and ("sessionId" in record or "parentUuid" in record)
    return kind in ("file-history-snapshot", "queue-operation", "permission-mode") or "leafUuid" in record


def _opening(content: object) -> str | None:
    """Only the start of a message is looked at, so that tool results cost nothing here."""
    first = content[0] if isinstance(content, list) and content else content
    return string(first.get("text") if isinstance(first, dict) else first)


def _report(content: object, origin: object) -> str | None:
    text, typed = _opening(content), isinstance(origin, dict) and origin.get("kind") == "human"
    return report_in(text) if text and not typed else None


def _from_person(origin: object) -> bool:
    return not isinstance(origin, dict) or origin.get("kind") in _PEOPLE


def _blocks(content: str | list[Any]) -> list[dict[str, Any]]:
    blocks = [content] if isinstance(content, str) else content
    return [
        block if isinstance(block, dict) else {"type": "text", "text": text_of(block)} for block in blocks
    ]
