from tallboy_daemon.sources.formats.copilot_cli import Copilot
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.logs import assert_same_in_pieces, read_log, write_log

EVENTS = [
    ("session.start", {"sessionId": "s", "context": {"cwd": "/src/kiln"}}),
    ("user.message", {"content": "list", "transformedContent": "<now/> list"}),
    ("user.message", {"content": "go on", "isAutopilotContinuation": True}),
    ("user.message", {"content": "a skill", "source": "skill-pdf"}),
    ("assistant.reasoning", {"content": "hm"}),
    ("assistant.message", {"reasoningText": "hm", "toolRequests": [{"toolCallId": "1", "name": "ls"}]}),
    ("tool.execution_start", {"toolCallId": "1", "toolName": "ls"}),
    ("tool.execution_complete", {"toolCallId": "1", "error": {"message": "denied"}}),
    ("tool.execution_start", {"toolCallId": "2", "toolName": "tallboy-search"}),
    ("tool.execution_complete", {"toolCallId": "2", "result": {"content": "recalled"}}),
    ("user.message", {"content": "explore", "parentToolCallId": "3"}),
    ("novelty", {"content": "said"}),
]
RECORDS = [
    {"type": kind, "data": data, "id": number, "timestamp": f"2026-01-01T00:00:{number:02}Z"}
    for number, (kind, data) in enumerate(EVENTS)
]


def test_events(tmp_path):
    path = write_log(tmp_path / "events.jsonl", *RECORDS)
    recording = read_log(detect(path), path)
    assert recording.said == [
        ("user", "list"), ("thinking", "hm"), ("tool_call", "ls"), ("tool_result", "denied"),
        ("brief", "explore"),
    ]  # fmt: skip
    assert recording.messages[-1].subagent
    assert (recording.details["s"]["cwd"], recording.unparsed) == ("/src/kiln", 1)
    assert_same_in_pieces(Copilot(), path)


INVENTED = [("copilot-cli", "events.jsonl", invented.lines, RECORDS)]
