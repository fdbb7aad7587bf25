"""The hook in each agent's own words, and in agents that run another's hooks."""

import json
import subprocess

import pytest

from tests.agents.test_hook import FACT, QUESTION, project  # noqa: F401
from tests.agents.test_more_hosts import setup
from tests.support.daemon import PATIENT_HOOK

IDENTITY = "Kim maintains"
TIME = "2026-05-01T10:00:00Z"


def answer(agent, event):
    done = subprocess.run([*PATIENT_HOOK, agent], input=json.dumps(event), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def as_claude(name, session, folder, **more):
    return {"hook_event_name": name, "session_id": session, "cwd": str(folder), **more}


def as_cursor(session, folder, name="sessionStart"):
    fields = {"conversation_id": session, "workspace_roots": [str(folder)], "cursor_version": "3.1"}
    return {"hook_event_name": name, **fields}


def clients(daemon):
    return [entry["client"] for entry in reversed(daemon.all("audit", method="context"))]


@pytest.fixture
def shop(request):
    return request.getfixturevalue("project")


def test_each_is_answered_in_its_own_shape(shop, daemon, monkeypatch):
    opening = json.loads(answer("cursor", as_cursor("c", shop)))["additional_context"]
    assert IDENTITY in opening and "landing page" in opening
    assert answer("kiro", as_claude("SessionStart", "k", shop)) == opening
    assert FACT in answer("kiro", as_claude("UserPromptSubmit", "k", shop, prompt=QUESTION))

    call = {"conversationId": "a", "workspacePaths": [str(shop)]}
    assert answer("antigravity", call | {"invocationNum": 2}) == ""
    assert json.loads(answer("antigravity", call)) == {"injectSteps": [{"ephemeralMessage": opening}]}

    monkeypatch.setenv("COPILOT_CLI", "1")
    event = as_claude("SessionStart", "g", shop, timestamp=TIME)
    assert json.loads(answer("copilot-cli", event)) == {"additionalContext": opening}
    assert clients(daemon) == [
        f"hook:{name}" for name in ("cursor", "kiro", "kiro", "antigravity", "copilot-cli")
    ]


def test_without_an_event_for_the_start_the_first_prompt_brings_the_identity(shop):
    event = as_claude("UserPromptSubmit", "k", shop, prompt=[{"type": "text", "text": QUESTION}])
    first = answer("kimi-cli", event)
    assert first.startswith("=== tallboy memory") and IDENTITY in first and FACT in first
    assert answer("kimi-cli", event) == ""


def test_hermes_tells_nothing_to_whoever_writes_on_a_chat_platform(shop):
    def event(platform):
        return as_claude("pre_llm_call", "h", shop, extra={"user_message": QUESTION, "platform": platform})

    assert answer("hermes", event("telegram")) == ""
    assert FACT in json.loads(answer("hermes", event("cli")))["context"]


@pytest.mark.parametrize(
    ("agent", "borrowed", "variable"),
    [
        ("cursor", ["claude-code"], "CURSOR_VERSION"),
        ("copilot-chat", ["copilot-cli", "claude-code"], "VSCODE_PID"),
        ("copilot-cli", ["copilot-chat"], "COPILOT_CLI"),
        ("continue", ["claude-code"], "CONTINUE_PROJECT_DIR"),
    ],
)
def test_of_the_hooks_that_an_agent_runs_one_answers_under_its_name(
    shop, daemon, monkeypatch, agent, borrowed, variable
):
    monkeypatch.setenv(variable, "1")
    stamp = {"timestamp": TIME} if agent.startswith("copilot") else {}

    def answering(names, session):
        event = (
            as_cursor(session, shop)
            if agent == "cursor"
            else as_claude("SessionStart", session, shop, **stamp)
        )
        return [name for name in names if IDENTITY in answer(name, event)]

    setup(*borrowed)
    assert answering(borrowed[::-1], "first") == borrowed[:1]
    setup(agent)
    assert answering([*borrowed, agent], "second") == [agent]
    assert clients(daemon) == [f"hook:{agent}"] * 2


def test_claude_code_stays_itself_in_another_agents_terminal(shop, daemon, monkeypatch):
    setup("claude-code", "cursor", "copilot-cli", "copilot-chat")
    for name in ("CURSOR_VERSION", "COPILOT_CLI", "CLAUDE_CODE_SESSION_ID"):
        monkeypatch.setenv(name, "known")
    assert IDENTITY in answer("claude-code", as_claude("SessionStart", "other", shop))
    assert IDENTITY in answer("claude-code", as_claude("SessionStart", "known", shop, timestamp=TIME))
    assert clients(daemon) == ["hook:claude-code"] * 2


def test_the_plugins_hook_gives_way_to_the_one_in_the_settings(shop, monkeypatch):
    monkeypatch.setenv("CLAUDE_PLUGIN_ROOT", "/plugins/cache/tallboy/1")
    assert IDENTITY in answer("claude-code", as_claude("SessionStart", "first", shop))
    setup("claude-code")
    assert answer("claude-code", as_claude("SessionStart", "second", shop)) == ""
