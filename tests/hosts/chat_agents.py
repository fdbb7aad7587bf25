"""Real agents that take any server of OpenAI's chat protocol, set to ask the mock model and nothing else."""

import json
import platform
from pathlib import Path

import tomlkit

from tests.hosts.isolation import HOSTS, run_host
from tests.hosts.mock_model import ToolCall

MACHINE = "arm64" if platform.machine() == "aarch64" else "x64"


def write(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class ChatAgent:
    def __init__(self, model):
        self.url = f"{model.url}/v1"
        self.configure()

    def configure(self):
        """Writes the settings that a user would have before `tallboy setup`."""

    def tool_calls(self, tool, **arguments):
        """What the model must answer, in turn, to use one of our tools."""
        return [ToolCall(self.prefix + tool, arguments)]


class Qwen(ChatAgent):
    name, prefix = "qwen-code", "mcp__tallboy__"

    def configure(self):
        config = {"general": {"enableAutoUpdate": False}, "privacy": {"usageStatisticsEnabled": False}}
        config |= {"security": {"auth": {"selectedType": "openai"}}}
        write(".qwen/settings.json", f"// Mine.\n{json.dumps(config)}")

    def ask(self, prompt, cwd):
        variables = {"OPENAI_API_KEY": "unused", "OPENAI_BASE_URL": self.url, "OPENAI_MODEL": "mock"}
        return run_host(HOSTS / "qwen/node_modules/.bin/qwen", "--yolo", "-p", prompt, cwd=cwd, **variables)


class Kimi(ChatAgent):
    name, prefix = "kimi-cli", "mcp__tallboy__"

    def configure(self):
        config = {"default_model": "mock", "telemetry": False}
        config["providers"] = {"mock": {"type": "openai", "base_url": self.url, "api_key": "unused"}}
        config["models"] = {"mock": {"provider": "mock", "model": "mock", "max_context_size": 200_000}}
        write(".kimi-code/config.toml", tomlkit.dumps(config))

    def ask(self, prompt, cwd):
        return run_host(HOSTS / "kimi/node_modules/.bin/kimi", "-p", prompt, cwd=cwd)


class Hermes(ChatAgent):
    name, prefix = "hermes", "mcp__tallboy__"

    def configure(self):
        model = f"provider: custom\n  default: mock\n  base_url: {self.url}\n  context_length: 200000"
        write(".hermes/config.yaml", f"# Mine.\nmodel:\n  {model}\n")

    def ask(self, prompt, cwd):
        command = ("chat", "--accept-hooks", "--quiet", "--query", prompt)
        return run_host(HOSTS / "hermes/bin/hermes", *command, cwd=cwd, OPENAI_API_KEY="unused")


class Continue(ChatAgent):
    name, prefix = "continue", ""

    def configure(self):
        model = (
            f"name: mock\n    provider: openai\n    model: mock\n    apiKey: unused\n    apiBase: {self.url}"
        )
        write(".continue/config.yaml", f"name: Mine\nversion: 1.0.0\nschema: v1\nmodels:\n  - {model}\n")

    def ask(self, prompt, cwd):
        config = Path.home() / ".continue/config.yaml"
        command = ("--config", config, "--auto", "-p", prompt)
        return run_host(HOSTS / "continue/node_modules/.bin/cn", *command, cwd=cwd)


class Vibe(ChatAgent):
    name = "mistral-vibe"

    def tool_calls(self, tool, **arguments):
        code = f"async function main() {{ return await tools.mcp_tallboy.{tool}({json.dumps(arguments)}) }}"
        return [ToolCall("run_typescript", {"code": code})]

    def configure(self):
        config = {"active_model": "mock", "enable_telemetry": False, "enable_update_checks": False}
        config["providers"] = [{"name": "mock", "api_base": self.url, "api_key_env_var": "MOCK_KEY"}]
        config["models"] = [{"name": "mock", "provider": "mock", "alias": "mock"}]
        write(".vibe/config.toml", tomlkit.dumps(config))

    def ask(self, prompt, cwd):
        command = ("--trust", "--auto-approve", "-p", prompt)
        return run_host(HOSTS / "vibe/bin/vibe", *command, cwd=cwd, MOCK_KEY="unused")


class OpenCode(ChatAgent):
    name, prefix = "opencode", "tallboy_"

    def configure(self):
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": self.url}}
        config = {"autoupdate": False, "model": "mock/mock"}
        config["provider"] = {"mock": provider | {"models": {"mock": {}}}}
        write(".config/opencode/opencode.jsonc", f"// Mine.\n{json.dumps(config)}")

    def ask(self, prompt, cwd):
        program = HOSTS / f"opencode/node_modules/opencode-linux-{MACHINE}/bin/opencode"
        command = ("run", "--title", "Mine", *prompt.split())
        return run_host(program, *command, cwd=cwd, OPENCODE_DISABLE_MODELS_FETCH="1")


class Copilot(ChatAgent):
    name, prefix = "copilot-cli", "tallboy-"

    def ask(self, prompt, cwd):
        program = HOSTS / f"copilot/node_modules/@github/copilot-linux-{MACHINE}/copilot"
        variables = {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": self.url,
            "COPILOT_MODEL": "mock",
        }
        return run_host(program, "--allow-all-tools", "-p", prompt, cwd=cwd, **variables)
