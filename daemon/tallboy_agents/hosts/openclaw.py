"""OpenClaw takes our plugin, which it loads from where it lies in this package."""

import os
from pathlib import Path

from tallboy import paths
from tallboy_agents import launcher
from tallboy_agents.hosts.files import Document, SettingsFile, array, lookup, remove, table
from tallboy_agents.hosts.host import Host
from tallboy_agents.hosts.wiring import NAME

PLUGIN = Path(__file__).parents[1] / "openclaw"


class Plugin:
    def add(self, document: Document) -> None:
        loaded = array(document, "plugins", "load", "paths")
        if [path for path in loaded if _is_ours(path)] != [str(PLUGIN)]:
            loaded[:] = [path for path in loaded if not _is_ours(path)] + [str(PLUGIN)]
        table(document, "plugins", "entries", NAME)["enabled"] = True
        if launcher.carried(launcher.SOCKET_VARIABLES):
            table(document, "plugins", "entries", NAME, "config")["socket"] = paths.socket_file()
        else:
            remove(document, "plugins", "entries", NAME, "config", "socket")
        # An empty list allows every plugin, and naming ours in it would shut the others out.
        if lookup(document, "plugins", "allow") and NAME not in (
            allowed := array(document, "plugins", "allow")
        ):
            allowed.append(NAME)

    def remove(self, document: Document) -> None:
        loaded, allowed = lookup(document, "plugins", "load", "paths"), lookup(document, "plugins", "allow")
        if isinstance(loaded, list) and any(map(_is_ours, loaded)):
            loaded[:] = [path for path in loaded if not _is_ours(path)]
            if not loaded:
                remove(document, "plugins", "load", "paths")
        if isinstance(allowed, list) and NAME in allowed and len(allowed) > 1:
            allowed.remove(NAME)
        remove(document, "plugins", "entries", NAME)


def _is_ours(path: object) -> bool:
    """Whether it is the plugin of this or any other installation of Tallboy."""
    return Path(str(path)).parts[-2:] == PLUGIN.parts[-2:]


class OpenClaw(Host):
    def __init__(self) -> None:
        profile = os.environ.get("OPENCLAW_PROFILE") or "default"
        state = ".openclaw" if profile == "default" else f".openclaw-{profile}"
        folder = Path(
            launcher.folder("OPENCLAW_STATE_DIR", f"{launcher.folder('OPENCLAW_HOME', '~')}/{state}")
        )
        config = launcher.folder("OPENCLAW_CONFIG_PATH", f"{folder}/openclaw.json")
        self.config = SettingsFile(Path(config), "json5")
        super().__init__(
            "openclaw", "OpenClaw", [(self.config, Plugin())], signs=[folder], program="openclaw"
        )

    def obstacles(self) -> list[str]:
        plugins = lookup(self.config.read(), "plugins")
        hooks, denied = lookup(plugins, "entries", NAME, "hooks"), lookup(plugins, "deny")
        if lookup(plugins, "enabled") is False or (isinstance(denied, list) and NAME in denied):
            return [f"`plugins.enabled` or `plugins.deny` in {self.config.path} shuts the plugin out."]
        wanting = ["allowConversationAccess"] if lookup(hooks, "allowConversationAccess") is not True else []
        wanting += ["allowPromptInjection"] if lookup(hooks, "allowPromptInjection") is False else []
        return [
            f"The plugin needs your consent to add memory to a prompt. Run `openclaw config set "
            f"plugins.entries.{NAME}.hooks.{consent} true`, then `openclaw gateway restart`."
            for consent in wanting
        ]
