"""The command as a program: what it starts, what it imports and how it ends."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tallboy import lifecycle, paths
from tests.support.cli import Terminal, as_json, run
from tests.support.daemon import KEYWORDS_ONLY, TALLBOY


@pytest.fixture
def config(home):
    """The settings of the daemon that a command will start."""
    file = Path(paths.config_file())
    file.parent.mkdir(mode=0o700)
    file.write_text(KEYWORDS_ONLY)
    yield file
    lifecycle.stop()


def spawn(*arguments):
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([TALLBOY, *arguments], text=True, **streams)


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", TALLBOY, *arguments]
    report = subprocess.run(command, input="{}", capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in report.splitlines()}


def test_twenty_commands_at_once_start_one_daemon(config):
    commands = [spawn("status", "--json") for _ in range(20)]
    outputs = [command.communicate(timeout=120) for command in commands]
    assert [errors for _, errors in outputs] == [""] * 20
    assert {json.loads(status)["pid"] for status, _ in outputs} == {lifecycle.running_pid()}


def test_the_first_search_finds_what_is_in_the_logs(config, home):
    folder = home / ".vibecli" / "sessions"
    folder.mkdir(parents=True)
    for number in range(40):
        (folder / f"{number}.txt").write_text(f"User: word{number} and more\n")
        os.utime(folder / f"{number}.txt", (1e9 + number, 1e9 + number))
    assert "word0 and more" in run("search", "--exact", "word0").stdout


def test_start_restart_and_stop(config):
    assert "not running" in run("daemon", "stop").stdout
    assert "Started" in run("daemon", "start").stdout
    first = as_json("status")["pid"]
    assert f"already running (pid {first})" in run("daemon", "start").stdout
    assert str(first) in spawn("daemon", "run").communicate(timeout=60)[1]
    run("daemon", "restart")
    second = lifecycle.running_pid()
    assert second != first and f"running (pid {second}" in run().stdout
    assert "needs a terminal" in run("tui", code=1).stderr
    assert f"Stopped (pid {second})" in run("daemon", "stop").stdout
    assert lifecycle.running_pid() is None


def test_a_wrong_setting_is_named_without_a_traceback(config):
    config.write_text("[recording]\nauto_recrod = true\n")
    error = run("search", "anything", code=1).stderr
    assert "auto_recrod" in error and "Traceback" not in error


def test_a_closed_pipe_ends_quietly(daemon):
    daemon.say("s", "a line\n" * 30_000)
    with spawn("transcript", "s") as command:
        command.stdout.readline()
        command.stdout.close()
        assert (command.stderr.read(), command.wait()) == ("", 141)


def test_a_slow_call_shows_progress_on_a_terminal(unstarted):
    daemon = unstarted.start("")
    daemon.say("s", *(f"passage {number} " + "about pumps and valves " * 30 for number in range(5000)))
    with Terminal("sync", "--embeddings") as terminal:
        terminal.answer("to go", "\x03")
        assert terminal.finish() == 130
        assert "Embedding" in terminal.text and "Traceback" not in terminal.text
        assert "\x1b[?25h" in terminal.output, "the cursor is shown again"


def test_search_and_hooks_import_nothing_slow(daemon):
    daemon.say("s", "a needle")
    search = imported_by("search", "needle")
    assert "tallboy.wire" in search
    assert not search & {"msgspec", "rich", "asyncio", "textual", "tallboy_daemon", "subprocess"}
    hook = imported_by("hook", "claude-code")
    assert "tallboy_cli.entry" in hook and "click" not in hook


def test_the_daemons_status_starts_none(unstarted):
    assert "not running" in run("daemon", "status", code=1).stdout
    assert lifecycle.running_pid() is None
    assert f"pid {unstarted.start().process.pid}" in run("daemon", "status").stdout


def test_a_restart_with_wrong_settings_leaves_the_daemon_running(daemon):
    Path(paths.config_file()).write_text("colour = 1")
    assert "colour" in run("daemon", "restart", code=1).stderr
    assert lifecycle.running_pid() == daemon.process.pid
