"""The real Claude Code, Codex CLI and Gemini CLI, wired by `tallboy setup`, remember for each other."""

import json
import re
import subprocess

import pytest

from tests.hosts.agents import Claude, Codex, Gemini
from tests.hosts.isolation import host_environment, run_host
from tests.support.daemon import TALLBOY

pytestmark = pytest.mark.hosts

NAMES = ["claude-code", "codex", "gemini-cli"]
IDENTITY = "Kim looks after the web shop."
FACT = "Our staging database listens on port 6543, on the host called heron."
QUESTION = "Which port does the staging database listen on?"
BLOCK = re.compile(r"=== tallboy memory.*?=== end tallboy memory", re.DOTALL)


@pytest.fixture
def shop(home):
    (home / "shop/.git").mkdir(parents=True)
    return home / "shop"


@pytest.fixture
def agents(model):
    wired = {host.name: host(model) for host in (Claude, Codex, Gemini)}
    run_host(TALLBOY, "setup", "--yes", *wired)
    return wired


def recorded(daemon, agent):
    """Every message of every session of an agent."""
    daemon("sync", embeddings=True)
    sessions = daemon.all("sessions", agent=agent.name)
    messages = (daemon.all("transcript", session=session["id"]) for session in sessions)
    return [(message["role"], message["text"]) for session in messages for message in session]


def framed(model):
    return "\n".join(BLOCK.findall(model.heard()))


@pytest.mark.parametrize(
    "names",
    [("codex", "gemini-cli"), ("gemini-cli", "codex"), ("codex", "claude-code"), ("claude-code", "codex")],
    ids="-to-".join,
)
def test_a_fact_told_to_one_reaches_the_other_and_is_recorded_once(
    agents, model, embedding_daemon, shop, names
):
    daemon, (first, second) = embedding_daemon, map(agents.get, names)
    daemon("identity", text=IDENTITY)
    first.consent()
    second.consent()

    first.ask(FACT, shop)
    assert recorded(daemon, first) == [("user", FACT), ("assistant", "mock reply")]
    for topic in ("fonts", "colours"):  # These are the story at a session's start, so FACT takes a question.
        daemon.say(topic, f"The landing page has new {topic}.", wing="shop")
    second.ask(QUESTION, shop)

    assert all(text in framed(model) for text in (IDENTITY, "landing page", FACT))
    assert FACT not in BLOCK.sub("", model.heard())
    assert recorded(daemon, second) == [("user", QUESTION), ("assistant", "mock reply")]
    assert [hit["wing"] for hit in daemon("search", query="6543", exact=True)["hits"]] == ["shop"]
    assert not any(source["unparsed"] for source in daemon("status")["sources"])


@pytest.mark.parametrize("name", NAMES)
def test_the_tools_work_and_their_traffic_is_not_recorded(agents, model, daemon, shop, name):
    agent = agents[name]
    agent.consent()
    daemon.say("earlier", FACT, wing="elsewhere")
    note = daemon("remember", text="Deploy on Tuesdays.", wing="elsewhere")
    model.script = [
        agent.tool_call("tallboy_search", query="staging"),
        agent.tool_call("tallboy_read", id=note["id"]),
    ]

    agent.ask("Look it up.", shop)

    assert FACT in framed(model) and "Deploy on Tuesdays." in framed(model)
    assert recorded(daemon, agent) == [("user", "Look it up."), ("assistant", "mock reply")]


@pytest.mark.parametrize("name", NAMES)
def test_the_agent_carries_on_without_a_daemon(agents, model, shop, name):
    agents[name].consent()
    assert "mock reply" in agents[name].ask(QUESTION, shop)
    assert not framed(model)


@pytest.mark.parametrize("name", NAMES)
def test_a_warning_does_not_cost_the_session_its_memory(agents, model, daemon, shop, name):
    agents[name].consent()
    daemon("identity", text=IDENTITY)
    daemon("pause")
    agents[name].ask(QUESTION, shop)
    assert IDENTITY in framed(model)


def test_codex_is_told_again_after_a_compaction(agents, model, daemon, shop):
    codex = agents["codex"]
    codex.consent()
    codex.config.write_text(f"model_auto_compact_token_limit = 1\n{codex.config.read_text()}")
    daemon("identity", text=IDENTITY)
    model.script = [codex.tool_call("list_recent_memories"), "the story in brief"]

    codex.ask(QUESTION, shop)

    assert "the story in brief" in model.heard() and framed(model).count(IDENTITY) == 1
    assert len(daemon.all("audit", method="context")) == 3  # The start, the prompt, the compaction.
    replies = [text for role, text in recorded(daemon, codex) if role == "assistant"]
    assert "[compacted]" in replies and "the story in brief" not in replies


def test_doctor_knows_whether_codex_trusts_the_hooks(agents, model, daemon, shop):
    def outcome():
        done = subprocess.run([TALLBOY, "doctor", "--json"], env=host_environment(), capture_output=True)
        return next(
            check["outcome"] for check in json.loads(done.stdout)["checks"] if check["name"] == "codex"
        )

    daemon("identity", text=IDENTITY)
    agents["codex"].ask(QUESTION, shop)
    assert outcome() == "failed" and not framed(model)
    agents["codex"].consent()
    agents["codex"].ask(QUESTION, shop)
    assert outcome() == "ok" and IDENTITY in framed(model)
