"""The service managers are stand-ins that write down their arguments: a test must not touch the real one."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from tallboy import lifecycle
from tallboy.errors import Unavailable
from tallboy_agents import doctor, service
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


@pytest.mark.parametrize("kind", [service.Systemd, service.Launchd])
def test_the_service_gets_the_network_but_no_password(home, monkeypatch, kind):
    monkeypatch.setattr(service, "of_this_system", kind)
    carried = {"https_proxy": "http://127.0.0.1:3128", "NO_PROXY": "intranet", "HF_HUB_OFFLINE": "1"}
    for name, value in (carried | {"SSL_CERT_FILE": "~/ca.pem", "ALL_PROXY": "kim:hush@127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    done = run("daemon", "install", "--dry-run")
    assert all(word in done.stdout for word in (*carried, *carried.values(), f"{home}/ca.pem"))
    assert "ALL_PROXY" in done.stderr and "hush" not in done.stdout + done.stderr


def test_launchd_is_asked_again_while_it_takes_the_old_agent_down(manager, programs, monkeypatch):
    refuse_once = f'[ "$1" != bootstrap ] || [ -e {programs}/down ] || {{ : > {programs}/down; exit 5; }}'
    calls = manager("launchctl", refuse_once)
    service.Launchd().start()
    assert [call.split()[0] for call in calls()] == ["bootout", "bootstrap", "bootstrap"]

    manager("launchctl", "echo Input/output error >&2; exit 5")
    monkeypatch.setattr(service, "UNLOAD_SECONDS", 0)
    with pytest.raises(Unavailable, match="Input/output error"):
        service.Launchd().start()


@pytest.mark.parametrize(
    ("kind", "program", "restarting", "shown"),
    [
        (service.Systemd, "systemctl", "restart", "MainPID="),
        (service.Launchd, "launchctl", "kickstart", "pid = "),
    ],
)
def test_a_restart_moves_the_daemon_into_its_own_service_only(
    home, daemon, manager, monkeypatch, kind, program, restarting, shown
):
    def outcome():
        return next(check.outcome for check in doctor.checks() if check.name == "service")

    monkeypatch.setattr(service, "of_this_system", kind)
    kind().file.parent.mkdir(parents=True)
    kind().file.write_text(kind().definition())
    starts = f"{TALLBOY} daemon run >/dev/null 2>&1 & echo $! > {home}/pid"
    tells = f'read pid < {home}/pid; echo "{shown}$pid"'
    manager(program, f'case "$*" in *{restarting}*) {starts};; *) {tells};; esac')
    assert outcome() == "warning"
    try:
        said = run("daemon", "restart")
        assert f"pid {int((home / 'pid').read_text())}" in said.stdout and not said.stderr
        assert outcome() == "ok"
        manager(program, "echo no bus >&2; exit 1")
        assert "outside the service" in run("daemon", "restart").stderr and lifecycle.running_pid()
    finally:
        lifecycle.stop()
    monkeypatch.setenv("TALLBOY_HOME", str(home / "another"))
    assert not service.is_for_this_store(kind())
