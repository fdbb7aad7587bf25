"""Hermes Agent: one database for each profile.

Compaction, branching and some commands insert copies of rows under new ids, so a message's key is its time
and words. An undone turn is kept: it changes what the model sees, not what was said.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from tallboy.words import Role
from tallboy_daemon.sources.base import Conversation, named_folder
from tallboy_daemon.sources.toolkit.content import epoch_ms, text_of
from tallboy_daemon.sources.toolkit.database import Row
from tallboy_daemon.sources.toolkit.decoding import loads, string
from tallboy_daemon.sources.toolkit.parts import Part, Words, structured_result, without_spans
from tallboy_daemon.sources.toolkit.session_tables import TableParser, TableSource
from tallboy_daemon.sources.toolkit.tools import parse_arguments

_PARTS = "\0json:"
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_AFTER_SUMMARY = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*\n*")
_BEFORE_SUMMARY = re.compile(r"\[PRIOR CONTEXT[^\n]*\n(.*?)\n*\[END OF PRIOR CONTEXT", re.DOTALL)
_NOTICES = ("[System:", "[SYSTEM:", "[IMPORTANT:", "[ASYNC DELEGATION", "[Your active task list")
_SKILL = re.compile(r'\[(?:IMPORTANT|SYSTEM): The user has invoked the "([^"\n]+)"')
_SKILL_REQUEST = re.compile(
    r"(?:alongside the skill invocation|\nUser instruction): (.*?)(?:\n\n\[(?:Runtime note|Loaded as)|\Z)",
    re.DOTALL,
)
_ATTACHMENTS = re.compile(r"\n\n--- (?:Attached Context|Context Warnings) ---\n")
_UNATTENDED = ("cron", "curator")


class _Rows(TableParser):
    required = ("session_id", "tool_calls", "tool_call_id", "tool_name", "timestamp")
    identity = ("session_id", "role", "timestamp")
    columns = (
        "role", "content", "timestamp", "reasoning", "reasoning_content", "tool_calls", "tool_call_id",
        "tool_name", "finish_reason", "observed",
    )  # fmt: skip
    session_columns = (
        "source", "title", "cwd", "git_repo_root", "started_at", "parent_session_id", "chat_type",
        "model_config", "git_branch",
    )  # fmt: skip

    def new_conversation(self) -> Conversation:
        details = self.details
        # A branch has a parent too, and so has a session that goes on after a compaction.
        delegated = details["source"] == "subagent" or '"_delegate_from"' in str(details["model_config"])
        return Conversation(
            session=self.session,
            cwd=string(details["cwd"] or details["git_repo_root"]),
            title=string(details["title"]),
            automatic=delegated or details["source"] in _UNATTENDED,
            parent=string(details["parent_session_id"]) if delegated else None,
        )

    def parse(self, record: Row) -> None:
        self.branch = string(self.details["git_branch"])
        self.set_time(record["timestamp"])
        began = epoch_ms(self.details["started_at"]) if self.details["parent_session_id"] else None
        parts = [] if self._is_shortened_copy(record) else self._parts(record)
        key = f"{float(record['timestamp']):.6f}"
        self.say_parts(key, parts, by_text=True, inherited=self.time < (began or 0))

    def _parts(self, row: Row) -> Sequence[Part]:
        content = row["content"] or ""
        text = text_of(loads(content.removeprefix(_PARTS)) if content.startswith(_PARTS) else content)
        if row["role"] == "tool":
            return [structured_result(parse_arguments(text), row["tool_call_id"], tool=row["tool_name"])]
        text = self._without_summary(text)
        if row["role"] == "user":
            # In a group, the log does not say which of the writers is the user.
            shared = row["observed"] or self.details["chat_type"] not in (None, "", "dm", "private")
            role: Role = "brief" if shared else "user"
            return [Words(role, _typed(text))]
        if row["role"] == "assistant" and row["finish_reason"] != "verification_required":
            calls = loads(row["tool_calls"]) if row["tool_calls"] else None
            return self.chat_parts(row | {"content": text, "tool_calls": calls})
        return []

    def _without_summary(self, text: str) -> str:
        """A summary has a row of its own, or shares one with a copy of the message beside it."""
        if before := _BEFORE_SUMMARY.match(text):
            text = before[1]
        elif text.lstrip().startswith(_SUMMARIES):
            text = "".join(_AFTER_SUMMARY.split(text, maxsplit=1)[1:])
        else:
            return text
        self.conversation.compacted = self.time
        return text

    def _is_shortened_copy(self, row: Row) -> bool:
        """Compaction cuts down the tool traffic that it copies, which must not replace the original."""
        is_traffic = row["tool_calls"] or row["tool_call_id"]
        if not is_traffic or "compacted" not in self.database.columns("messages"):
            return False
        sql = (
            "SELECT 1 FROM messages WHERE session_id = ? AND timestamp = ? AND role = ? AND tool_call_id IS ?"
            " AND compacted AND rowid < ?"
        )
        values = (self.session, row["timestamp"], row["role"], row["tool_call_id"], row["number"])
        return bool(self.database.rows(sql, *values))


def _typed(text: str) -> str:
    if skill := _SKILL.match(text):
        return " ".join([f"/{skill[1]}", *_SKILL_REQUEST.findall(text)[-1:]])
    if text.startswith(_NOTICES):
        return ""
    return _ATTACHMENTS.split(without_spans(text, "memory-context"), maxsplit=1)[0]


class Hermes(TableSource):
    agent = "hermes"
    file_name = "state.db"
    parser = _Rows
    shallow = True  # Its folder also holds its own installation.

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [named_folder(home, environment, "HERMES_HOME", home / ".hermes")]

    def further_roots(
        self, home: Path, environment: Mapping[str, str], projects: Sequence[Path]
    ) -> list[Path]:
        return sorted(self.roots(home, environment)[0].glob("profiles/*"))
