import json
import os
from pathlib import Path

import pytest

from tallboy import __version__
from tallboy_agents import doctor, launcher
from tallboy_agents.hosts.skill import PLUGIN
from tests.agents.test_more_hosts import contents, read, setup, write

pytestmark = pytest.mark.usefixtures("programs")

REPOSITORY = Path(__file__).parents[2]


def load(path):
    return json.loads(path.read_text())


def checked():
    return next(check for check in doctor.checks() if check.name == "claude-code")


def test_it_holds_what_setup_writes(monkeypatch):
    monkeypatch.setattr(launcher, "program", lambda: "tallboy")
    monkeypatch.setattr(launcher, "carried", lambda *_: {})
    setup("claude-code", "--no-permit")
    assert load(PLUGIN / "hooks/hooks.json") == read(".claude/settings.json")
    assert load(PLUGIN / ".mcp.json") == read(".claude.json")
    assert load(PLUGIN / ".claude-plugin/plugin.json")["version"] == __version__


def test_the_repository_and_the_package_are_marketplaces_for_it():
    for folder, plugin in (
        (REPOSITORY, REPOSITORY / "daemon/tallboy_agents/claude_plugin"),
        (PLUGIN, PLUGIN),
    ):
        [offered] = load(folder / ".claude-plugin/marketplace.json")["plugins"]
        assert os.path.samefile(folder / offered["source"], plugin)


def test_setup_and_doctor_know_it_and_double_nothing(programs):
    setup("claude-code")
    wired = read(".claude/settings.json")
    write(".claude/settings.json", json.dumps(wired | {"enabledPlugins": {"tallboy@tallboy": True}}))
    assert checked().outcome == "failed" and "doubles the plugin" in checked().detail

    setup()
    settings = read(".claude/settings.json")
    assert set(contents()) == {".claude.json", ".claude/settings.json"}
    assert read(".claude.json") == {} and "hooks" not in settings
    assert settings["permissions"]["allow"] == [
        rule.replace("mcp__tallboy", "mcp__plugin_tallboy_tallboy") for rule in wired["permissions"]["allow"]
    ]
    assert "on your PATH" in checked().remedy
    (programs / "tallboy").symlink_to(launcher.program())
    assert checked().outcome == "ok" and "already set up" in setup()

    write(".claude/settings.json", json.dumps(settings | {"enabledPlugins": {"tallboy@tallboy": False}}))
    assert "is missing" in checked().detail
    setup()
    assert read(".claude/settings.json") == wired | {"enabledPlugins": {"tallboy@tallboy": False}}
