import json

import pytest

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.formats.gemini_cli import Gemini
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.logs import assert_same_in_pieces, read_log, write_log

HEADER = {"sessionId": "s", "projectHash": "h", "startTime": "2026-05-01T10:00:00Z"}


def message(name, kind, content, **more):
    return {"id": name, "timestamp": "2026-05-01T10:00:01Z", "type": kind, "content": content} | more


def result(output):
    return [{"functionResponse": {"response": {"output": output}}}]


def test_the_operation_log(tmp_path):
    path = write_log(
        tmp_path / "tmp" / "kiln" / "chats" / "session-1.jsonl",
        HEADER,
        {
            "$set": {
                "messages": [message("0", "user", "<session_context>x"), message("1", "user", "only here")]
            }
        },
        message("2", "user", "expanded", displayContent=[{"text": "<hook_context>x</hook_context>\n\nwhy?"}]),
        message("3", "gemini", "Look"),
        message("3", "gemini", "Looking", toolCalls=[{"id": "t", "name": "ls", "args": {}}]),
        message("4", "user", result("a.py")),
        {"$patch": {"id": "3", "content": "Looked", "toolCalls": [{"id": "t", "result": result("a.py")}]}},
        {"$patch": {"id": "3", "toolCalls": [{"id": "t", "result": result("<tool_output_masked>")}]}},
        {"$patch": {"updates": [{"id": "2", "content": "expanded again"}]}},
        {"$rewindTo": "2"},
        message("5", "hologram", "?"),
    )
    (tmp_path / "projects.json").write_text(json.dumps({"projects": {"/src/kiln": "kiln"}}))
    recording = read_log(detect(path), path)
    assert recording.said == [
        ("user", "only here"), ("user", "why?"), ("assistant", "Looked"), ("tool_call", "ls"),
        ("tool_result", "a.py"),
    ]  # fmt: skip
    assert (recording.details["s"]["cwd"], recording.unparsed) == ("/src/kiln", 1)
    assert_same_in_pieces(Gemini(), path)


@pytest.mark.parametrize("indent", [None, 2])
def test_a_document_is_retried_and_shares_keys_with_its_twin(tmp_path, indent):
    messages = [message("1", "user", "hi"), "surprise", message("2", "gemini", "hello")]
    text = json.dumps(HEADER | {"messages": messages}, indent=indent)
    path = tmp_path / "session-1.json"
    path.write_text(text[:-9])
    with pytest.raises(Unreadable, match="not complete"):
        read_log(Gemini(), path)
    path.write_text(text)
    recording = read_log(Gemini(), path)
    assert (recording.said, recording.unparsed) == ([("user", "hi"), ("assistant", "hello")], 1)
    assert recording.keys == read_log(Gemini(), write_log(tmp_path / "twin.jsonl", HEADER, *messages)).keys


INVENTED = [
    (
        "gemini-cli",
        "session-1.jsonl",
        invented.lines,
        [
            HEADER,
            message("1", "user", "why?"),
            message(
                "2",
                "gemini",
                "so",
                toolCalls=[{"id": "t", "name": "ls", "args": {}, "result": result("a.py")}],
            ),
            {"$patch": {"id": "2", "content": "thus"}},
            {"$set": {"messages": [message("3", "user", "and?")]}},
        ],
    )
]
