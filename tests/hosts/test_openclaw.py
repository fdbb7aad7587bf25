"""The real OpenClaw, wired by `tallboy setup`. A turn takes about a minute, so there are only two."""

import json

import pytest

from tests.hosts.isolation import HOSTS, run_host
from tests.hosts.mock_model import ToolCall
from tests.hosts.serving import serving
from tests.support.daemon import TALLBOY, eventually

pytestmark = pytest.mark.hosts

OPENCLAW = HOSTS / "openclaw/node_modules/.bin/openclaw"
OFFLINE = {"OPENCLAW_NO_AUTO_UPDATE": "1", "OPENCLAW_OFFLINE": "1", "OPENCLAW_DISABLE_BONJOUR": "1"}
GATEWAY_PORT = 18789
STRANGER = "agent:main:telegram:direct:7"


@pytest.fixture
def workspace(home, model):
    """OpenClaw's workspace, once OpenClaw is set up and has the user's consent."""
    provider = {"baseUrl": f"{model.url}/v1", "apiKey": "unused", "api": "openai-completions"}
    provider["models"] = [{"id": "m", "name": "m", "contextWindow": 128_000, "maxTokens": 1024}]
    config = {
        "update": {"checkOnStart": False},
        "telemetry": {"enabled": False},
        "memory": {"search": {"enabled": False}},
        "gateway": {
            "mode": "local",
            "port": GATEWAY_PORT,
            "auth": {"mode": "token", "token": "for-this-test"},
        },
        "tools": {"toolSearch": False},
        "agents": {"defaults": {"model": {"primary": "mock/m"}}},
        "models": {"catalogRefresh": {"enabled": False}, "providers": {"mock": provider}},
        "plugins": {"entries": {"tallboy": {"config": {"timeoutMs": 10_000}}}},
    }
    (home / ".openclaw/workspace").mkdir(parents=True)
    (home / ".openclaw/openclaw.json").write_text(json.dumps(config))
    run_host(TALLBOY, "setup", "--yes")
    consent = "plugins.entries.tallboy.hooks.allowConversationAccess"
    run_host(OPENCLAW, "config", "set", consent, "true", **OFFLINE)
    return home / ".openclaw/workspace"


@pytest.fixture
def gateway(workspace):
    """OpenClaw as it usually runs, which subagents need."""
    with serving(OPENCLAW, "gateway", "run", port=GATEWAY_PORT, **OFFLINE):
        yield


def turn(key, message, *options):
    run_host(OPENCLAW, "agent", *options, "--session-key", key, "--message", message, "--json", **OFFLINE)


def tool_results(model):
    return "\n".join(
        str(said["content"]) for said in model.requests[-1]["messages"] if said["role"] == "tool"
    )


def test_openclaw_is_told_what_it_lacks_and_is_recorded_once(daemon, model, workspace):
    (workspace / "MEMORY.md").write_text("## Staging\nThe staging cluster is called heron.\n")
    (workspace / "AGENTS.md").write_text("## Staging\nThe staging cluster is restarted on Sundays.\n")
    run_host(TALLBOY, "index-workspace", workspace)
    run_host(TALLBOY, "index-workspace", workspace / "MEMORY.md", "--stub")
    question = "What is the staging cluster called?"
    model.script = [
        ToolCall("dali_search", {"query": "staging cluster"}),
        ToolCall("dali_store", {"content": "Production is called egret."}),
        "It is the bird one.",
    ]
    turn("agent:main:main", question, "--local")

    assert model.heard(0).count("is called heron") == 1
    assert model.heard(0).count("restarted on Sundays") == 1
    assert "Found " in tool_results(model) and "is called heron" in tool_results(model)
    assert daemon.found("egret", kind="memory", wing="openclaw") == ["Production is called egret."]
    daemon("sync")
    assert daemon.found(question, exact=True, agent="openclaw", role="user") == [question]
    assert daemon.found("bird", wing="openclaw") == ["It is the bird one."]
    assert daemon.found("heron", kind="drawer") == []


def test_a_stranger_and_their_subagent_share_a_memory_that_is_not_the_owners(daemon, model, gateway):
    daemon("remember", text="The staging cluster is called heron.", wing="openclaw")
    daemon("remember", text="My staging cluster is called egret.", wing="openclaw", user=STRANGER)
    model.script = [ToolCall("sessions_spawn", {"task": "Find what the staging cluster is called."})]
    turn(STRANGER, "What is the staging cluster called?")

    def heard():
        return [model.heard(request) for request in range(len(model.requests))]

    subagents = eventually(lambda: [text for text in heard() if "[Subagent Context]" in text], seconds=300)
    assert "is called egret" in heard()[0] and "is called egret" in subagents[0]
    assert "heron" not in "".join(heard())
    daemon("sync")
    assert len(daemon.all("sessions", user=STRANGER, agent="openclaw")) == 2
    assert daemon.all("sessions") == []
