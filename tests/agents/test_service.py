"""The service managers are stand-ins that write down their arguments: a test must not touch the real one."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from tallboy import lifecycle
from tallboy_agents import service
from tests.support.cli import run
from tests.support.daemon import TALLBOY

SYSTEMD_ANALYZE = shutil.which("systemd-analyze")
UNIT = ".config/systemd/user/tallboy.service"


@pytest.fixture
def manager(programs, monkeypatch):
    """Makes a stand-in that ends with the given shell command; returns a function that lists its calls."""
    monkeypatch.setattr(sys, "platform", "linux")

    def make(name, ending="true"):
        calls = programs / f"{name}.calls"
        (programs / name).write_text(f'#!/bin/sh\necho "$*" >> {calls}\n{ending}\n')
        (programs / name).chmod(0o755)
        return lambda: calls.read_text().splitlines()

    return make


def test_a_systemd_unit_takes_over_from_the_running_daemon(home, daemon, manager, monkeypatch):
    calls = manager("systemctl")
    manager("loginctl", "echo Linger=no")
    monkeypatch.setenv("CODEX_HOME", '~/50% "mine"')
    monkeypatch.setenv("OPENAI_API_KEY", "hush")

    assert "loginctl enable-linger" in run("daemon", "install").stdout

    unit = (home / UNIT).read_text().splitlines()
    assert f'ExecStart="{TALLBOY}" daemon run' in unit
    assert f'Environment="TALLBOY_HOME={daemon.data}"' in unit
    assert f'Environment="CODEX_HOME={home}/50%% \\"mine\\""' in unit
    assert "hush" not in "".join(unit)
    assert calls()[-2:] == ["--user enable tallboy.service", "--user restart tallboy.service"]
    assert lifecycle.running_pid() is None

    run("daemon", "uninstall")
    assert "--user disable --now tallboy.service" in calls() and not (home / UNIT).exists()
    assert "not installed" in run("daemon", "uninstall").stdout


def test_without_a_manager_nothing_is_written_and_the_daemon_stays(home, daemon, manager):
    manager("systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
    error = run("daemon", "install", code=1).stderr
    assert "Failed to connect to bus" in error and "cron" in error
    assert not (home / UNIT).exists()
    assert lifecycle.running_pid() == daemon.process.pid


def test_a_launchd_agent(home, manager, monkeypatch):
    calls = manager("launchctl")
    monkeypatch.setattr(service, "of_this_system", service.Launchd)

    run("daemon", "install")

    [file] = (home / "Library/LaunchAgents").iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert agent["ProgramArguments"] == [TALLBOY, "daemon", "run"] and agent["RunAtLoad"]
    assert agent["EnvironmentVariables"]["TALLBOY_HOME"] == os.environ["TALLBOY_HOME"]
    assert calls()[-1] == f"bootstrap gui/{os.getuid()} {file}"
    run("daemon", "uninstall")
    assert calls()[-1].startswith("bootout") and not file.exists()


@pytest.mark.skipif(not SYSTEMD_ANALYZE, reason="systemd-analyze is not installed")
def test_systemd_accepts_the_unit(home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", '~/50% "mine" \\')
    unit = home / "tallboy.service"
    unit.write_text(run("daemon", "install", "--dry-run").stdout)
    done = subprocess.run([SYSTEMD_ANALYZE, "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and "tallboy.service" not in done.stderr, done.stderr
