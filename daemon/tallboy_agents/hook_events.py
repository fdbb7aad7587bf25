"""Each agent's own way to tell a hook of an event and to take its answer. Like the hook, it imports little."""

from __future__ import annotations

import json
import os

from tallboy.agents import AGENTS
from tallboy_agents.instructions import personal_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

HOOKS = {agent.name: agent.hooks for agent in AGENTS if agent.hooks}
OWNERS_PLATFORMS = ("cli", "tui", "desktop", "acp")
"""On Hermes' other platforms, which are chat services, a prompt may be anyone's."""


class Fields(dict[str, "Any"]):
    """An event or a part of it, which says what it lacks."""

    def __missing__(self, name: str) -> NoReturn:
        raise ValueError(f"the event has no {name}")


def hook_file(agent: str) -> str:
    folder = personal_folder(agent)
    path = os.path.join(folder, HOOKS[agent].file)
    if agent == "droid" and not os.path.exists(path):  # Making it would switch off the hooks in these.
        older = os.path.join(folder, "hooks", "hooks.json")
        return older if os.path.exists(older) else os.path.join(folder, "settings.json")
    return path


def read(named: str, sent: object) -> tuple[str, dict[str, Any]]:
    """The agent that sent the event to the hook `named`, and the event with Claude Code's fields."""
    if named == "antigravity" and isinstance(sent, dict):
        sent = {"hook_event_name": HOOKS[named].start} | sent
    if not isinstance(sent, dict) or "hook_event_name" not in sent:
        raise ValueError("standard input is not an event: it has no hook_event_name")
    sender = _sender(sent)
    agent = sender if sender and named in HOOKS[sender].borrows else named
    event = Fields(sent)
    event["session_id"] = _first(sent, "conversation_id", "session_id", "sessionId", "conversationId")
    if folders := _first(sent, "workspace_roots", "workspacePaths"):
        event["cwd"] = sent.get("cwd") or folders[0]
    if agent == "hermes":
        event["prompt"] = sent["extra"]["user_message"]
    if "submitted_prompt" in sent:  # Qwen Code's, before it expands files.
        event["prompt"] = sent["submitted_prompt"]
    if isinstance(parts := event.get("prompt"), list):
        event["prompt"] = "\n".join(part.get("text", "") for part in parts)
    return agent, event


def _first(event: dict[str, Any], *keys: str) -> Any:
    return next(filter(None, map(event.get, keys)), None)


def _sender(event: dict[str, Any]) -> str | None:
    """The agent that it seems to be, of those that run others' hooks.

    The event decides where it can, since an agent started in another's terminal inherits its variables.
    """
    if event.get("session_id") == os.environ.get("CLAUDE_CODE_SESSION_ID", ""):
        return None
    if "cursor_version" in event:
        return "cursor"
    if "timestamp" in event:  # Claude Code sends none.
        return "copilot-cli" if "COPILOT_CLI" in os.environ else "copilot-chat"
    return "continue" if "CONTINUE_PROJECT_DIR" in os.environ else None


def is_ours_to_answer(named: str, agent: str, event: dict[str, Any]) -> bool:
    """Of several hooks of ours that an agent runs, its own answers, or else the first that it borrows."""
    if agent == "hermes" and event["extra"].get("platform") not in OWNERS_PLATFORMS:
        return False
    if agent == "antigravity" and event.get("invocationNum", 0) > 1:  # It asks before every call of a turn.
        return False
    order = [agent, *HOOKS[agent].borrows]
    is_plugin = "tallboy" in os.environ.get("CLAUDE_PLUGIN_ROOT", "") and named == "claude-code"
    return not any(map(_is_set, order[: order.index(named) + is_plugin]))


def _is_set(agent: str) -> bool:
    try:
        with open(hook_file(agent), "rb") as file:
            text = file.read()
    except OSError:
        return False  # Then the agent cannot load it either.
    return any(f"tallboy{quote} hook {agent}".encode() in text for quote in ("", "'", '\\"'))


class Reply:
    agent = event = context = ""
    warning: str | None = None
    """For the user. Only agents that answer as Claude Code does can show it."""

    def text(self) -> str:
        key = HOOKS[self.agent].reply if self.agent else ""
        if not key:
            return self.context
        reply: dict[str, Any] = {key: self.context} if self.context else {}
        if key == "hookSpecificOutput":
            if self.context:
                reply[key] = {"hookEventName": self.event, "additionalContext": self.context}
            if self.warning:
                reply["systemMessage"] = self.warning
        elif key == "injectSteps" and self.context:
            reply[key] = [{"ephemeralMessage": self.context}]
        return json.dumps(reply) if reply else ""
