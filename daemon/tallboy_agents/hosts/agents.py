"""Claude Code, Codex CLI and Gemini CLI: each takes an MCP server and two hooks."""

import os
import re
from pathlib import Path

from tallboy_agents import launcher
from tallboy_agents.hosts.files import SettingsFile, lookup
from tallboy_agents.hosts.host import Host
from tallboy_agents.hosts.wiring import NAME, Hooks, McpServer, ReadingPermitted
from tallboy_agents.instructions import personal_folder

HOOK_SECONDS = 5


def _about_dali(file: SettingsFile, key: str = "mcpServers") -> list[str]:
    if lookup(file.read(), key, "dali") is None:
        return []
    return [
        f"{file.path} also has a server named dali, with the same tools. Move its DALI_DB_PATH and "
        f"DALI_PROJECT, if it has them, to the env of {NAME}, then remove it."
    ]


def _snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


class ClaudeCode(Host):
    name, title, program = "claude-code", "Claude Code", "claude"

    def __init__(self) -> None:
        self.folder = Path(personal_folder(self.name))
        self.settings = SettingsFile(self.folder / "settings.json", "json")
        self.state = SettingsFile(Path(launcher.folder("CLAUDE_CONFIG_DIR", "~"), ".claude.json"), "json")
        self.wirings = [(self.state, McpServer()), (self.settings, Hooks(self.name, HOOK_SECONDS))]
        self.permissions = [(self.settings, ReadingPermitted())]

    def obstacles(self) -> list[str]:
        if self.settings.read().get("disableAllHooks"):
            return [f"Hooks are switched off. Take `disableAllHooks` out of {self.settings.path}."]
        return []

    def remarks(self) -> list[str]:
        remarks = [
            *_about_dali(self.state),
            "it asks before it uses a tool that no rule permits, and `claude -p` refuses one. To let it save "
            f"notes unasked, add mcp__{NAME}__store_memory to permissions.allow in {self.settings.path}.",
        ]
        # That would also put every tool's schema into every request.
        if not lookup(self.state.read(), "mcpServers", NAME, "alwaysLoad"):
            remarks.append(
                "on a busy machine, the first turn of `claude -p` may lack our tools. To have it wait for "
                f'them, add "alwaysLoad": true to mcpServers.{NAME} in {self.state.path}.'
            )
        return remarks


class Codex(Host):
    name, title, program = "codex", "Codex CLI", "codex"

    def __init__(self) -> None:
        self.folder = Path(personal_folder(self.name))
        self.config = SettingsFile(self.folder / "config.toml", "toml")
        self.hook_file = SettingsFile(self.folder / "hooks.json", "json")
        self.hooks = Hooks(self.name, HOOK_SECONDS)
        self.wirings = [(self.config, McpServer("mcp_servers")), (self.hook_file, self.hooks)]

    def obstacles(self) -> list[str]:
        config = self.config.read()
        if lookup(config, "features", "hooks") is False:
            return [f"Hooks are switched off. Take `hooks = false` out of [features] in {self.config.path}."]
        states = [lookup(config, "hooks", "state", key) for key in self._trust_keys()]
        if all(lookup(state, "trusted_hash") and lookup(state, "enabled") is not False for state in states):
            return []
        return [
            "Codex skips a hook until you trust it. Start `codex`, enter /hooks, and trust the two that "
            f"run `{NAME} hook codex`. Do so again whenever setup changes them."
        ]

    def _trust_keys(self) -> list[str]:
        path, document = os.path.realpath(self.folder) + "/hooks.json", self.hook_file.read()
        return [
            f"{path}:{_snake_case(event)}:{group}:{position}"
            for event in self.hooks.events
            for group, position, _ in self.hooks.find(document, event)
        ]

    def remarks(self) -> list[str]:
        remarks = _about_dali(self.config, "mcp_servers")
        # That setting holds for every server, and `required = true` would let a fault of ours stop Codex.
        if "mcp_optional_startup_grace_ms" not in self.config.read():
            remarks.append(
                "it waits only a second for tools, so the first turn of `codex exec` may lack ours. To have "
                f"it wait, put `mcp_optional_startup_grace_ms = 10000` at the top of {self.config.path}. "
                "The hooks work without it."
            )
        return remarks


class GeminiCli(Host):
    name, title, program = "gemini-cli", "Gemini CLI", "gemini"

    def __init__(self) -> None:
        self.folder = Path(personal_folder(self.name))
        self.settings = SettingsFile(self.folder / "settings.json", "json with comments")
        self.wirings = [(self.settings, McpServer()), (self.settings, Hooks(self.name, HOOK_SECONDS * 1000))]

    def obstacles(self) -> list[str]:
        if lookup(self.settings.read(), "hooksConfig", "enabled") is False:
            return [f"Hooks are switched off. Set `hooksConfig.enabled` to true in {self.settings.path}."]
        return []

    def remarks(self) -> list[str]:
        remarks = _about_dali(self.settings)
        if not lookup(self.settings.read(), "mcpServers", NAME, "trust"):
            remarks.append(
                f'`gemini -p` offers the tools only if you add "trust": true to mcpServers.{NAME}, which '
                "also stops Gemini asking before each use. The hooks work without it."
            )
        return remarks
