"""Who spoke in Claude Code's and pi's logs, and logs in places that no list names."""

import io
import json
import zipfile

import pytest

from tallboy.settings import Recording
from tallboy_daemon.recording import roots
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.claude_ai_export import ClaudeAiExport
from tallboy_daemon.sources.formats.claude_code import ClaudeCode
from tallboy_daemon.sources.formats.pi import Pi
from tallboy_daemon.sources.registry import detect
from tallboy_daemon.sources.toolkit.archive import MAX_ZIP_DEPTH
from tests.support.logs import read_log, write_log

TIME = "2026-05-01T10:00:00Z"


def prompt(text, **fields):
    return {"type": "user", "uuid": "u1", "timestamp": TIME, "message": {"content": text}, **fields}


def pi_log(path, session, text):
    said = {"type": "message", "timestamp": TIME, "message": {"role": "user", "content": text}}
    return write_log(path, {"type": "session", "id": session, "timestamp": TIME}, said)


@pytest.mark.parametrize(
    ("entrypoint", "text", "automatic"),
    [
        ("sdk-py", "You are an observer of a coding session. Keep notes.", True),
        ("sdk-cli", "Your task is to name the following conversation.\nUser: hi", True),
        ("sdk-ts", "<transcript>\nhi\n</transcript>\nSum it up.", True),
        ("cli", "<observed_from_primary_session>\nRead\n</observed_from_primary_session>", True),
        ("sdk-ts", "You are a Rust expert. Why does this borrow fail?", False),
        ("sdk-ts", "Fix the observer pattern in session.py", False),
        ("cli", "Why does my plugin print this?\n<observed_from_primary_session>\n", False),
    ],
)
def test_an_observer_is_known_by_its_first_prompt(tmp_path, entrypoint, text, automatic):
    later = prompt("<observed>\nmore\n</observed>", uuid="u2", entrypoint=entrypoint)
    log = write_log(tmp_path / "s.jsonl", prompt(text, entrypoint=entrypoint), later)
    [conversation] = (each for batch in ClaudeCode().read(log, None) for each in batch.conversations)
    assert (conversation.automatic, len(conversation.messages)) == (automatic, 2)


def test_a_background_report_is_a_tool_result(tmp_path):
    def notice(inner):
        return f"<task-notification>\n<tool-use-id>t1</tool-use-id>\n{inner}\n</task-notification>"

    queued = {
        "type": "queued_command",
        "commandMode": "task-notification",
        "prompt": notice("<result>two</result>"),
    }
    records = [
        prompt(notice("<result>one <b></result>"), origin={"kind": "task-notification"}),
        {"type": "attachment", "attachment": queued},
        prompt(notice("<status>killed</status>"), uuid="u3"),
    ]
    found = read_log(ClaudeCode(), write_log(tmp_path / "s.jsonl", *records))
    assert found.said == [("tool_result", "one <b>"), ("tool_result", "two")]


@pytest.mark.parametrize(("leaf", "title"), [("u1", "Glazes"), ("elsewhere", None)])
def test_a_summary_titles_only_the_session_that_has_its_leaf(tmp_path, leaf, title):
    log = write_log(
        tmp_path / "s.jsonl", {"type": "summary", "summary": "Glazes", "leafUuid": leaf}, prompt("hi")
    )
    assert read_log(ClaudeCode(), log).details["s"].get("title") == title


@pytest.mark.parametrize(("rest", "typed"), [("\n\nfor May", "/skill:notes for May"), ("", "/skill:notes")])
def test_a_skills_body_is_not_the_users(tmp_path, rest, typed):
    log = pi_log(
        tmp_path / "s.jsonl", "s", f'<skill name="notes" location="/s.md">\nBe brief.\n</skill>{rest}'
    )
    assert read_log(Pi(), log).said == [("user", typed)]


def test_pis_subagents_are_found_and_tied_to_their_parent(tmp_path):
    run = tmp_path / "--src--" / "2026-05-01T10-00-00-000Z_top" / "ab12" / "run-0"
    pi_log(run / "session" / "cd34" / "run-1" / "session.jsonl", "child", "Task: look")
    write_log(run / "events.jsonl", {"type": "message_end", "text": "a copy"})
    root = roots.Root(str(tmp_path), "pi")
    logs = [path for path in roots.walk(root, root.path, {}) if root.matches(path)]
    batches = [batch for log in logs for batch in Pi().read(tmp_path / log, None)]
    [child] = (each for batch in batches for each in batch.conversations)
    assert (child.session, child.parent, child.automatic, child.messages[0].role) == (
        "child",
        "top",
        True,
        "brief",
    )
    assert not any(batch.unparsed for batch in batches)


def test_further_profiles_are_found_by_their_names(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    usual = set(roots.configured(Recording()))
    wanted = {
        ".claude-work/projects": "claude-code",
        ".claude-profiles/lab/projects": "claude-code",
        ".config/claude_2/projects": "claude-code",
        ".codex2/sessions": "codex",
        ".gemini-work/.gemini/tmp": "gemini-cli",
        ".pi/agent-work/sessions": "pi",
    }
    for folder in (
        *wanted,
        ".claude/projects",
        ".claude.bak/projects",
        ".claude-mem/logs",
        ".claudette/projects",
    ):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / ".claude-link").symlink_to(tmp_path / ".claude")
    (tmp_path / ".claude.json").write_text("{}")
    found = set(roots.configured(Recording())) - usual
    assert {root.path: root.format for root in found} == {str(tmp_path / k): v for k, v in wanted.items()}


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name.replace("_", "."), data)
    return file.getvalue()


def test_an_export_is_found_in_zips_within_zips(tmp_path):
    talk = [{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human", "text": "hello"}]}]
    data = zipped(conversations_json=json.dumps(talk), upload_zip=zipped(conversations_json="broken"))
    for _ in range(MAX_ZIP_DEPTH - 1):
        data = zipped(billing_zip=zipped(a_csv="1"), fake_zip="no zip", history_zip=data)
    (path := tmp_path / "download.zip").write_bytes(data)
    assert read_log(detect(path), path).said == [("user", "hello")]
    path.write_bytes(zipped(deeper_zip=data))
    with pytest.raises(Unreadable, match="deep"):
        read_log(ClaudeAiExport(), path)
