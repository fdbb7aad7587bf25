import json

from tallboy_daemon.sources.formats.copilot_chat import CopilotChat
from tests.support import editor_logs as logs
from tests.support.logs import Recording, append, assert_same_in_pieces, jsonl, read_log

SOURCE = CopilotChat()


def test_it_reads_the_same_in_pieces(home):
    assert_same_in_pieces(SOURCE, logs.copilot_chat(home), rounds=6)


def test_a_reply_waits_for_its_end_and_a_removed_request_stays(home):
    path = logs.copilot_chat(home, logs.TURNS[:1])
    request = {"requestId": "again", "message": {"text": "Why, really?"}, "response": [{"value": "Bec"}]}
    append(path, jsonl({"kind": 2, "k": ["requests"], "i": 0, "v": [request]}))
    recording = Recording(SOURCE).read(path)
    assert recording.said[3:] == [("assistant", logs.TURNS[0].reply), ("user", "Why, really?")]
    request |= {"response": [{"value": "Because."}], "result": {}}
    path.write_bytes(jsonl({"kind": 0, "v": {"requests": [request]}}))
    assert recording.read(path).said[4:] == [("user", "Why, really?"), ("assistant", "Because.")]


def test_calls_come_from_the_rounds_and_stand_where_they_were_shown(home):
    file, fence = {"path": "/src/kiln/a.py"}, {"value": "\n```\n"}
    edit = {"name": "replace_string_in_file", "id": "c1", "arguments": json.dumps({"filePath": file["path"]})}
    recall = {"name": "mcp_tallboy_tallboy_search", "id": "c2", "arguments": "{}"}
    leaves = [{"text": "Edited"}, {"text": "a.py", "lineBreakBefore": True}]
    results = {
        "c1": {"content": [{"value": {"node": {"children": leaves}}}]},
        "c2": {"content": [{"value": "old"}]},
    }
    request = {
        "requestId": "r",
        "message": {"text": "@agent Try Again"},
        "confirmation": "Try Again",
        "response": [
            {"kind": "toolInvocationSerialized", "toolId": "copilot_replaceString", "toolCallId": "other"},
            *(fence, {"kind": "undoStop"}, {"kind": "textEditGroup", "uri": file}, fence),
            *(
                {"value": "Now "},
                {"kind": "inlineReference", "inlineReference": file},
                {"value": " is right."},
            ),
            {"kind": "somethingNew", "value": "a label"},
        ],
        "result": {
            "metadata": {"toolCallRounds": [{"toolCalls": [edit, recall]}], "toolCallResults": results}
        },
    }
    recording = read_log(
        SOURCE, logs.write_json(logs.workspace(home) / "chatSessions/s.json", {"requests": [request]})
    )
    assert recording.said == [
        ("tool_call", "replace_string_in_file\nfilePath: /src/kiln/a.py"),
        ("tool_result", "Edited\na.py"),
        ("assistant", "Now a.py is right."),
    ]
    assert (recording.messages[0].changes[0].path, recording.unparsed) == (file["path"], 0)


def test_a_transcript_waits_for_the_sessions_own_file(home):
    transcript = logs.copilot_chat_transcript(home)
    (logs.workspace(home) / "chatSessions").mkdir()
    assert Recording(SOURCE).read(transcript).said == []
    assert read_log(SOURCE, transcript).said
    stale = logs.write_json(
        logs.copilot_chat(home).with_suffix(".json"), {"requests": [{"message": "stale"}]}
    )
    assert read_log(SOURCE, transcript).said == read_log(SOURCE, stale).said == []


def test_a_change_of_an_unknown_kind_is_counted(home):
    append(path := logs.copilot_chat(home), jsonl({"kind": 9, "k": ["requests"]}))
    assert read_log(SOURCE, path).unparsed == 1
