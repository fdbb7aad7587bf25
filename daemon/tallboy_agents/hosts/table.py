"""The agents that need nothing but a server, hooks and a skill, each in its own spelling.

Their folders and events are in `tallboy.agents`.
"""

from collections.abc import Sequence
from pathlib import Path

from tallboy.agents import EDITORS, VS_CODE
from tallboy_agents.hook_events import hook_file
from tallboy_agents.hosts.files import Document, SettingsFile
from tallboy_agents.hosts.host import Host
from tallboy_agents.hosts.wiring import HOOK_SECONDS, NAME, Hooks, McpServer, Wiring
from tallboy_agents.instructions import first_place, personal_folder

USUAL = McpServer()
OPENCODE = McpServer("mcp", {"type": "local"}, env="environment", one_list=True)


def hosts() -> list[Host]:
    editors = _user_folders(*VS_CODE)
    cline = _place("$CLINE_DATA_DIR|$CLINE_DIR/data|~/.cline/data")
    clines = _extension("saoudrizwan.claude-dev")
    roos = _extension("rooveterinaryinc.roo-cline") + _extension("zoocodeorganization.zoo-code")
    older_continue = _has("continue", "config.json") and not _has("continue", "config.yaml")
    return [
        _host("pi", "pi", ["mcp.json"]),
        _host(
            "cursor",
            "Cursor",
            ["mcp.json"],
            hooks=Hooks("cursor", _bare),
            hooks_skeleton={"version": 1, "hooks": {}},
        ),
        _host(
            "copilot-chat",
            "Copilot Chat",
            [folder / "mcp.json" for folder in editors or [_config() / "Code/User"]],
            McpServer("servers", {"type": "stdio"}),
            hooks=Hooks("copilot-chat", _typed),
            hooks_skeleton={"version": 1},
            signs=editors,
        ),
        _host(
            "roo-code",
            "Roo Code",
            [
                folder / "settings/mcp_settings.json"
                for folder in roos or [_config() / "Code/User/globalStorage/rooveterinaryinc.roo-cline"]
            ],
            signs=roos,
        ),
        _host("kilo-code", "Kilo Code", [_first("kilo-code", "kilo.jsonc", "kilo.json")], OPENCODE),
        _host(
            "cline",
            "Cline",
            [folder / "settings/cline_mcp_settings.json" for folder in (cline, *clines)],
            signs=[cline, *clines],
        ),
        _host(
            "kiro",
            "Kiro",
            ["settings/mcp.json"],
            hooks=Hooks("kiro", _triggered, event_key="trigger"),
            hooks_skeleton={"version": "v1"},
        ),
        _host(
            "continue",
            "Continue",
            [] if older_continue else ["config.yaml"],
            McpServer(listed=True),
            skeleton={"name": "Local", "version": "1.0.0", "schema": "v1"},
            hooks=Hooks("continue"),
            note="it has no tools yet, as a new config.yaml would hide your config.json. Convert that, then run "
            "setup again." * older_continue,
        ),
        _host("zed", "Zed", ["settings.json"], McpServer("context_servers"), skills=False),
        _host(
            "copilot-cli",
            "Copilot CLI",
            ["mcp-config.json"],
            McpServer(fixed={"type": "local", "tools": ["*"]}),
            hooks=Hooks("copilot-cli", _typed),
            hooks_skeleton={"version": 1},
            signs=["config.json", "session-state", "mcp-config.json"],  # VS Code uses the folder too.
        ),
        _host("opencode", "OpenCode", [_first("opencode", "opencode.jsonc", "opencode.json")], OPENCODE),
        _host(
            "qwen-code",
            "Qwen Code",
            ["settings.json"],
            hooks=Hooks("qwen-code", _untimed),
        ),
        _host(
            "goose",
            "goose",
            ["config.yaml"],
            McpServer("extensions", {"enabled": True, "type": "stdio", "name": NAME}, "cmd", "envs"),
        ),
        _host(
            "hermes",
            "Hermes",
            ["config.yaml"],
            McpServer("mcp_servers"),
            hooks=Hooks("hermes", _bare),
            note="it asks once whether the hook may run. The hook is silent on chat platforms, but whoever "
            "may use its tools there can search your memory.",
        ),
        _host(
            "droid",
            "Droid",
            ["mcp.json"],
            McpServer(fixed={"type": "stdio"}),
            hooks=Hooks("droid", under=() if hook_file("droid").endswith("hooks.json") else ("hooks",)),
        ),
        _host(
            "amp",
            "Amp",
            [_first("amp", "settings.jsonc", "settings.json")],
            McpServer("amp.mcpServers"),
            signs=[".", _data() / "amp"],
        ),
        _host(
            "kimi-cli",
            "Kimi Code",
            ["mcp.json"],
            hooks=Hooks(
                "kimi-cli", lambda command, event: {"event": event} | _bare(command), event_key="event"
            ),
            note="it shows you what the hook adds, also in the output of `kimi -p`.",
        ),
        _host(
            "crush",
            "Crush",
            ["crush.json"],
            McpServer("mcp", {"type": "stdio"}),
            signs=[".", _data() / "crush"],
        ),
        _host(
            "antigravity",
            "Antigravity",
            ["mcp_config.json"],
            hooks=Hooks("antigravity", _typed, under=(NAME,)),
            signs=["mcp_config.json", *Path.home().glob(".gemini/antigravity*")],
        ),
        _host(
            "mistral-vibe",
            "Mistral Vibe",
            ["config.toml"],
            McpServer("mcp_servers", {"transport": "stdio"}, listed=True),
        ),
        _host("vibecli", "VibeCLI", ["config.toml"], McpServer("mcp_servers", listed=True), skills=False),
    ]


def _host(
    name: str,
    title: str,
    files: Sequence[str | Path],
    server: McpServer = USUAL,
    *,
    skeleton: Document | None = None,
    hooks: Hooks | None = None,
    hooks_skeleton: Document | None = None,
    signs: Sequence[str | Path] = (".",),
    skills: bool = True,
    note: str = "",
) -> Host:
    """`files` take the server. They and `signs` are reckoned from the agent's folder."""
    folder = Path(personal_folder(name))
    wirings: list[tuple[SettingsFile, Wiring]] = []
    for path in (folder / file for file in files):
        only_servers: Document = {server.key: {}} if "mcp" in path.name else {}
        wirings.append((_file(path, skeleton or only_servers), server))
    if hooks:
        wirings.append((_file(Path(hook_file(name)), hooks_skeleton or {}), hooks))
    found_by = [folder / sign for sign in signs]
    return Host(
        name,
        title,
        wirings,
        found_by,
        skills=folder / "skills" if skills else None,
        notes=[note] * bool(note),
    )


def _file(path: Path, skeleton: Document) -> SettingsFile:
    """Many of these agents take comments and trailing commas in JSON, and we add neither."""
    if path.suffix == ".toml":
        return SettingsFile(path, "toml", skeleton)
    return SettingsFile(path, "yaml" if path.suffix == ".yaml" else "json5", skeleton)


def _bare(command: str, _event: str = "") -> Document:
    return {"command": command, "timeout": HOOK_SECONDS}


def _typed(command: str, _event: str) -> Document:
    return {"type": "command"} | _bare(command)


def _untimed(command: str, _event: str) -> Document:
    """For Qwen Code, whose releases differ in the unit of a timeout."""
    return {"hooks": [{"type": "command", "command": command}]}


def _triggered(command: str, event: str) -> Document:
    return {"name": f"{NAME}-{event}", "trigger": event, "action": {"type": "command", "command": command}}


def _has(agent: str, file: str) -> bool:
    return Path(personal_folder(agent), file).exists()


def _first(agent: str, *files: str) -> str:
    """The first that exists, or else the last."""
    return next((file for file in files if _has(agent, file)), files[-1])


def _place(places: str) -> Path:
    return Path(first_place(places))


def _data() -> Path:
    return _place("$XDG_DATA_HOME|~/.local/share")


def _config() -> Path:
    """The folder in which a desktop program keeps its settings."""
    macos = Path.home() / "Library/Application Support"
    return macos if macos.is_dir() else _place("$XDG_CONFIG_HOME|~/.config")


def _user_folders(*editors: str) -> list[Path]:
    """Those that exist, of editors of the VS Code family."""
    folders = [*(_config() / editor / "User" for editor in editors), Path.home() / ".vscode-server/data/User"]
    return [folder for folder in folders if folder.is_dir()]


def _extension(name: str) -> list[Path]:
    folders = _user_folders(*EDITORS)
    return [stored for folder in folders if (stored := folder / "globalStorage" / name).is_dir()]
