import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import platformdirs
import pytest

from tallboy import paths
from tallboy_agents.hook_events import HOOKS
from tests.support.daemon import PATIENT_HOOK, TALLBOY

FACT = "The billing service retries webhooks seven times."
QUESTION = "How many times does the billing service retry webhooks?"


def hook(*arguments, event, command=PATIENT_HOOK):
    """The hook's reply. Whatever happens, it must exit 0."""
    data = event if isinstance(event, bytes) else json.dumps(event).encode()
    done = subprocess.run([*command, *arguments], input=data, capture_output=True, timeout=60)
    assert done.returncode == 0 and b"Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout) if done.stdout else {}


def start(cwd="/", source="startup"):
    return {"hook_event_name": "SessionStart", "session_id": "now", "cwd": str(cwd), "source": source}


def prompt(cwd="/", text=QUESTION, agent="codex"):
    return {"hook_event_name": HOOKS[agent].prompt, "session_id": "now", "cwd": str(cwd), "prompt": text}


def told(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


@pytest.fixture
def project(home, daemon):
    folder = home / "shop"
    (folder / ".git").mkdir(parents=True)
    daemon.say("before", FACT, cwd=str(folder))
    for topic in ("fonts", "colours"):  # These are the story at a session's start, so FACT takes a question.
        daemon.say(topic, f"The landing page has new {topic}.", cwd=str(folder))
    daemon("identity", text="Kim maintains the shop.")
    return folder


@contextlib.contextmanager
def impostor(*replies):
    """Something on the socket that sends these replies and then hangs. Yields the requests it got."""
    Path(paths.data_folder()).mkdir()
    requests, listener = [], socket.create_server(paths.socket_file(), family=socket.AF_UNIX)

    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as peer, peer.makefile("rb") as lines:
            for number, line in enumerate(lines):
                requests.append(json.loads(line)["params"])
                peer.sendall(b"".join(replies[number : number + 1]))

    threading.Thread(target=serve, daemon=True).start()
    with listener:
        yield requests


@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_identity_at_the_start_and_history_on_a_prompt(project, daemon, agent):
    opening = hook(agent, event=start(project))
    reply = hook(agent, event=json.dumps(prompt(project, agent=agent)).encode("utf-8-sig"))

    assert list(opening) == list(reply) == ["hookSpecificOutput"]
    assert opening["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    assert reply["hookSpecificOutput"]["hookEventName"] == HOOKS[agent].prompt
    assert "Kim maintains" in told(opening) and "Kim maintains" not in told(reply)
    assert "landing page" in told(opening) and FACT not in told(opening)
    assert FACT in told(reply) and told(reply).startswith("=== tallboy memory")
    assert daemon("audit", method="context")["items"][0]["client"] == f"hook:{agent}"


def test_after_a_compaction_the_session_is_told_again(project):
    assert FACT in told(hook("codex", event=prompt(project)))
    assert hook("codex", event=prompt(project)) == {}
    assert "Kim maintains" in told(hook("codex", event=start(project, "compact")))
    assert FACT in told(hook("codex", event=prompt(project)))


def test_another_project_or_user_is_told_nothing(project, home):
    (home / "other/.git").mkdir(parents=True)
    assert hook("codex", event=prompt(home / "other")) == {}
    assert hook("codex", "--user", "guest", event=prompt(project)) == {}


@pytest.mark.parametrize("words", ["hook codex --user=guest", "--user guest hook codex"])
def test_the_user_is_heeded_however_it_is_written(project, daemon, words):
    daemon("identity", text="A guest.", user="guest")
    done = subprocess.run(
        [TALLBOY, *words.split()], input=json.dumps(start(project)).encode(), capture_output=True
    )
    assert b"A guest." in done.stdout and b"Kim" not in done.stdout


def test_a_pause_is_announced_and_memory_still_served(project, daemon):
    daemon("pause")
    reply = hook("claude-code", event=start(project))
    assert "tallboy resume" in reply["systemMessage"] and "Kim maintains" in told(reply)


def test_without_a_daemon_only_the_session_start_speaks_and_none_is_started():
    assert "tallboy daemon start" in hook("codex", event=start())["systemMessage"]
    assert hook("codex", event=prompt()) == {}
    assert not os.path.exists(paths.data_folder())


@pytest.mark.parametrize("reply", [b"", b"half a line", b"rubbish\n", b'{"result": {"text": 7}}\n'])
def test_a_hung_or_false_daemon_gives_no_memory(reply):
    with impostor(reply):
        assert list(hook("codex", event=start(), command=[TALLBOY, "hook"])) == ["systemMessage"]


def test_memory_that_came_in_time_is_kept_when_the_status_hangs():
    with impostor(b'{"result": {"text": "block"}}\n'):
        assert told(hook("codex", event=start(), command=[TALLBOY, "hook"])) == "block"


def test_a_failing_source_is_announced():
    status = {"paused": False, "sources": [{"agent": "codex", "state": "failing"}]}
    with impostor(b'{"result": {"text": ""}}\n', json.dumps({"result": status}).encode() + b"\n"):
        assert "stopped recording some logs of codex" in hook("codex", event=start())["systemMessage"]


def test_the_query_is_the_users_words_bounded_and_loaded_files_are_named(home):
    (home / "GEMINI.md").write_text("rules")
    text = f"<hook_context>earlier block</hook_context>\n\nfirst {'x' * 100_000} last \ud800"
    with impostor(b'{"result": {"text": ""}}\n') as requests:
        hook("gemini-cli", event=prompt(home, text, "gemini-cli"))
    [sent] = requests
    assert sent["query"].startswith("first x") and sent["query"].endswith("x last ?")
    assert len(sent["query"]) < 5000
    assert sent["loaded"] == [str(home / "GEMINI.md")]


@pytest.mark.parametrize(
    ("arguments", "event"),
    [
        ((), start()),
        (("emacs",), start()),
        (("codex", "--nonsense"), start()),
        (("codex",), b""),
        (("codex",), b"\xff{"),
        (("codex",), b"[]"),
        (("codex",), b"[" * 100_000),
        (("codex",), prompt(text=None)),
        (("codex",), {"hook_event_name": "Stop"}),
    ],
    ids=range(9),
)
def test_bad_arguments_and_input_are_harmless(arguments, event):
    assert hook(*arguments, event=event) == {}


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        ("{bad", "standard input is not JSON"),
        ('{"hook_event_name": "UserPromptSubmit"}', "the event has no prompt"),
        (json.dumps(prompt(text=5)), "the event's prompt is not text"),
        ('{"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {}}', "has no command"),
    ],
)
def test_bad_input_is_refused_with_its_cause(sent, cause):
    done = subprocess.run([*PATIENT_HOOK, "codex"], input=sent, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout) == (0, "") and cause in done.stderr


def test_input_that_never_ends_and_output_that_is_closed():
    with subprocess.Popen(
        [TALLBOY, "hook", "codex"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stderr.close()
        assert process.wait(60) == 0


@pytest.mark.parametrize("xdg", ["", "/data", "/data/", "relative", " /data "])
def test_the_quick_way_to_the_data_folder_agrees_with_platformdirs(monkeypatch, xdg):
    monkeypatch.delenv("TALLBOY_HOME")
    monkeypatch.setenv("XDG_DATA_HOME", xdg)
    assert paths.data_folder() == platformdirs.user_data_dir("tallboy")


def test_nothing_slow_is_imported(monkeypatch):
    monkeypatch.delenv("TALLBOY_HOME")
    command = [sys.executable, "-X", "importtime", TALLBOY, "hook", "codex"]
    report = subprocess.run(command, input=json.dumps(start()), capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "tallboy.wire" in imported
    assert not imported & {"click", "msgspec", "asyncio", "mcp", "subprocess"}
    assert "platformdirs" not in imported or sys.platform != "linux"


def test_a_notification_is_no_question(project):
    for tag in ("task-notification", "bash-notification", "subagent_notification", "teammate-message"):
        text = f"\n<{tag}>\n<summary>{QUESTION}</summary>\n</{tag}>\nRead its output."
        assert hook("claude-code", event=prompt(project, text)) == {}
    wrapped = f"<system-reminder>\nNot from the user.{text}\n</system-reminder>"
    assert hook("claude-code", event=prompt(project, wrapped)) == {}
    assert hook("claude-code", event=prompt(project, f"<system-reminder>{QUESTION}</system-reminder>")) == {}
    assert FACT in told(hook("claude-code", event=prompt(project, f"<task-notification> aside: {QUESTION}")))
