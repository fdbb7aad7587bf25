import shutil

import msgspec
import pytest

from tallboy.agents import AGENTS
from tallboy.methods.recording import DaemonStatus
from tallboy_tui.views import health
from tests.support import invented
from tests.support.cli import as_json, run
from tests.support.daemon import KEYWORDS_ONLY


@pytest.fixture
def daemon(home, unstarted, monkeypatch):
    """Qwen Code has a log and is wired, Kiro is only installed, and a named folder is misspelt."""
    monkeypatch.setenv("PATH", str(home))
    _, name, write, records = next(log for log in invented.every_log() if log[0] == "qwen-code")
    log = home / ".qwen/projects/shop/chats" / name.rpartition("/")[2]
    log.parent.mkdir(parents=True)
    write(log, records)
    (home / ".kiro").mkdir()
    run("setup", "qwen-code", "--yes")
    started = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/misspelt"\n')
    started("sync")
    return started


def test_every_agent_is_listed_with_its_folders_and_its_wiring(daemon):
    listed = {agent["agent"]: agent for agent in as_json("sources")["agents"]}
    assert set(listed) >= {agent.name for agent in AGENTS if not agent.internal}
    wirings = [listed[name]["wiring"] for name in ("qwen-code", "kiro", "zed", "aider")]
    assert wirings == ["wired", "unwired", "absent", "impossible"]
    [found] = listed["qwen-code"]["folders"]
    assert found["messages"] > 0

    printed = run("sources").stdout
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in printed.splitlines() if line}
    assert rows["qwen-code"] == f"yes watching 1 {found['messages']} ~/.qwen/projects"
    assert (
        rows["codex"] == f"- not found - - ~/.codex/sessions and {len(listed['codex']['folders']) - 1} more"
    )
    assert "~/misspelt" in printed and "`tallboy setup`" in printed
    assert "~/.codex/archived_sessions" in run("sources", "codex").stdout
    assert "only the owner" in run("sources", "--user", "guest", code=1).stderr


def test_status_and_the_dashboard_leave_out_an_agent_that_is_gone(daemon, home):
    def shown():
        status = msgspec.convert(daemon("status"), DaemonStatus)
        return run("status").stdout, {each.name for each in health.of_daemon(status, 0)}

    assert all("qwen-code" in each for each in shown())
    shutil.rmtree(home / ".qwen")
    printed, names = shown()
    assert "qwen-code" not in printed and "qwen-code" not in names and "~/misspelt" in printed
    assert {source["agent"] for source in as_json("status")["sources"]} == {"auto", "qwen-code"}
