import json
import os
import signal
from pathlib import Path

import pytest

from tallboy import paths
from tallboy_agents import doctor
from tests.support.cli import as_json, run
from tests.support.daemon import KEYWORDS_ONLY, eventually

pytestmark = pytest.mark.usefixtures("programs")


def faults():
    """What each failed check says, remedy included."""
    return {
        check.name: f"{check.detail} {check.remedy}" for check in doctor.checks() if check.outcome == "failed"
    }


def test_a_healthy_installation(home, daemon):
    (home / ".claude").mkdir()
    run("setup", "--yes")
    report = as_json("doctor")
    passed = {check["name"] for check in report["checks"] if check["outcome"] == "ok"}
    assert report["ok"] and passed >= {"settings", "daemon", "version", "store", "model", "claude-code"}
    assert all(check["remedy"] for check in report["checks"] if check["outcome"] != "ok")


def test_no_daemon_and_wrong_settings():
    os.mkdir(paths.data_folder())
    Path(paths.config_file()).write_text("colour = 1")
    output = run("doctor", code=1).stdout
    assert "colour" in output and "tallboy daemon start" in output
    assert not os.path.exists(paths.socket_file())


def test_a_hung_daemon(daemon, monkeypatch):
    monkeypatch.setattr(doctor, "STATUS_SECONDS", 0.1)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        assert f"pid {daemon.process.pid} holds the store" in faults()["daemon"]
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def test_an_old_daemon_and_a_pause(daemon, monkeypatch):
    daemon("pause")
    assert "tallboy resume" in faults()["recording"]
    monkeypatch.setattr(doctor, "__version__", "9.9")
    assert "this command 9.9 Run `tallboy daemon restart`" in faults()["version"]


def test_a_missing_model_and_logs_that_do_not_parse(home, unstarted):
    log = home / ".claude/projects/shop/session.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text('{"type": "from-the-future", "uuid": "f1"}\n' * 200)
    daemon = unstarted.start(f'[embedding]\nfolder = "{home}/no-model"\n')
    daemon("sync")
    eventually(lambda: daemon("status")["embedder"]["state"] == "unavailable")
    found = faults()
    assert "embedding.folder" in found["model"]
    assert "session.jsonl" in found["claude-code logs"]


def test_a_named_folder_that_does_not_exist(home, unstarted):
    unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/misspelt"\n')
    warnings = [check.detail for check in doctor.checks() if check.outcome == "warning"]
    assert f"{home}/misspelt does not exist" in warnings


def test_each_fault_of_the_wiring(home, monkeypatch):
    for folder in (".claude", ".codex", ".gemini", ".openclaw"):
        (home / folder).mkdir()
    assert "is missing Run `tallboy setup codex`" in faults()["codex"]

    run("setup", "--yes")
    assert set(faults()) == {"daemon", "codex", "openclaw"}
    assert "/hooks" in faults()["codex"] and "allowConversationAccess" in faults()["openclaw"]

    with (home / ".codex/config.toml").open("a") as config:
        for event in ("session_start", "user_prompt_submit", "post_tool_use"):
            config.write(
                f'\n[hooks.state."{home}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "sha256:0"\n'
            )
    openclaw = json.loads((home / ".openclaw/openclaw.json").read_text())
    openclaw["plugins"]["entries"]["tallboy"]["hooks"] = {"allowConversationAccess": True}
    (home / ".openclaw/openclaw.json").write_text(json.dumps(openclaw))
    assert set(faults()) == {"daemon"}

    (home / ".gemini/settings.json").write_text("{")
    monkeypatch.setenv("TALLBOY_HOME", str(home / "elsewhere"))
    assert "not valid JSON" in faults()["gemini-cli"] and "out of date" in faults()["claude-code"]


def test_an_sqlite_with_known_faults(monkeypatch):
    assert "sqlite" not in faults()
    monkeypatch.setattr(doctor.apsw, "sqlite_lib_version", lambda: "3.51.2")
    assert "3.51.3" in faults()["sqlite"]
