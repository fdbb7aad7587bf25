import json
import os
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

from tallboy import paths
from tallboy_agents import doctor, hosts, launcher
from tallboy_agents.hosts import json_editing
from tests.support.cli import Terminal, run
from tests.support.daemon import TALLBOY

pytestmark = pytest.mark.usefixtures("programs")

THEIR_HOOK = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo mine"}]}
FILES = {
    ".claude.json": json.dumps({"mcpServers": {"other": {"env": {"KEY": "hush"}}}, "name": "Zoë"}, indent=2),
    ".claude/settings.json": json.dumps({"hooks": {"SessionStart": [THEIR_HOOK]}}, indent=4) + "\n",
    ".codex/config.toml": '# mine\nmodel = "m"  # the best\n\n[mcp_servers.other]\ncommand = "other"\n',
    ".codex/hooks.json": json.dumps({"hooks": {"Stop": [THEIR_HOOK]}}),
    ".gemini/settings.json": '{\n\t// mine\n\t"theme": "dark"\n}\n',
    ".openclaw/openclaw.json": "{\n  // mine\n  plugins: {allow: ['other',], load: {paths: ['/p']}},\n}\n",
}


@pytest.fixture
def agents(home):
    for name, text in FILES.items():
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(text)
    return home


def contents(home):
    return {str(path.relative_to(home)): path.read_text() for path in home.rglob("*") if path.is_file()}


def read(path):
    text = path.read_text()
    return tomllib.loads(text) if path.suffix == ".toml" else json_editing.loads(text, "json5")


def test_every_agent_is_wired_and_keeps_what_it_had(agents):
    output = run("setup", "--yes").stdout

    env = {name: os.environ[name] for name in ("TALLBOY_HOME", "HF_HOME")}
    server = {"command": TALLBOY, "args": ["mcp", "--tools", "core"], "env": env}
    assert read(agents / ".claude.json")["mcpServers"] == {
        "other": {"env": {"KEY": "hush"}},
        "tallboy": server,
    }
    assert read(agents / ".codex/config.toml")["mcp_servers"] == {
        "other": {"command": "other"},
        "tallboy": server,
    }
    assert read(agents / ".gemini/settings.json")["mcpServers"] == {"tallboy": server}
    for file, agent, prompt, timeout in [
        (".claude/settings.json", "claude-code", "UserPromptSubmit", 5),
        (".codex/hooks.json", "codex", "UserPromptSubmit", 5),
        (".gemini/settings.json", "gemini-cli", "BeforeAgent", 5000),
    ]:
        command = f"env TALLBOY_HOME={env['TALLBOY_HOME']} {TALLBOY} hook {agent}"
        ours = {"hooks": [{"type": "command", "command": command, "timeout": timeout}]}
        hooks = read(agents / file)["hooks"]
        assert hooks["SessionStart"][-1] == hooks[prompt][-1] == ours
    assert read(agents / ".claude/settings.json")["hooks"]["SessionStart"][0] == THEIR_HOOK
    plugins = read(agents / ".openclaw/openclaw.json")["plugins"]
    assert plugins["allow"] == ["other", "tallboy"]
    assert Path(plugins["load"]["paths"][1], "openclaw.plugin.json").is_file()
    assert plugins["entries"] == {"tallboy": {"enabled": True, "config": {"socket": paths.socket_file()}}}
    assert "hush" not in output


def test_consent_is_explained_and_never_given(agents):
    output = run("setup", "--yes").stdout
    assert "/hooks" in output
    assert "openclaw config set plugins.entries.tallboy.hooks.allowConversationAccess true" in output
    written = "".join(contents(agents).values())
    assert "trust" not in written and "allowConversationAccess" not in written


def test_backups_a_second_run_and_removal(agents):
    run("setup", "--yes")
    wired = contents(agents)
    assert {name: wired[f"{name}.tallboy-backup-1"] for name in FILES} == FILES

    assert run("setup").stdout.count("already set up") == 4
    assert contents(agents) == wired

    run("setup", "--remove", "--yes")
    assert {name: text.rstrip() for name, text in contents(agents).items() if name in FILES} == {
        name: text.rstrip() for name, text in FILES.items()
    }
    assert (agents / ".claude.json.tallboy-backup-1").read_text() == FILES[".claude.json"]
    assert run("setup", "--remove").stdout.count("nothing to remove") == 4


def test_nothing_changes_without_a_yes(agents):
    assert "+ mcp_servers.tallboy = " in run("setup", "--dry-run", "--yes").stdout
    assert "--yes" in run("setup", code=1).stderr
    with Terminal("setup") as terminal:
        terminal.answer("Make these changes?", "\n")
        assert terminal.finish() == 1
    assert contents(agents) == FILES


def test_what_an_agent_writes_while_the_question_waits_is_kept(agents):
    with Terminal("setup", "claude-code") as terminal:
        terminal.answer("Make these changes?", "")
        (agents / ".claude.json").write_text('{"meanwhile": true}')
        terminal.answer("", "y\n")
        assert terminal.finish() == 0
    assert list(read(agents / ".claude.json")) == ["meanwhile", "mcpServers"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (".claude/settings.json", b'{"hooks": {},}', "not valid JSON"),
        (".claude/settings.json", b'{"hooks": []}', "`hooks` should be a table"),
        (".claude/settings.json", b'{"hooks": {"SessionStart": {}}}', "`SessionStart` should be a list"),
        (".claude.json", b"[]", "does not hold a JSON object"),
        (".codex/config.toml", b"model = ", "not valid TOML"),
        (".codex/hooks.json", b"\xff\xfe{}", "not UTF-8"),
        (".openclaw/openclaw.json", b"{plugins: {", "not valid JSON5"),
    ],
)
def test_an_unfit_file_stops_its_agent_and_no_other(agents, name, text, cause):
    (agents / name).write_bytes(text)

    result = run("setup", "--yes", code=1)

    assert cause in result.stderr and name in result.stderr
    assert (agents / name).read_bytes() == text
    assert not [path for path in agents.rglob("*-backup-*") if name[:6] in str(path.relative_to(agents))]
    assert "tallboy" in read(agents / ".gemini/settings.json")["mcpServers"]


@pytest.mark.parametrize(
    "text",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "m"\n',
        '[mcp_servers.other]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.more]\ncommand = "y"',
    ],
)
def test_every_way_to_write_a_toml_table(agents, text):
    config = agents / ".codex/config.toml"
    config.write_text(text)
    run("setup", "codex", "--yes")
    assert read(config)["mcp_servers"]["tallboy"]["args"] == ["mcp", "--tools", "core"]
    run("setup", "codex", "--yes", "--remove")
    assert read(config) == tomllib.loads(text)


def test_agents_are_found_by_folder_or_program_and_none_is_run(home, programs, monkeypatch):
    assert "None of" in run("setup", "--yes").stdout
    (programs / "gemini").write_text(f"#!/bin/sh\n: > {home}/ran\n")
    (programs / "gemini").chmod(0o755)
    (home / "work").mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/work")

    run("setup", "--yes")

    skills = {f"{folder}/skills/tallboy/SKILL.md" for folder in (".gemini", "work")}
    assert set(contents(home)) == {
        ".gemini/settings.json",
        "work/.claude.json",
        "work/settings.json",
        *skills,
    }
    assert (
        read(home / "work/.claude.json")["mcpServers"]["tallboy"]["env"]["CLAUDE_CONFIG_DIR"]
        == f"{home}/work"
    )


def test_links_and_modes_survive(agents):
    link, target = agents / ".claude/settings.json", agents / "dotfiles.json"
    link.rename(target)
    link.symlink_to(target)
    target.chmod(0o640)

    run("setup", "--yes")

    assert link.is_symlink() and "UserPromptSubmit" in read(target)["hooks"]
    assert target.stat().st_mode & 0o777 == 0o640
    assert Path(f"{link}.tallboy-backup-1").stat().st_mode & 0o777 == 0o600


def test_a_moved_installation_is_mended_in_place_with_the_users_additions(agents):
    old = {"type": "command", "command": "'/old place/tallboy' hook gemini-cli --user kim", "timeout": 9}
    server = {"command": "/old place/tallboy", "args": ["mcp", "--user", "kim"], "trust": True}
    server["env"] = {"DALI_PROJECT": "p", "CODEX_HOME": "/gone"}
    settings = agents / ".gemini/settings.json"
    hooks = {"SessionStart": [{"hooks": [old, *THEIR_HOOK["hooks"]]}]}
    settings.write_text(json.dumps({"hooks": hooks, "mcpServers": {"tallboy": server}}))

    run("setup", "gemini-cli", "--yes")

    [group] = read(settings)["hooks"]["SessionStart"]
    assert group["hooks"][0]["command"].endswith(f" {TALLBOY} hook gemini-cli --user kim")
    mended = read(settings)["mcpServers"]["tallboy"]
    assert mended == server | {"command": TALLBOY, "env": {"DALI_PROJECT": "p"} | launcher.carried()}
    run("setup", "--remove", "--yes")
    assert read(settings) == {"hooks": {"SessionStart": [{"hooks": THEIR_HOOK["hooks"]}]}}


def test_the_hook_command_survives_a_shell_and_an_empty_environment(home, monkeypatch):
    folder = home / "it's $HOME; 100%"
    monkeypatch.setenv("TALLBOY_HOME", str(folder))
    run("setup", "codex", "--yes")
    command = read(home / ".codex/hooks.json")["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert shlex.split(command)[-2:] == ["hook", "codex"]

    event = b'{"hook_event_name": "SessionStart"}'
    done = subprocess.run(command, shell=True, input=event, env={"HOME": str(home)}, capture_output=True)

    assert f"{folder}/tallboy.sock" in json.loads(done.stdout)["systemMessage"]


def test_the_program_is_found_outside_pythons_own_scripts_folder(home, monkeypatch):
    """As after `pip install --user`, when the dashboard runs setup as a module."""
    installed = home / "lib/site-packages/tallboy-9.dist-info"
    installed.mkdir(parents=True)
    (installed / "METADATA").write_text("Name: tallboy\n")
    (installed / "RECORD").write_text("../../bin/tallboy,,\n")
    (home / "bin").mkdir(exist_ok=True)
    (home / "bin/tallboy").touch()
    monkeypatch.syspath_prepend(home / "lib/site-packages")
    assert launcher.program() == str(home / "bin/tallboy")


def test_a_user_that_setup_would_ignore_is_refused(agents):
    assert "setup takes no --user" in run("--user", "guest", "setup", "--yes", code=2).stderr


def test_antigravity_s_folder_is_no_sign_of_gemini_cli(home):
    (home / ".gemini/antigravity").mkdir(parents=True)
    run("setup", "--yes")
    assert [host.name for host in hosts.installed()] == ["antigravity"]
    (home / ".gemini/tmp").mkdir()
    assert [host.name for host in hosts.installed()] == ["gemini-cli", "antigravity"]


@pytest.mark.parametrize("dalis", [[], ["search_by_type", "list_recent_memories"]], ids=["core", "all"])
def test_claude_code_may_read_unasked_unless_the_user_says_otherwise(home, dalis):
    if dalis:
        (home / ".claude.json").write_text(json.dumps({"mcpServers": {"tallboy": {"args": ["mcp"]}}}))
    settings = home / ".claude/settings.json"
    settings.parent.mkdir()
    theirs = {"allow": ["Bash(ls)"], "ask": ["mcp__tallboy__get_*"], "deny": ["mcp__tallboy__search_memory"]}
    settings.write_text(json.dumps({"permissions": theirs}))

    run("setup", "--yes", "--no-permit")
    assert read(settings)["permissions"] == theirs
    assert [check.outcome for check in doctor.checks() if check.name == "claude-code"] == ["ok"]

    assert "--no-permit" in run("setup", "--yes").stdout
    reading = [*dalis, "tallboy_search", "tallboy_read", "tallboy_context"]
    reading += ["tallboy_fix", "tallboy_how", "tallboy_blame", "tallboy_handoff", "tallboy_sessions"]
    assert read(settings)["permissions"]["allow"] == ["Bash(ls)", *(f"mcp__tallboy__{n}" for n in reading)]

    run("setup", "--yes", "--remove")
    assert read(settings) == {"permissions": theirs}
