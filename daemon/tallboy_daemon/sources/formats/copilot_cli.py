"""GitHub Copilot CLI: one JSONL file of events per session."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Cursor, named_folder
from tallboy_daemon.sources.toolkit.content import error_text, text_of
from tallboy_daemon.sources.toolkit.decoding import head_records, identifier, string
from tallboy_daemon.sources.toolkit.lines import LineParser, LineSource
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.text_keys import digest

Event = dict[str, Any]

_NOISE = (
    "session.", "system.", "hook.", "permission.", "skill.", "subagent.", "abort", "pending_messages.",
    "assistant.turn_", "assistant.intent", "assistant.usage", "assistant.message_", "assistant.streaming_",
    "assistant.reasoning_delta", "tool.execution_partial", "tool.execution_progress", "tool.user_requested",
)  # fmt: skip
_UUID_LENGTH = 36


class CopilotParser(LineParser):
    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        if not saved and path.name == "events.jsonl":
            self.session = path.parent.name

    def parse(self, record: Event) -> None:
        kind, data = record["type"], record.get("data") or {}
        self.set_time(record.get("timestamp"))
        subagent = bool(record.get("agentId") or data.get("parentToolCallId"))
        if kind == "user.message":
            self._user(self._key(record), data, subagent)
        elif kind == "assistant.message":
            self._thinking(data.get("reasoningText"), subagent)
            self.say(self._key(record), "assistant", text_of(data.get("content")), subagent=subagent)
            for request in data.get("toolRequests") or ():
                self._call(request["name"], request, subagent)
        elif kind == "assistant.reasoning":
            self._thinking(data["content"], subagent)
        elif kind == "tool.execution_start":
            self._call(data["toolName"], data, subagent)
        elif kind == "tool.execution_complete":
            call_id, status = data.get("toolCallId"), Status(data.get("success") is False)
            self.say_result(self._key(record), _outcome(data), call_id, status, subagent=subagent)
        elif kind.startswith(_NOISE):
            self._session_event(kind, data)
        else:
            self.skip_unknown(record)

    def _key(self, event: Event) -> str:
        name = identifier(event["id"])
        return name if len(name) >= _UUID_LENGTH else f"{self.session}:{name}"

    def _user(self, key: str, data: Event, subagent: bool) -> None:
        injected = str(data.get("source")).startswith(("skill-", "agent-"))
        if (
            injected
            or data.get("isAutopilotContinuation")
            or text_of(data["content"]).startswith("<skill-context")
        ):
            self.noise += 1
        else:
            self.say(key, "brief" if subagent else "user", text_of(data["content"]), subagent=subagent)

    def _thinking(self, text: object, subagent: bool) -> None:
        """Some releases log the same reasoning both as an event and inside the message beside it."""
        if text := text_of(text):
            key = f"{self.session}:thinking:{digest(text)}"
            self.say(key, "thinking", text, subagent=subagent, key_from_text=True)

    def _call(self, name: str, call: Event, subagent: bool) -> None:
        """A request and the start of its execution share a key, as either can be logged alone."""
        call_id = identifier(call["toolCallId"])
        self.say_call(
            f"{self.session}:call:{call_id}", name, call.get("arguments"), call_id, subagent=subagent
        )

    def _session_event(self, kind: str, data: Event) -> None:
        self.noise += 1
        if kind == "session.start":
            self.session = string(data.get("sessionId")) or self.session
        if kind in ("session.start", "session.resume"):
            self.cwd = self.cwd or string((data.get("context") or {}).get("cwd"))
            self.begin_on((data.get("context") or {}).get("branch"))
        elif kind == "session.title_changed":
            self.conversation.title = string(data.get("title"))
        elif kind == "session.compaction_complete":
            self.conversation.compacted = self.time


def _outcome(data: Event) -> str:
    result, error = data.get("result"), data.get("error")
    if isinstance(result, dict):
        result = result.get("content") or result.get("detailedContent")
    return text_of([result, error_text(error)])


class Copilot(LineSource):
    agent = "copilot-cli"
    version = 2
    parser = CopilotParser

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [named_folder(home, environment, "COPILOT_HOME", home / ".copilot") / "session-state"]

    def descends(self, folder: Path) -> bool:
        return "session-state" in (folder.name, folder.parent.name)

    def matches(self, path: Path) -> bool:
        return path.name == "events.jsonl" or (
            path.suffix == ".jsonl" and path.parent.name == "session-state"
        )

    def recognises(self, path: Path, head: bytes) -> bool:
        kinds = ("session.start", "user.message", "assistant.message")
        return any(event.get("type") in kinds and "data" in event for event in head_records(head))
