import json
import zipfile

import pytest

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.logs import Recording, read_log


def node(parent, role, text, **more):
    content = {"content_type": "text", "parts": [text]}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content} | more}


def claude(name, text):
    return {"uuid": name, "chat_messages": [{"uuid": "1", "sender": "human", "text": text, "content": []}]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_chatgpt_keeps_every_branch(tmp_path, encoding):
    mapping = {
        "kept": node("ask", "assistant", "second try"),
        "ask": node("system", "user", "café?", create_time=1750000000.5),
        "result": node("search", "tool", "found"),
        "search": node("ask", "assistant", "cafés", recipient="web"),
        "system": node(None, "system", "Be kind."),
        "odd": {"parent": "ask", "message": {"author": 3}},
    }
    path = tmp_path / "any name"
    export = [{"id": "c", "current_node": "kept", "mapping": mapping}]
    path.write_text(json.dumps(export, ensure_ascii=False), encoding)
    recording = read_log(detect(path), path)
    assert recording.said == [
        ("user", "café?"), ("tool_call", "web\ncafés"), ("tool_result", "found"), ("assistant", "second try"),
    ]  # fmt: skip
    assert (recording.details["c"]["wing"], recording.unparsed) == ("chatgpt", 1)
    assert recording.messages[0].time == 1750000000500


def test_claude_ai_in_a_zip_of_several_files(tmp_path):
    first = claude("a", "read this")
    first["chat_messages"][0]["attachments"] = [{"extracted_content": "pasted"}]
    blocks = [{"type": "text", "text": "<antThinking>hm</antThinking>\nRead."}]
    first["chat_messages"].append({"uuid": "2", "sender": "assistant", "text": "copy", "content": blocks})
    path = tmp_path / "data.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/conversations-000.json", json.dumps([first]))
        archive.writestr("export/conversations-001.json", json.dumps([claude("b", "next")]))
    assert read_log(detect(path), path).said == [
        ("user", "read this"), ("user", "pasted"), ("thinking", "hm"), ("assistant", "Read."),
        ("user", "next"),
    ]  # fmt: skip


def test_escapes_survive_every_chunk_boundary(tmp_path):
    text = "\N{DECIDUOUS TREE}\\ud83d \ud83d!\udc00" * 70_000
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([claude("a", text)]))
    expected = text.replace("\ud83d", "\ufffd").replace("\udc00", "\ufffd")
    assert read_log(detect(path), path).said == [("user", expected)]


def test_a_cut_export_gives_what_it_has_and_says_so(tmp_path):
    path = tmp_path / "conversations.json"
    path.write_text(json.dumps([claude("a", "whole"), claude("b", "cut")])[:-20])
    recording = Recording(detect(path))
    with pytest.raises(Unreadable, match="cut short"):
        recording.read(path)
    assert recording.said == [("user", "whole")]


MAPPING = {"ask": node(None, "user", "why?", create_time=1.7e9), "say": node("ask", "assistant", "so")}
INVENTED = [
    (
        "chatgpt-export",
        "conversations.json",
        invented.whole,
        [{"id": "c", "title": "t", "current_node": "say", "mapping": MAPPING}],
    ),
    (
        "claude-ai-export",
        "conversations.json",
        invented.whole,
        [claude("a", "why?") | {"name": "t", "created_at": "2026-01-01T00:00:00Z"}],
    ),
]
