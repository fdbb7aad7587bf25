"""A task's `ui_messages.json`: what the person saw. It keeps what condensing takes out of the history.

Only the history has file tools' results, exit statuses, and some of the words that come before a call.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from msgspec import Struct

from tallboy.words import Role
from tallboy_daemon.sources.formats.cline.history import SPOKEN, Record, Result, blocks_of, results_in
from tallboy_daemon.sources.toolkit.content import epoch_ms, holds_speech, text_of
from tallboy_daemon.sources.toolkit.decoding import loads_or, string
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.tools import parse_arguments

_ROLES: dict[str, Role] = {
    "task": "user", "user_feedback": "user", "reasoning": "thinking", "text": "assistant",
    "completion_result": "assistant", "followup": "assistant", "plan_mode_respond": "assistant",
    "plan_mode_response": "assistant", "act_mode_respond": "assistant",
}  # fmt: skip
_CALLS = {"command": "execute_command", "use_mcp_server": "use_mcp_tool", "tool": "tool"}
_OUTPUTS = {
    "command_output": "command",
    "mcp_server_response": "use_mcp_server",
    "codebase_search_result": "tool",
    "subtask_result": "tool",
}
"""And the kind of call that each answers."""
_NOISE = (
    "api_req", "checkpoint", "resume", "condense", "error", "diff_error", "task_progress", "mcp_", "browser_",
    "shell_integration", "mistake_limit", "auto_approval", "deleted_api", "hook", "info", "sliding_window",
    "user_feedback_diff", "summarize", "rooignore", "clineignore",
)  # fmt: skip
_TARGETS = ("command", "path", "regex", "query", "serverName", "server_name", "url")
_LISTING_TOOLS = ("list", "search", "read")


class Entry(Struct):
    key: str
    time: int
    kind: str
    text: str
    """Of a call: its output."""
    name: str = ""
    arguments: Record = {}
    call_id: str | None = None
    result: Result | None = None


class ShownParser(RecordParser):
    def __init__(self, path: Path, session: str) -> None:
        super().__init__(path, {"session": session})
        self._entries: list[Entry] = []
        self._calls: list[Entry] = []
        self._counts: Counter[str] = Counter()

    def parse(self, record: Record) -> None:
        """Gathers the entries, which `say_all` then says."""
        self.number += 1
        kind = record.get(record["type"]) or record["type"]
        kind = "task" if kind == "text" and self.number == 1 else kind
        text, name = text_of(record.get("text")), f"{self.session}:{record.get('ts')}:{kind}"
        self.set_time(record.get("ts"))
        self._counts[name] += 1
        entry = Entry(f"{name}:{self._counts[name]}", self.time, kind, text)
        if kind in _ROLES:
            self._entries.append(entry)
        elif kind in _CALLS and text:
            self._entries.append(_as_call(entry))
            self._calls.append(entry)
        elif call := next((c for c in reversed(self._calls) if c.kind == _OUTPUTS.get(kind)), None):
            call.text += text if call.text.endswith("\n") or not (call.text and text) else f"\n{text}"
        elif kind.startswith((*_NOISE, *_OUTPUTS)) or text.startswith(("{", "[")) or not holds_speech(text):
            self.noise += 1
        else:
            self.unparsed += 1
        if kind == "condense_context":
            self.conversation.compacted = self.time

    def say_all(self, history: list[Any]) -> None:
        uses: list[Record] = []
        for message in history:
            with self.one_record():
                if message.get("role") == "assistant" and not message.get("isSummary"):
                    uses = [block for block in blocks_of(message) if block["type"] == "tool_use"]
                    self._add_missing_words(message, uses)
                elif message.get("role") == "user":
                    for result in results_in(message):
                        self._pair(result, uses, epoch_ms(message.get("ts")))
        for entry in self._entries:
            self.time = entry.time
            with self.one_record():
                self._say(entry)

    def _say(self, entry: Entry) -> None:
        if entry.kind in _ROLES:
            self.say(entry.key, _ROLES[entry.kind], _words(entry))
            return
        call_id, result = entry.call_id or entry.key, entry.result or Result(entry.text)
        self.say_call(entry.key, entry.name, entry.arguments, call_id)
        self.say_result(f"{entry.key}:result", result.text, call_id, result.status)

    def _pair(self, result: Result, uses: list[Record], time: int | None) -> None:
        """The files share no id, so a result goes to the call that had the same command, path or server."""
        use = next((u for u in uses if u.get("id") == result.call_id or u["name"] == result.tool), {})
        if (result.tool or use.get("name")) in SPOKEN:
            return
        targets = {result.target} if result.target else _targets(use.get("input") or {})
        if call := self._call_on(targets, time):
            call.result, call.call_id = result, result.call_id or use.get("id")

    def _call_on(self, targets: set[str], time: int | None) -> Entry | None:
        """The last before `time`. In a history without times, the first that has no result."""
        for call in self._calls if time is None else reversed(self._calls):
            if (
                call.result is None
                and call.time <= (time or call.time)
                and targets & _targets(call.arguments)
            ):
                return call
        return None

    def _add_missing_words(self, message: Record, uses: list[Record]) -> None:
        if not uses:
            return
        text = text_of([block for block in blocks_of(message) if block["type"] == "text"]).strip()
        call = self._call_on(_targets(uses[0].get("input") or {}), None)
        time = epoch_ms(message.get("ts")) or (call.time if call else self.time)
        words = text.rpartition("</thinking>")[2].strip()
        # What is shown may have lost some markup, or be cut short, but begins alike.
        if words and not any(e.kind == "text" and words[:40] in e.text for e in self._entries):
            index = next((n for n, e in enumerate(self._entries) if e.time >= time), len(self._entries))
            key = f"{self.session}:before:{uses[0].get('id')}:{message.get('ts')}"
            self._entries.insert(index, Entry(key, time, "act_mode_respond", words))


def _as_call(entry: Entry) -> Entry:
    if entry.kind == "command":
        arguments: Record = {"command": entry.text.removesuffix("REQ_APP")}
    else:
        arguments = loads_or(entry.text, {"input": entry.text})
    entry.name = string(arguments.pop("tool", None) or arguments.pop("type", None)) or _CALLS[entry.kind]
    entry.arguments = {
        name: parse_arguments(value) if name == "arguments" else value
        for name, value in arguments.items()
        if not name.endswith(("Workspace", "Protected", "LineNumbers"))
        and name not in ("response", "originalContent")
    }
    lists = entry.name.startswith(_LISTING_TOOLS) and entry.name != "searchAndReplace"
    content = text_of(entry.arguments.pop("content", None)) if lists else ""
    entry.text = "" if entry.name == "readFile" else content  # That one's is only the whole path.
    return entry


def _targets(arguments: Record) -> set[str]:
    return {value.strip() for name in _TARGETS if isinstance(value := arguments.get(name), str)}


def _words(entry: Entry) -> str:
    if _ROLES[entry.kind] != "assistant" or entry.kind == "text":
        return entry.text
    fields = loads_or(entry.text, Record()) if entry.kind != "completion_result" else {}
    if fields.keys() & {"question", "response"}:
        return text_of(fields.get("question") or fields.get("response"))
    return entry.text.removesuffix("HAS_CHANGES")
