"""The events within a turn: a command's end, an edit, a subagent's start. Like the hook, it imports little."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

EVENTS: dict[str, dict[str, str | None]] = {
    "claude-code": {
        "PostToolUseFailure": "Bash|PowerShell",
        "PreToolUse": "Edit|Write|MultiEdit|NotebookEdit",
        "SubagentStart": None,
    },
    "codex": {"PostToolUse": "Bash|apply_patch"},
    "gemini-cli": {"AfterTool": "run_shell_command|replace|write_file"},
}
"""Each with the tools that it is wanted for."""
SHELLS = ("Bash", "PowerShell", "run_shell_command")
END_CHARACTERS = 20_000
"""Of a long output, at each end. The daemon reads no more."""
MAX_PATHS = 10


def asked(agent: str, event: dict[str, Any]) -> dict[str, Any]:
    """The parameters of `context` that tell of the event. Empty if there is nothing to ask."""
    name, tool = event["hook_event_name"], event.get("tool_name")
    if (tools := EVENTS[agent][name]) is None:
        return {"subagent": True}
    if tool not in tools.split("|"):
        return {}
    arguments = event["tool_input"]
    if tool in SHELLS:
        return _after_command(event, arguments["command"])
    if tool == "apply_patch":
        paths = re.findall(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", arguments["command"], re.MULTILINE)
    else:
        paths = [arguments.get("file_path") or arguments["notebook_path"]]
    whole = [sendable(os.path.join(event.get("cwd") or "", path)) for path in paths[:MAX_PATHS]]
    return {"editing": whole} if whole else {}


def _after_command(event: dict[str, Any], command: str) -> dict[str, Any]:
    """Codex gives no exit status, and Gemini CLI gives it in the text."""
    if event.get("is_interrupt"):
        return {}
    output = event.get("error") or event.get("tool_response") or ""
    output = str(output.get("llmContent") or "") if isinstance(output, dict) else output
    if len(output) > 2 * END_CHARACTERS:
        output = f"{output[:END_CHARACTERS]}\n{output[-END_CHARACTERS:]}"
    failed = "error" in event or re.search(r"^Exit Code: -?[1-9]", output, re.MULTILINE) is not None
    if not failed and not re.search(r"(?i)err|fail|fatal|panic|exception|sh:|:\d+:\d|[✗✖×]", output):
        return {}  # Most commands pass, and need neither the daemon nor a line in the audit log.
    return {
        "ran": {"command": sendable(command[:END_CHARACTERS]), "output": sendable(output), "failed": failed}
    }


def sendable(text: str) -> str:
    return text.encode(errors="replace").decode()
