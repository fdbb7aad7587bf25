import pytest

from tallboy_daemon.sources.formats.claude_code import ClaudeCode
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.logs import assert_same_in_pieces, read_log, write_log

SOURCE = ClaudeCode()
SESSION = "11111111-2222-4333-8444-555555555555"
FORK = "99999999-2222-4333-8444-555555555555"


def record(kind, uuid, content, **extra):
    envelope = {"uuid": uuid, "sessionId": SESSION, "cwd": "/srv/kiln", "timestamp": "2026-01-01T00:00:00Z"}
    return {"type": kind, **envelope, "message": {"role": kind, "content": content}, **extra}


def result(uuid, text, call="t1"):
    return record("user", uuid, [{"type": "tool_result", "tool_use_id": call, "content": text}])


def call(name, call_id, **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def queued(prompt, mode="prompt"):
    attachment = {"type": "queued_command", "commandMode": mode, "prompt": prompt}
    return {"type": "attachment", "timestamp": "2026-01-01T00:00:05Z", "attachment": attachment}


REPLY = [
    {"type": "thinking", "thinking": "hm"},
    {"type": "text", "text": "Looking."},
    call("Ls", "t1", at="."),
]
CONVERSATION = [
    {"type": "file-history-snapshot"},
    record("user", "u1", "  fix the kiln\n"),
    record("assistant", "a1", REPLY),
    queued("and the fan"),
    queued("<task-notification>done</task-notification>", "task-notification"),
    result("r1", "kiln.py\n\n<system-reminder>\nbe careful\n</system-reminder>\n"),
    record("assistant", "a2", [call("mcp__tallboy__search", "t2", query="kiln")]),
    result("r2", "recalled", "t2"),
    {"type": "custom-title", "customTitle": "Kiln"},
    {"type": "ai-title", "aiTitle": "A later guess"},
    {"type": "system", "subtype": "compact_boundary", "timestamp": "2026-01-01T00:01:00Z"},
    record("user", "u2", "A summary", isCompactSummary=True, cwd="/elsewhere"),
    {"type": "never-seen-before", "uuid": "n1"},
]


@pytest.fixture
def log(tmp_path):
    return tmp_path / f"{SESSION}.jsonl"


def test_a_conversation(log):
    found = read_log(SOURCE, write_log(log, *CONVERSATION))
    assert found.said == [
        ("user", "  fix the kiln\n"),
        ("thinking", "hm"),
        ("assistant", "Looking."),
        ("tool_call", "Ls\nat: ."),
        ("user", "and the fan"),
        ("tool_result", "kiln.py"),
    ]
    details = found.details[SESSION]
    assert (details["cwd"], details["title"], details["compacted"]) == ("/srv/kiln", "Kiln", 1767225660000)
    assert found.unparsed == 1
    assert detect(log).agent == "claude-code"
    assert_same_in_pieces(SOURCE, log)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (
            "<command-name>/fix</command-name>\n<command-args>the fan</command-args>",
            [("user", "/fix the fan")],
        ),
        ("<command-message>init</command-message><command-name>/init</command-name>", [("user", "/init")]),
        ("<command-name>/clear</command-name><command-args></command-args>", []),
        ("<bash-input>ls</bash-input>", [("user", "!ls")]),
        ("<bash-stdout>a</bash-stdout><bash-stderr>b</bash-stderr>", [("tool_result", "a\nb")]),
        ("<div> will not centre", [("user", "<div> will not centre")]),
        ("<ide_selection>code</ide_selection>explain", [("user", "explain")]),
        ("Implement the following plan:\n1", [("brief", "Implement the following plan:\n1")]),
        ("[Request interrupted by user]", []),
        (["<local-command-stdout>x</local-command-stdout>", "go on"], [("user", "go on")]),
    ],
)
def test_user_text(log, content, said):
    assert read_log(SOURCE, write_log(log, record("user", "u", content))).said == said


@pytest.mark.parametrize(
    ("unknown", "unparsed"),
    [
        ({"type": "latch", "value": ""}, 0),
        ({"type": "request-copy", "message": {"role": "user", "content": "as it was sent"}}, 0),
        ({"type": "odd-fields", "message": [1], "cwd": {"was": "/srv"}}, 0),
        ({"type": "sung", "uuid": "s1", "notes": [3]}, 1),
        ({"type": "sung", "parentUuid": "u1", "message": [3]}, 1),
        ({"type": "user", "message": {"parts": ["no content"]}}, 1),
        (["no", "record"], 1),
    ],
)
def test_an_unknown_record_is_bookkeeping_unless_it_is_chained(log, unknown, unparsed):
    found = read_log(SOURCE, write_log(log, unknown))
    assert (found.said, found.unparsed, found.noise) == ([], unparsed, 1 - unparsed)


def test_flagged_noise(log):
    records = [
        record("user", "1", "skill", isMeta=True),
        record("user", "2", "ping", origin={"kind": "peer"}),
        record("assistant", "3", "API error", isApiErrorMessage=True),
        record("assistant", "4", "", message={"model": "<synthetic>", "content": "No response"}),
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["recall"]}},
    ]
    found = read_log(SOURCE, write_log(log, *records))
    assert (found.said, found.noise, found.unparsed) == ([], 5, 0)


def test_answers_and_feedback_are_the_users(log):
    answer = 'User has answered your questions: "Which?"="Red". You can now continue with them in mind.'
    refusal = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nuse rsync"
    found = read_log(
        SOURCE, write_log(log, result("1", answer), result("2", refusal), result("3", "x " + refusal))
    )
    assert found.said == [("user", '"Which?"="Red"'), ("user", "use rsync"), ("tool_result", "x " + refusal)]


def test_forks_repeat_keys_under_their_own_session(log):
    original = read_log(SOURCE, write_log(log, *CONVERSATION))
    stamped = record("user", "new", "  fix the kiln\n", forkedFrom={"messageUuid": "u1"})
    fork = read_log(SOURCE, write_log(log.with_stem(FORK), stamped, *CONVERSATION[2:]))
    assert (fork.keys, list(fork.sessions)) == (original.keys, [FORK])


@pytest.mark.parametrize("folder", ["", f"{SESSION}/subagents", f"{SESSION}/subagents/workflows/w"])
def test_a_subagent_is_in_its_parents_session(tmp_path, folder):
    log = write_log(tmp_path / folder / "agent-a1.jsonl", record("user", "u", "look", isSidechain=True))
    [message] = read_log(SOURCE, log).sessions[SESSION].values()
    assert (message.role, message.subagent) == ("brief", True)


def test_side_files_come_only_from_the_sessions_own_folder(log):
    def preview(path):
        return f"<persisted-output>\nOutput too large. Full output saved to: {path}\n\nPreview"

    folder = log.with_suffix("") / "tool-results"
    folder.mkdir(parents=True)
    (folder / "big.txt").write_text("all of it")
    outside = log.with_name("outside.txt")
    outside.write_text("private")
    (folder / "link.txt").symlink_to(outside)
    previews = [preview(r"C:\moved\big.txt"), preview(outside), preview("/x/link.txt")]
    found = read_log(SOURCE, write_log(log, *(result(f"r{n}", text) for n, text in enumerate(previews))))
    assert [text for _, text in found.said] == ["all of it", *previews[1:]]


def test_only_transcripts_match(log):
    others = ["journal.jsonl", "agent-acompact-1.jsonl", "a.superseded-1.jsonl", "a.jsonl.filling", "a.json"]
    assert SOURCE.matches(log) and not any(SOURCE.matches(log.with_name(name)) for name in others)


INVENTED = [("claude-code", f"{SESSION}.jsonl", invented.lines, CONVERSATION)]
