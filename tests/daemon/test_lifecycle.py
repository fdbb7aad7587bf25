import os
import subprocess
import sys

import pytest

from tallboy import lifecycle, paths
from tallboy.errors import Unavailable
from tests.support.daemon import KEYWORDS_ONLY


def test_a_second_daemon_says_who_holds_the_store(daemon):
    second = subprocess.run(
        [sys.executable, "-m", "tallboy_daemon"], capture_output=True, text=True, timeout=60
    )
    assert second.returncode == 1
    assert f"process {daemon.process.pid}" in second.stderr
    assert daemon("status")["pid"] == daemon.process.pid


def test_sigterm_stops_it_cleanly_with_a_subscriber_connected(daemon):
    events, process = daemon.client.subscribe(), daemon.process
    assert lifecycle.stop() == process.pid
    assert process.wait(60) == 0
    assert not os.path.exists(paths.socket_file())
    assert lifecycle.running_pid() is None
    with pytest.raises(Unavailable):
        next(events)


def test_after_a_kill_the_stale_socket_is_cleared_and_nothing_is_lost(daemon):
    daemon.say("s", "acknowledged")
    assert daemon.restart(kill=True).found("acknowledged") == ["acknowledged"]


def test_a_daemon_that_cannot_start_says_why(unstarted):
    unstarted.data.mkdir()
    (unstarted.data / "config.toml").write_text("[recording]\nauto_recrod = true\n")
    with pytest.raises(Unavailable, match="auto_recrod"):
        lifecycle.start()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it is an error that names TALLBOY_SOCKET")
def test_a_socket_path_too_long_for_the_os_still_works(unstarted, home, monkeypatch):
    monkeypatch.setenv("TALLBOY_SOCKET", str(home / ("deep" * 40) / "tallboy.sock"))
    assert unstarted.start()("status")["pid"] == unstarted.process.pid


def test_a_login_and_a_service_find_the_same_daemon(home, monkeypatch):
    monkeypatch.delenv("TALLBOY_HOME")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home / "run"))
    os.makedirs(os.path.dirname(paths.config_file()))
    with open(paths.config_file(), "w") as config:
        config.write(KEYWORDS_ONLY)
    try:
        pid = lifecycle.start()
        monkeypatch.delenv("XDG_RUNTIME_DIR")
        assert lifecycle.start() == pid
    finally:
        lifecycle.stop()
