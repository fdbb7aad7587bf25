"""What Tallboy adds to an agent's settings. Each kind can add itself again, keeping what the user added."""

import copy
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from tallboy_agents import hook, launcher
from tallboy_agents.hosts.files import Document, array, lookup, remove, table

NAME = "tallboy"
ARGUMENTS = ("mcp", "--tools", "core")
"""For a new entry. One that is there keeps its own."""
HOOK_SECONDS = 5
"""The hook gives up long before."""


class Wiring(Protocol):
    def add(self, document: Document) -> None: ...

    def remove(self, document: Document) -> None: ...


@dataclass(frozen=True)
class McpServer:
    key: str = "mcpServers"
    fixed: Document = field(default_factory=dict)
    """What else the agent wants in a new entry."""
    command: str = "command"
    env: str = "env"
    one_list: bool = False
    """The program and its arguments are one list."""
    listed: bool = False
    """The servers are a list, in which each has a `name`."""

    def find(self, document: Document, name: str = NAME) -> Any:
        if not self.listed:
            return lookup(document, self.key, name)
        return next(
            (each for _, each in members(document.get(self.key)) if lookup(each, "name") == name), None
        )

    def add(self, document: Document) -> None:
        if (entry := self.find(document)) is None and self.listed:
            array(document, self.key).append(entry := {"name": NAME} | copy.deepcopy(self.fixed))
        elif not self.listed:
            table(document, self.key, NAME).update(copy.deepcopy(self.fixed) if entry is None else {})
            entry = document[self.key][NAME]
        if self.one_list:
            entry[self.command] = [launcher.program(), *arguments(array(entry, self.command)[1:])]
        else:
            entry[self.command] = launcher.program()
            entry["args"] = arguments(array(entry, "args"))
        # The server may be the one to start the daemon, and Codex passes it almost no environment.
        carried = launcher.carried()
        for name in launcher.FOLDER_VARIABLES:
            if name in carried:
                table(entry, self.env)[name] = carried[name]
            else:
                remove(entry, self.env, name)

    def remove(self, document: Document) -> None:
        if not self.listed:
            remove(document, self.key, NAME)
        elif entry := self.find(document):
            document[self.key].remove(entry)
            if not document[self.key]:
                del document[self.key]


def arguments(present: list[Any]) -> list[Any]:
    return present if present[:1] == ["mcp"] else list(ARGUMENTS)


def grouped(command: str, _event: str, timeout: int = HOOK_SECONDS) -> Document:
    """A hook as Claude Code and its followers write it."""
    return {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}


@dataclass(frozen=True)
class Hooks:
    agent: str
    entry: Callable[[str, str], Document] = grouped
    """A new hook, given its command and event."""
    under: tuple[str, ...] = ("hooks",)
    event_key: str = ""
    """If all hooks are in one list, the key under which each names its event."""

    @property
    def events(self) -> dict[str, str | None]:
        return hook.EVENTS[self.agent]

    def add(self, document: Document) -> None:
        for event, matcher in self.events.items():
            ours = [handler for _, _, handler in self.find(document, event)]
            for handler in ours:
                handler["command"] = self._command() + handler["command"].partition(f" hook {self.agent}")[2]
            if not ours:  # At the end, since Codex remembers which hooks are trusted by their position.
                narrowed = {"matcher": matcher} if matcher else {}
                array(document, *self._keys(event)).append(narrowed | self.entry(self._command(), event))

    def remove(self, document: Document) -> None:
        for event in self.events:
            for position, inner, _ in reversed(list(self.find(document, event))):
                entries = lookup(document, *self._keys(event))
                if len(_handlers(entries[position])) > 1:
                    del entries[position]["hooks"][inner]
                else:
                    del entries[position]
                if not entries:
                    remove(document, *self._keys(event))

    def find(self, document: Document, event: str) -> Iterator[tuple[int, int, Document]]:
        """Our handlers of an event, from any installation: (entry's position, own position, handler)."""
        ours = re.compile(rf"(^|[\s/'\"]){NAME}['\"]? hook {self.agent}(\s|$)")
        for position, entry in members(lookup(document, *self._keys(event))):
            if not self.event_key or lookup(entry, self.event_key) == event:
                for inner, handler in enumerate(_handlers(entry)):
                    if ours.search(str(lookup(handler, "command"))):
                        yield position, inner, handler

    def _keys(self, event: str) -> tuple[str, ...]:
        return self.under if self.event_key else (*self.under, event)

    def _command(self) -> str:
        variables = [f"{name}={value}" for name, value in launcher.carried(launcher.SOCKET_VARIABLES).items()]
        return shlex.join(
            [*(["env", *variables] if variables else []), launcher.program(), "hook", self.agent]
        )


def _handlers(entry: Any) -> list[Any]:
    """What bears a command: the members of a group, a hook's action, or the hook itself."""
    group = lookup(entry, "hooks")
    return group if isinstance(group, list) else [lookup(entry, "action") or entry]


def members(value: Any) -> Iterator[tuple[int, Any]]:
    return enumerate(value if isinstance(value, list) else [])
