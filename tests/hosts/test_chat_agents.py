"""More real agents, wired by `tallboy setup`: each is recorded, and reached by memory."""

import json

import pytest

from tests.hosts.chat_agents import Continue, Copilot, Hermes, Kimi, OpenCode, Qwen, Vibe
from tests.hosts.isolation import run_host
from tests.hosts.test_agents import BLOCK, FACT, IDENTITY, QUESTION, recorded
from tests.support.daemon import TALLBOY

pytestmark = pytest.mark.hosts

WITH_HOOKS = (Qwen, Kimi, Hermes, Copilot)
NOTE = "The billing service retries webhooks seven times."


@pytest.mark.parametrize("host", [*WITH_HOOKS, Continue, Vibe, OpenCode], ids=lambda host: host.name)
def test_the_loop_closes(model, daemon, home, host):
    shop = home / "shop"
    (shop / ".git").mkdir(parents=True)
    agent = host(model)
    run_host(TALLBOY, "setup", "--yes", "claude-code", agent.name)
    daemon("identity", text=IDENTITY)
    daemon.say("before", FACT, cwd=str(shop))
    for topic in ("fonts", "colours"):  # These are the story at a session's start, so FACT takes a question.
        daemon.say(topic, f"The landing page has new {topic}.", cwd=str(shop))
    daemon.say("elsewhere", NOTE, wing="billing")
    model.script = agent.tool_calls("tallboy_search", query="webhooks")
    turns = len(model.script)

    agent.ask(QUESTION, shop)

    first = model.heard(0)
    for text in (IDENTITY, "new fonts", FACT):
        assert "\n".join(BLOCK.findall(first)).count(text) == first.count(text) == (host in WITH_HOOKS)
    assert "Look up what happened" in first  # The skill.
    assert NOTE not in first and NOTE in model.heard(turns)
    said = recorded(daemon, agent)
    assert ("user", QUESTION) in said and ("assistant", "mock reply") in said
    assert not [text for _, text in said if any(ours in text for ours in ("===", IDENTITY, FACT, NOTE))]
    assert not any(source["unparsed"] for source in daemon("status")["sources"])
    clients = {entry["client"] for entry in daemon.all("audit", method="context")}
    assert clients == ({f"hook:{agent.name}"} if host in WITH_HOOKS else set())
    checks = json.loads(run_host(TALLBOY, "doctor", "--json"))["checks"]
    assert [check["outcome"] for check in checks if check["name"] == agent.name] == ["ok"]
