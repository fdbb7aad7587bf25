"""Claude Code is wired either in its settings or by our plugin, and never both ways."""

import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from tallboy.errors import SettingsError
from tallboy_agents import launcher
from tallboy_agents.hosts.agents import about_dali
from tallboy_agents.hosts.files import Document, SettingsFile, array, lookup, remove
from tallboy_agents.hosts.host import Host
from tallboy_agents.hosts.skill import PLUGIN
from tallboy_agents.hosts.wiring import NAME, Hooks, McpServer, Wiring, arguments, members
from tallboy_agents.instructions import personal_folder
from tallboy_agents.mcp_server.declared import CORE, DECLARED
from tallboy_agents.mcp_server.tool import Tool

SERVER, PLUGINS_SERVER = f"mcp__{NAME}", f"mcp__plugin_{NAME}_{NAME}"


@dataclass(frozen=True)
class ReadingPermitted:
    """The rules that let it use, unasked, those of our tools that change nothing."""

    server: str
    offered: Callable[[], Sequence[type[Tool]]] = lambda: DECLARED

    def _rules(self, tools: Sequence[type[Tool]]) -> list[str]:
        return [f"{self.server}__{tool.name}" for tool in tools if tool.read_only]

    def add(self, document: Document) -> None:
        """A tool that the user has a rule for already, of whatever kind, is left to that rule."""
        lists = (lookup(document, "permissions", kind) for kind in ("allow", "ask", "deny"))
        theirs = [str(rule) for rules in lists for _, rule in members(rules)]
        for rule in self._rules(self.offered()):
            if self.server not in theirs and not any(fnmatchcase(rule, pattern) for pattern in theirs):
                array(document, "permissions", "allow").append(rule)

    def remove(self, document: Document) -> None:
        allowed, ours = lookup(document, "permissions", "allow"), self._rules(DECLARED)
        if isinstance(allowed, list) and any(rule in allowed for rule in ours):
            allowed[:] = [rule for rule in allowed if rule not in ours]
            if not allowed:
                remove(document, "permissions", "allow")


@dataclass(frozen=True)
class Without:
    """A wiring that is taken out either way."""

    wiring: Wiring

    def add(self, document: Document) -> None:
        self.wiring.remove(document)

    remove = add


class ClaudeCode(Host):
    def __init__(self) -> None:
        name = "claude-code"
        folder = Path(personal_folder(name))
        self.settings = SettingsFile(folder / "settings.json", "json")
        self.servers = SettingsFile(Path(launcher.folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json"), "json")
        self.server, other = (PLUGINS_SERVER, SERVER) if self.has_plugin() else (SERVER, PLUGINS_SERVER)
        wirings: list[tuple[SettingsFile, Wiring]] = [
            (self.servers, McpServer()),
            (self.settings, Hooks(name)),
        ]
        super().__init__(
            name,
            "Claude Code",
            [(file, Without(wiring)) for file, wiring in wirings] if self.has_plugin() else wirings,
            signs=[folder],
            program="claude",
            skills=folder / "skills",
            permissions=[
                (self.settings, Without(ReadingPermitted(other))),
                (self.settings, ReadingPermitted(self.server, self._tools)),
            ],
        )

    def _tools(self) -> Sequence[type[Tool]]:
        """A server that was wired without `--tools core` stays so, and has Dali's too."""
        present = None if self.has_plugin() else lookup(self.servers.read(), "mcpServers", NAME, "args")
        given = arguments([value for _, value in members(present)])
        return CORE if re.search(r"--tools[ =]core\b", " ".join(map(str, given))) else DECLARED

    def has_plugin(self) -> bool:
        try:
            plugins = self.settings.read().get("enabledPlugins")
        except SettingsError:
            return False  # Planning reads the file again, and names the fault.
        return isinstance(plugins, dict) and any(
            on for name, on in plugins.items() if name.startswith(f"{NAME}@")
        )

    def obstacles(self) -> list[str]:
        if self.settings.read().get("disableAllHooks"):
            return [f"Hooks are switched off. Take `disableAllHooks` out of {self.settings.path}."]
        if self.has_plugin() and not shutil.which(NAME):
            return [f"The plugin runs `{NAME}`. Put {Path(launcher.program()).parent} on your PATH."]
        return []

    def remarks(self) -> list[str]:
        remarks = [
            *about_dali(self.servers),
            "it asks before it uses a tool that no rule permits, and `claude -p` refuses one. To let it save "
            f"notes unasked, add {self.server}__tallboy_remember to permissions.allow in {self.settings.path}.",
        ]
        if self.has_plugin():
            return [*remarks, "the plugin brings the server, the hooks and the skill."]
        # That would also put every tool's schema into every request.
        if not lookup(self.servers.read(), "mcpServers", NAME, "alwaysLoad"):
            remarks.append(
                "on a busy machine, the first turn of `claude -p` may lack our tools. To have it wait for "
                f'them, add "alwaysLoad": true to mcpServers.{NAME} in {self.servers.path}.'
            )
        marketplace = shlex.join(["claude", "plugin", "marketplace", "add", str(PLUGIN)])
        return [*remarks, f"to have all this as a plugin instead, begin with `{marketplace}`."]
