"""`setup` and `doctor` over every agent, and the settings files as their users keep them."""

import json
import os
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from tallboy_agents import doctor, hosts
from tallboy_agents.hosts import json_editing, skill
from tallboy_cli.app import tallboy
from tallboy_cli.commands.setup import setup as command
from tests.support.daemon import TALLBOY

pytestmark = pytest.mark.usefixtures("programs")

ROO = ".config/Cursor/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json"
CLINE = ".config/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"
NO_SERVERS = '{\n  "mcpServers": {}\n}\n'
FILES = {
    ".pi/agent/mcp.json": NO_SERVERS,
    ".cursor/mcp.json": '{"mcpServers": {"other": {"env": {"KEY": "hush"}}}}',
    ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionStart": [{"command": "mine"}]}}',
    ".config/Code/User/mcp.json": '{\r\n\t// mine\r\n\t"servers": {"other": {},},\r\n\t"inputs": [],\r\n}',
    ROO: NO_SERVERS,
    CLINE: NO_SERVERS,
    ".cline/data/settings/cline_mcp_settings.json": NO_SERVERS,
    ".config/kilo/kilo.json": '{\n  "model": "m"\n}\n',
    ".kiro/settings/mcp.json": NO_SERVERS,
    ".continue/config.yaml": "name: Mine  # really\nmcpServers:\n  - name: other\n    command: 'o'\nrules: []\n",
    ".continue/settings.json": '{\n  "model": "m"\n}\n',
    ".config/zed/settings.json": '// Zed\n{\n  "theme": "One", // dark\n}\n',
    ".copilot/mcp-config.json": NO_SERVERS,
    ".config/opencode/opencode.jsonc": '{\n  /* mine */\n  "model": "m"\n}\n',
    ".qwen/settings.json": '{\n  // mine\n  "ui": {}\n}\n',
    ".config/goose/config.yaml": "# mine\r\nextensions:\r\n  todo:\r\n    timeout: null\r\nKEY: hush\r\n",
    ".hermes/config.yaml": "---\nbase: &base\n  on: yes\nmodel:\n  <<: *base\ntoolsets:\n- web  # why\n",
    ".factory/mcp.json": NO_SERVERS,
    ".factory/settings.json": '{\n  "hooks": {"Stop": []}\n}\n',
    ".config/amp/settings.json": '{\n  "amp.notify": true\n}\n',
    ".kimi-code/mcp.json": NO_SERVERS,
    ".kimi-code/config.toml": '# mine\n[[hooks]]\nevent = "Stop"  # why\ncommand = "mine"\n',
    ".config/crush/crush.json": '{\n  "lsp": {}\n}\n',
    ".gemini/config/mcp_config.json": NO_SERVERS,
    ".gemini/config/hooks.json": '{\n  "mine": {}\n}\n',
    ".gemini/antigravity-cli/history.jsonl": "",
    ".vibecli/config.toml": '[ui]\ntheme = "dark"\n',
    ".vibe/config.toml": 'mcp_servers = [{name = "other"}]  # mine\n\n[[models]]\nname = "m"\n',
}
OLDER = ("claude-code", "codex", "gemini-cli", "openclaw")
NEWER = [name for name in hosts.NAMES if name not in OLDER]


def setup(*arguments, code=0):
    result = CliRunner().invoke(
        command, ["--yes", *arguments], catch_exceptions=False, **tallboy.context_settings
    )
    assert result.exit_code == code, result.output
    return result.output


def write(name, text):
    path = Path.home() / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def read(name):
    text = (Path.home() / name).read_text("utf-8-sig")
    if name.endswith(".yaml"):
        return YAML(typ="safe").load(text)
    return tomllib.loads(text) if name.endswith(".toml") else json_editing.loads(text, "json5")


def contents():
    files = (path for path in Path.home().rglob("*") if path.is_file() and "-backup-" not in path.name)
    return {str(path.relative_to(Path.home())): path.read_bytes().decode() for path in files}


def outcomes():
    return {check.name: check.outcome for check in doctor.checks() if check.name in NEWER}


@pytest.fixture
def agents():
    for name, text in FILES.items():
        write(name, text)


def test_every_agent_that_may_be_named_is_known():
    assert set(hosts.known()) == set(hosts.NAMES) and not hosts.installed()


def test_each_gets_the_server_in_its_own_spelling(agents):
    assert "hush" not in setup()

    env = {name: os.environ[name] for name in ("TALLBOY_HOME", "HF_HOME")}
    arguments = read(".cursor/mcp.json")["mcpServers"]["tallboy"]["args"]
    usual = {"command": TALLBOY, "args": arguments, "env": env}
    stdio = usual | {"type": "stdio"}
    local = {"type": "local", "command": [TALLBOY, *arguments], "environment": env}
    goose = {
        "enabled": True,
        "type": "stdio",
        "name": "tallboy",
        "cmd": TALLBOY,
        "args": arguments,
        "envs": env,
    }
    expected = {(name, "mcpServers"): usual for name, text in FILES.items() if text == NO_SERVERS} | {
        (".qwen/settings.json", "mcpServers"): usual,
        (".config/Code/User/mcp.json", "servers"): stdio,
        (".copilot/mcp-config.json", "mcpServers"): usual | {"type": "local", "tools": ["*"]},
        (".factory/mcp.json", "mcpServers"): stdio,
        (".config/kilo/kilo.json", "mcp"): local,
        (".config/opencode/opencode.jsonc", "mcp"): local,
        (".config/zed/settings.json", "context_servers"): usual,
        (".config/goose/config.yaml", "extensions"): goose,
        (".hermes/config.yaml", "mcp_servers"): usual,
        (".config/amp/settings.json", "amp.mcpServers"): usual,
        (".config/crush/crush.json", "mcp"): stdio,
    }
    assert arguments[0] == "mcp"
    assert {(name, key): read(name)[key]["tallboy"] for name, key in expected} == expected
    assert read(".vibecli/config.toml")["mcp_servers"] == [usual | {"name": "tallboy"}]
    assert read(".continue/config.yaml")["mcpServers"][1] == usual | {"name": "tallboy"}
    assert read(".vibe/config.toml")["mcp_servers"][1] == usual | {"name": "tallboy", "transport": "stdio"}


def test_each_gets_the_hooks_in_its_own_spelling(agents):
    setup()

    def hook(agent, **more):
        return {"command": f"env TALLBOY_HOME={os.environ['TALLBOY_HOME']} {TALLBOY} hook {agent}", **more}

    def typed(agent):
        return hook(agent, type="command", timeout=5)

    assert read(".cursor/hooks.json")["hooks"]["sessionStart"][1] == hook("cursor", timeout=5)
    assert read(".hermes/config.yaml")["hooks"] == {"pre_llm_call": [hook("hermes", timeout=5)]}
    assert read(".kimi-code/config.toml")["hooks"][1:] == [
        hook("kimi-cli", timeout=5, event="UserPromptSubmit")
    ]
    assert read(".gemini/config/hooks.json")["tallboy"] == {"PreInvocation": [typed("antigravity")]}
    kiro = read(".kiro/hooks/tallboy.json")
    assert kiro["version"] == "v1"
    for position, event in enumerate(["SessionStart", "UserPromptSubmit"]):
        assert kiro["hooks"][position]["trigger"] == event
        assert kiro["hooks"][position]["action"] == hook("kiro", type="command")
        assert read(".copilot/hooks/tallboy.json")["hooks"][event] == [typed("copilot-cli")]
        assert read(".copilot/hooks/tallboy-chat.json")["hooks"][event] == [typed("copilot-chat")]
        assert read(".factory/settings.json")["hooks"][event] == [{"hooks": [typed("droid")]}]
        assert read(".continue/settings.json")["hooks"][event] == [{"hooks": [typed("continue")]}]
        assert read(".qwen/settings.json")["hooks"][event] == [{"hooks": [hook("qwen-code", type="command")]}]


def test_a_dry_run_doctor_a_move_and_removal(agents, monkeypatch):
    assert "+ extensions.tallboy = " in setup("--dry-run")
    assert contents() == FILES and outcomes() == dict.fromkeys(NEWER, "warning")

    setup(*NEWER)
    assert outcomes() == dict.fromkeys(NEWER, "ok")
    assert setup(*NEWER).count("already set up") == len(NEWER)
    assert "\n" not in contents()[".config/goose/config.yaml"].replace("\r\n", "")

    before, wired = os.environ["TALLBOY_HOME"], contents()
    monkeypatch.setenv("TALLBOY_HOME", f"{before}2")
    assert outcomes() == dict.fromkeys(NEWER, "failed")
    setup(*NEWER)
    assert contents() == {name: text.replace(before, f"{before}2") for name, text in wired.items()}

    setup("--remove")
    assert {name: text.rstrip() for name, text in contents().items()} == {
        name: text.rstrip() for name, text in FILES.items()
    }


def test_an_agent_without_settings_can_be_named():
    setup(*NEWER)
    assert read(".continue/config.yaml")["schema"] == "v1" and read(".cursor/hooks.json")["version"] == 1
    assert outcomes() == dict.fromkeys(NEWER, "ok")
    setup("--remove")
    assert not [name for name, text in contents().items() if "tallboy" in name + text]


def test_wiring_an_editor_does_not_make_another_agent_seem_installed():
    write("Library/Application Support/Code - Insiders/User/settings.json", "{}")
    setup()
    assert [host.name for host in hosts.installed()] == ["copilot-chat"]
    assert "tallboy" in read("Library/Application Support/Code - Insiders/User/mcp.json")["servers"]


def test_folders_follow_their_variables(home, monkeypatch):
    for name, value in {
        "XDG_CONFIG_HOME": f"{home}/xdg",
        "GOOSE_PATH_ROOT": "~/g",
        "QWEN_HOME": "~/q",
    }.items():
        monkeypatch.setenv(name, value)
    setup("goose", "qwen-code", "zed")
    assert {"g/config/config.yaml", "q/settings.json", "xdg/zed/settings.json"} < set(contents())


def test_no_new_file_hides_one_that_the_agent_reads_now():
    write(".continue/config.json", "{}")
    write(".factory/hooks/hooks.json", '{"Stop": []}')
    assert "would hide your config.json" in setup()
    assert not {".continue/config.yaml", ".factory/hooks.json"} & set(contents())
    assert "SessionStart" in read(".factory/hooks/hooks.json")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".hermes/config.yaml", "# Nothing yet"),
        (".hermes/config.yaml", "\ufeff# Nothing yet\nmcp_servers:\nhooks: {}\n"),
        (".hermes/config.yaml", "mcp_servers: {a: {command: b}}  # Nothing yet\nnote: |\n  one\n\n  two\n"),
        (".continue/config.yaml", "mcpServers: []  # Nothing yet\nname: x\n"),
        (".vibe/config.toml", "\ufeffmcp_servers = []  # Nothing yet\r\n[tools]\r\n"),
        (
            ".vibe/config.toml",
            '[[mcp_servers]]\nname = "a"\n# Nothing yet\n[tools]\n[[mcp_servers]]\nname = "b"',
        ),
        (".kimi-code/config.toml", "loop.steps = 1  # Nothing yet\n[models]\n"),
    ],
)
def test_other_ways_to_write_the_same_settings(name, text):
    path = write(name, text)
    setup()
    assert TALLBOY in json.dumps(read(name)) and "# Nothing yet" in path.read_text()
    assert set(outcomes().values()) == {"ok"}
    setup("--remove")
    assert "tallboy" not in path.read_text()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("key: hush\n\tmodel: m\n", "line 2"),
        ("key: hush\nkey: hush\n", 'duplicate key "key"'),
        ("- hush\n", "does not hold a YAML mapping"),
        ("key: hush\nmcp_servers: [a]\n", "`mcp_servers` should be a table"),
    ],
)
def test_unfit_yaml_is_named_but_neither_changed_nor_quoted(text, cause):
    write(".hermes/config.yaml", text)
    output = setup(code=1)
    assert cause in output and "config.yaml" in output and "hush" not in output
    assert contents() == {".hermes/config.yaml": text} and outcomes() == {"hermes": "failed"}


def test_the_skill_is_kept_up_to_date_unless_it_is_the_users_own():
    old = write(".qwen/skills/tallboy/SKILL.md", f"Old.\n{skill.SIGNATURE.decode()}\n")
    own = write(".kiro/skills/tallboy/SKILL.md", "Mine.")
    setup()
    assert old.read_text().startswith((skill.PLUGIN / "skills" / skill.FILE).read_text())
    setup("--remove")
    assert not old.parent.exists() and own.read_text() == "Mine."
