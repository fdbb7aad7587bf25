"""The real Claude Code, Codex CLI and Gemini CLI, set to ask the mock model and nothing else."""

import json
import platform
import subprocess
from pathlib import Path

import tomlkit

from tests.hosts.isolation import HOSTS, host_environment, run_host
from tests.hosts.mock_model import ToolCall

CODEX_ONLINE_FEATURES = (
    "plugins", "remote_plugin", "apps", "daemon_auto_start", "daemon_updates", "api_key_model_discovery",
    "model_catalog_lookup", "shell_snapshot",
)  # fmt: skip


class Claude:
    name = "claude-code"
    _machine = "arm64" if platform.machine() == "aarch64" else "x64"
    program = HOSTS / f"claude/node_modules/@anthropic-ai/claude-code-linux-{_machine}/claude"

    def __init__(self, model):
        self.url = model.url
        self.scratch = Path.home().with_name("claude-tmp")
        self.scratch.mkdir()

    def consent(self):
        """Does what setup says it takes to have the tools in the first turn, however busy the machine."""
        path = Path.home() / ".claude.json"
        state = json.loads(path.read_text())
        state["mcpServers"]["tallboy"]["alwaysLoad"] = True
        path.write_text(json.dumps(state))

    def ask(self, prompt, cwd, *options, **variables):
        variables |= {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "unused",
            "TMPDIR": str(self.scratch),
        }
        variables |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
        return run_host(self.program, "-p", prompt, *options, cwd=cwd, **variables)

    def tool_call(self, tool, **arguments):
        return ToolCall(f"mcp__tallboy__{tool}", arguments)


class Codex:
    name = "codex"
    program = HOSTS / "codex/node_modules/.bin/codex"

    def __init__(self, model):
        self.config = Path.home() / ".codex/config.toml"
        self.config.parent.mkdir()
        provider = {"name": "mock", "base_url": f"{model.url}/v1", "wire_api": "responses"}
        config = {"check_for_update_on_startup": False, "model": "mock", "model_provider": "mock"}
        config |= {"analytics": {"enabled": False}, "feedback": {"enabled": False}}
        config |= {
            "model_providers": {"mock": provider},
            "features": dict.fromkeys(CODEX_ONLINE_FEATURES, False),
        }
        self.config.write_text(tomlkit.dumps(config))

    def consent(self):
        """Does what the user does under /hooks, and what setup says it takes to have tools at once."""
        state = {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in self._hooks()}
        trust = tomlkit.dumps({"hooks": {"state": state}})
        self.config.write_text(f"mcp_optional_startup_grace_ms = 10000\n{self.config.read_text()}\n{trust}")

    def _hooks(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [self.program, "app-server"], env=host_environment(), cwd=Path.home(), **pipes
        ) as server:
            for id, method, params in [
                (1, "initialize", {"clientInfo": {"name": "test", "version": "0"}}),
                (2, "hooks/list", {"cwds": [str(Path.home())]}),
            ]:
                print(
                    json.dumps({"id": id, "method": method, "params": params}), file=server.stdin, flush=True
                )
            reply = next(reply for line in server.stdout if (reply := json.loads(line)).get("id") == 2)
        return reply["result"]["data"][0]["hooks"]

    def ask(self, prompt, cwd, *options):
        return run_host(self.program, "exec", "--skip-git-repo-check", *options, prompt, cwd=cwd)

    def tool_call(self, tool, **arguments):
        return ToolCall(tool, arguments, namespace="mcp__tallboy")


class Gemini:
    name = "gemini-cli"
    program = HOSTS / "gemini/node_modules/.bin/gemini"

    def __init__(self, model):
        self.url = model.url
        self.config = Path.home() / ".gemini/settings.json"
        self.config.parent.mkdir()
        config = {"general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}}
        config |= {"privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False}}
        config |= {"tools": {"useRipgrep": False}, "security": {"auth": {"selectedType": "gemini-api-key"}}}
        self.config.write_text(json.dumps(config))

    def consent(self):
        """Does what setup says it takes to use the tools without a terminal."""
        config = json.loads(self.config.read_text())
        config["mcpServers"]["tallboy"]["trust"] = True
        self.config.write_text(json.dumps(config))

    def ask(self, prompt, cwd, *options):
        variables = {"GEMINI_API_KEY": "unused", "GOOGLE_GEMINI_BASE_URL": self.url}
        variables["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
        return run_host(self.program, "-m", "gemini-2.5-flash", *options, "-p", prompt, cwd=cwd, **variables)

    def tool_call(self, tool, **arguments):
        return ToolCall(f"mcp_tallboy_{tool}", arguments)
