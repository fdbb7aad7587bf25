"""Codex CLI and Gemini CLI, whose own settings can keep the wiring from working."""

import os
import re
from functools import partial
from pathlib import Path

from tallboy_agents.hosts.files import SettingsFile, lookup
from tallboy_agents.hosts.host import Host, Wirings
from tallboy_agents.hosts.wiring import HOOK_SECONDS, NAME, Hooks, McpServer, grouped
from tallboy_agents.instructions import personal_folder


def about_dali(file: SettingsFile, key: str = "mcpServers") -> list[str]:
    if lookup(file.read(), key, "dali") is None:
        return []
    return [
        f"{file.path} also has a server named dali, with the same tools. Move its DALI_DB_PATH and "
        f"DALI_PROJECT, if it has them, to the env of {NAME}, then remove it."
    ]


def _snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()


class Codex(Host):
    def __init__(self) -> None:
        self.folder = Path(personal_folder("codex"))
        self.config = SettingsFile(self.folder / "config.toml", "toml")
        self.hook_file = SettingsFile(self.folder / "hooks.json", "json")
        self.hooks = Hooks("codex")
        wirings: Wirings = [(self.config, McpServer("mcp_servers")), (self.hook_file, self.hooks)]
        super().__init__("codex", "Codex CLI", wirings, [self.folder], "codex", self.folder / "skills")

    def obstacles(self) -> list[str]:
        config = self.config.read()
        if lookup(config, "features", "hooks") is False:
            return [f"Hooks are switched off. Take `hooks = false` out of [features] in {self.config.path}."]
        states = [lookup(config, "hooks", "state", key) for key in self._trust_keys()]
        if all(lookup(state, "trusted_hash") and lookup(state, "enabled") is not False for state in states):
            return []
        return [
            "Codex skips a hook until you trust it. Start `codex`, enter /hooks, and trust those that "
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
        remarks = about_dali(self.config, "mcp_servers")
        # That setting holds for every server, and `required = true` would let a fault of ours stop Codex.
        if "mcp_optional_startup_grace_ms" not in self.config.read():
            remarks.append(
                "it waits only a second for tools, so the first turn of `codex exec` may lack ours. To have "
                f"it wait, put `mcp_optional_startup_grace_ms = 10000` at the top of {self.config.path}. "
                "The hooks work without it."
            )
        return remarks


class GeminiCli(Host):
    def __init__(self) -> None:
        folder = Path(personal_folder("gemini-cli"))
        self.settings = SettingsFile(folder / "settings.json", "json with comments")
        hooks = Hooks("gemini-cli", partial(grouped, timeout=HOOK_SECONDS * 1000))
        wirings: Wirings = [(self.settings, McpServer()), (self.settings, hooks)]
        has_antigravity = any(folder.glob("antigravity*")) or (folder / "config").is_dir()
        signs = (
            [self.settings.path, folder / "tmp"] if has_antigravity else [folder]
        )  # They share the folder.
        super().__init__("gemini-cli", "Gemini CLI", wirings, signs, "gemini", folder / "skills")

    def obstacles(self) -> list[str]:
        if lookup(self.settings.read(), "hooksConfig", "enabled") is False:
            return [f"Hooks are switched off. Set `hooksConfig.enabled` to true in {self.settings.path}."]
        return []

    def remarks(self) -> list[str]:
        remarks = about_dali(self.settings)
        if not lookup(self.settings.read(), "mcpServers", NAME, "trust"):
            remarks.append(
                f'`gemini -p` offers the tools only if you add "trust": true to mcpServers.{NAME}, which '
                "also stops Gemini asking before each use. The hooks work without it."
            )
        return remarks
