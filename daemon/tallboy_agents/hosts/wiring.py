"""What Tallboy adds to an agent's settings. Each kind can add itself again, keeping what the user added."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Protocol

from tallboy_agents import hook, launcher
from tallboy_agents.hosts.files import Document, array, lookup, remove, table
from tallboy_agents.mcp_server.declared import DECLARED

NAME = "tallboy"


class Wiring(Protocol):
    def add(self, document: Document) -> None: ...

    def remove(self, document: Document) -> None: ...


@dataclass(frozen=True)
class McpServer:
    key: str = "mcpServers"

    def add(self, document: Document) -> None:
        entry = table(document, self.key, NAME)
        entry["command"] = launcher.program()
        if array(entry, "args")[:1] != ["mcp"]:
            entry["args"] = ["mcp"]
        # The server may be the one to start the daemon, and Codex passes it almost no environment.
        carried = launcher.carried()
        for name in launcher.FOLDER_VARIABLES:
            if name in carried:
                table(entry, "env")[name] = carried[name]
            else:
                remove(entry, "env", name)

    def remove(self, document: Document) -> None:
        remove(document, self.key, NAME)


@dataclass(frozen=True)
class Hooks:
    agent: str
    timeout: int
    """In the agent's own unit. The hook gives up long before."""

    @property
    def events(self) -> tuple[str, str]:
        return hook.SESSION_START, hook.PROMPT_EVENTS[self.agent]

    def add(self, document: Document) -> None:
        for event in self.events:
            ours = [handler for _, _, handler in self.find(document, event)]
            for handler in ours:
                handler["command"] = self._command() + handler["command"].partition(f" hook {self.agent}")[2]
            if not ours:  # At the end, since Codex remembers which hooks are trusted by their position.
                handler = {"type": "command", "command": self._command(), "timeout": self.timeout}
                array(document, "hooks", event).append({"hooks": [handler]})

    def remove(self, document: Document) -> None:
        for event in self.events:
            for group, position, _ in reversed(list(self.find(document, event))):
                groups = document["hooks"][event]
                del groups[group]["hooks"][position]
                if not groups[group]["hooks"]:
                    del groups[group]
                if not groups:
                    remove(document, "hooks", event)

    def find(self, document: Document, event: str) -> Iterator[tuple[int, int, Document]]:
        """Our handlers of an event, from any installation: (group's position, own position, handler)."""
        ours = re.compile(rf"(^|[\s/'\"]){NAME}['\"]? hook {self.agent}(\s|$)")
        for group_position, group in _members(lookup(document, "hooks", event)):
            for position, handler in _members(lookup(group, "hooks")):
                if ours.search(str(lookup(handler, "command"))):
                    yield group_position, position, handler

    def _command(self) -> str:
        variables = [f"{name}={value}" for name, value in launcher.carried(launcher.SOCKET_VARIABLES).items()]
        return shlex.join(
            [*(["env", *variables] if variables else []), launcher.program(), "hook", self.agent]
        )


class ReadingPermitted:
    """Claude Code's rules that let it use, unasked, those of our tools that change nothing."""

    SERVER = f"mcp__{NAME}"
    RULES = tuple(f"mcp__{NAME}__{tool.name}" for tool in DECLARED if tool.read_only)

    def add(self, document: Document) -> None:
        """A tool that the user has a rule for already, of whatever kind, is left to that rule."""
        lists = (lookup(document, "permissions", kind) for kind in ("allow", "ask", "deny"))
        theirs = [str(rule) for rules in lists for _, rule in _members(rules)]
        for rule in self.RULES:
            if self.SERVER not in theirs and not any(fnmatchcase(rule, pattern) for pattern in theirs):
                array(document, "permissions", "allow").append(rule)

    def remove(self, document: Document) -> None:
        allowed = lookup(document, "permissions", "allow")
        if isinstance(allowed, list) and any(rule in allowed for rule in self.RULES):
            allowed[:] = [rule for rule in allowed if rule not in self.RULES]
            if not allowed:
                remove(document, "permissions", "allow")


def _members(value: Any) -> Iterator[tuple[int, Any]]:
    return enumerate(value if isinstance(value, list) else [])
