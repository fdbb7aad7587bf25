"""A bubble is one message in Cursor's editor, or one tool call with its result."""

from typing import Any

from tallboy_daemon.sources.toolkit.content import error_text, text_of
from tallboy_daemon.sources.toolkit.decoding import identifier, string
from tallboy_daemon.sources.toolkit.folders import local_path
from tallboy_daemon.sources.toolkit.records import RecordParser
from tallboy_daemon.sources.toolkit.steps import Status, with_status
from tallboy_daemon.sources.toolkit.tools import parse_arguments

Bubble = dict[str, Any]

_USER, _ASSISTANT = 1, 2


class BubbleParser(RecordParser):
    def parse(self, record: Bubble) -> None:
        key = f"{self.session}:{identifier(record['bubbleId'])}"
        self.set_time(record.get("createdAt"))
        if not self.cwd and (opened := record.get("workspaceUris")):
            self.cwd = local_path(opened[0])
        text, thinking = text_of(record.get("text")), record.get("thinking")
        thinking = text_of(thinking.get("text") if isinstance(thinking, dict) else thinking)
        tool = record.get("toolFormerData") or {}
        if not (text or thinking or tool.get("name")):
            self.noise += 1
        elif record["type"] == _USER:
            self.say(key, "user", text)
        elif record["type"] == _ASSISTANT:
            self.say(f"{key}:thinking", "thinking", thinking)
            self.say(key, "assistant", text)
            if tool.get("name"):
                self._tool(f"{key}:call", tool)
        else:
            self.skip_unknown(record)

    def _tool(self, key: str, tool: dict[str, Any]) -> None:
        call_id = string(tool.get("toolCallId")) or key
        self.say_call(key, tool["name"], _arguments(tool), call_id)
        result = parse_arguments(tool.get("result"))
        failed = {"completed": False, "error": True}.get(str(tool.get("status")))
        stopped, code = tool.get("status") == "cancelled" or tool.get("userDecision") == "rejected", None
        if isinstance(result, dict):
            stopped, code = stopped or bool(result.get("rejected")), result.get("exitCode")
            if result.keys() & {"output", "exitCode"}:
                result = with_status(result.get("output"), result.get("exitCode"))
            else:  # An edit's result names the file's versions, which say nothing.
                result = {name: value for name, value in result.items() if not name.endswith("ContentId")}
                result = result.get("contents") or result or None
        error = parse_arguments(tool.get("error"))
        if isinstance(error, dict):
            error = error.get("modelVisibleErrorMessage") or error
        self.say_result(
            f"{key}:result", text_of([result, error_text(error)]), call_id, Status(failed, code, stopped)
        )


def _arguments(tool: dict[str, Any]) -> object:
    """What the model wrote, if that was kept, and the file or command that Cursor took it to mean."""
    written, resolved = (parse_arguments(tool.get(name)) for name in ("rawArgs", "params"))
    if not written:
        return resolved
    fields = resolved if isinstance(resolved, dict) else {}
    if meant := {
        name: fields[name] for name in ("relativeWorkspacePath", "command") if string(fields.get(name))
    }:
        return (written if isinstance(written, dict) else {"input": written}) | meant
    return written
