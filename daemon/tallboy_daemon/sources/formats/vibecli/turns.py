"""VibeCLI's turns: tool calls are elements in a reply, and results and nudges come back as the user."""

import re

from tallboy_daemon.sources.formats.vibecli.runs import Run, Turn
from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.database import Row
from tallboy_daemon.sources.toolkit.records import Flags, RecordParser
from tallboy_daemon.sources.toolkit.tools import is_own_tool

_CALL = re.compile(r'\n*<tool_call name="([^"]*)">(.*?)(?:</tool_call>\n*|\Z)', re.DOTALL)
_ARGUMENT = re.compile(r"<(\w+)>(.*?)</\1>", re.DOTALL)
_RESULT = re.compile(r"[✅❌]\W{0,3}Tool\b(?: `([^`]*)`)?")
_NUDGES = (
    "You did not call a tool", "That turn was only reasoning", "You still have", "[Hook context]",
    "IMPORTANT: the build/check failed", "[Post-hook context]", "[Verifier nits]", "❌ Verifier", "REFUSED:",
    "REVERTED:",
)  # fmt: skip


class VibeParser(RecordParser):
    _calls = _results = 0
    """Calls have no ids, so a reply's calls and their results are paired by their order."""

    def parse(self, record: Run) -> None:
        self.session, self.cwd = record.session, record.cwd
        self.conversation.title = record.title
        self.set_time(record.started)
        last = len(record.turns) - 1
        for index, turn in enumerate(record.turns):
            if index == last and turn.role == "assistant":
                self._steps(record.steps)
            self.set_time(turn.time)
            before = len(self.conversation.messages)
            self._turn(turn, record.subagent)
            for message in self.conversation.messages[before:]:
                message.lineage = turn.lineage and turn.lineage + message.key.removeprefix(turn.key)
                if record.copy_of and turn.inherited:
                    message.former_key = f"{record.session}:{message.key.partition(':')[2]}"
        if not record.turns or record.turns[-1].role != "assistant":
            self._steps(record.steps)

    def _turn(self, turn: Turn, subagent: bool) -> None:
        flags: Flags = {"key_from_text": True, "inherited": turn.inherited}
        result = _RESULT.match(turn.text)
        if turn.role == "assistant":
            self._reply(turn, flags)
        elif turn.role not in ("user", "tool"):
            self.unparsed += 1
        elif turn.text.startswith(_NUDGES):
            if turn.text.startswith(("REFUSED:", "REVERTED:")):
                self.edit_failed(self._answered())
            self.noise += 1
        elif result or turn.role == "tool":
            call_id = self._answered()
            if result and is_own_tool(result[1] or ""):
                self.noise += 1
            else:
                self.say_result(turn.key, turn.text, call_id, failed=turn.text.startswith("❌"), **flags)
        else:
            self.say(turn.key, "brief" if subagent else "user", turn.text, **flags)

    def _answered(self) -> str:
        self._results += 1
        return str(min(self._results, self._calls) - 1)

    def _reply(self, turn: Turn, flags: Flags) -> None:
        first, *rest = _CALL.split(turn.text)
        self._calls, self._results = len(rest) // 3, 0
        self.say(turn.key, "assistant", first, **flags)
        for index, (name, body, after) in enumerate(zip(rest[0::3], rest[1::3], rest[2::3], strict=True)):
            arguments = body if _ARGUMENT.sub("", body).strip() else dict(_ARGUMENT.findall(body))
            self.say_call(f"{turn.key}:{index}", name, arguments, str(index), **flags)
            self.say(f"{turn.key}:{index}:after", "assistant", after, **flags)

    def _steps(self, steps: list[Row]) -> None:
        for index, step in enumerate(steps):
            with self.one_record():
                key = f"{self.session}:step:{index}"
                self.set_time(step.get("created_at") or step.get("timestamp"))
                self.say_call(key, step.get("tool_name") or step["tool"], step.get("input_summary"), key)
                self.say_result(f"{key}:result", text_of(step.get("output")), key)
