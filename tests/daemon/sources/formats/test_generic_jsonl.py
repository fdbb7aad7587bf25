import json

import pytest

from tallboy_daemon.sources.formats.jsonl import GenericJsonl
from tallboy_daemon.sources.registry import detect
from tests.support import invented
from tests.support.logs import assert_same_in_pieces, read_log, write_log


def test_usual_field_names_sessions_and_updates(tmp_path):
    call = {"id": "c", "function": {"name": "ls", "arguments": '{"at": "."}'}}
    log = write_log(
        tmp_path / "mine.log",
        {"role": "system", "content": "rules", "session": "a", "cwd": "/srv/kiln", "ts": 1767225600},
        {"id": 1, "role": "Human", "text": "draft"},
        {"id": 1, "role": " Human ", "text": "final"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "kiln.py", "tool_call_id": "c"},
        {"id": 1, "session_id": "b", "message": {"role": "assistant", "content": [{"text": "other"}]}},
        {"level": "info"},
    )
    source = detect(log)
    found = read_log(source, log)
    assert found.said == [
        ("user", "final"),
        ("tool_call", "ls\nat: ."),
        ("tool_result", "kiln.py"),
        ("assistant", "other"),
    ]
    assert {session: details["cwd"] for session, details in found.details.items()} == {
        "a": "/srv/kiln",
        "b": None,
    }
    assert (found.messages[0].time, found.noise, found.unparsed) == (1767225600000, 2, 0)
    assert_same_in_pieces(source, log)


CHAT = [{"role": "user", "content": "café? " * 20_000}, {"role": "assistant", "content": "Oui."}]
SAID = [(message["role"], message["content"]) for message in CHAT]


@pytest.mark.parametrize("document", [CHAT, {"model": "tiny", "messages": CHAT}, [{"history": CHAT}]])
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_json_document_of_messages(tmp_path, document, indent, encoding):
    path = tmp_path / "chat.json"
    path.write_text(json.dumps(document, indent=indent, ensure_ascii=False), encoding)
    found = read_log(detect(path), path)
    assert (found.said, len(found.sessions), found.unparsed) == (SAID, 1, 0)


def test_each_list_of_messages_is_a_session(tmp_path):
    shared = [{"from": "human", "value": "hello"}, 7, {"from": "gpt", "value": "hi"}]
    conversations = [{"conversations": shared}, {"messages": CHAT, "session_id": "own", "title": "Coffee"}]
    conversations += [{"conversations": shared}]
    log = write_log(tmp_path / "many.jsonl", *conversations)
    (tmp_path / "many.json").write_text(json.dumps(conversations))
    for path in (log, tmp_path / "many.json"):
        found = read_log(detect(path), path)
        assert [len(messages) for messages in found.sessions.values()] == [2, 2, 2]
        assert (found.details["own"]["title"], found.unparsed) == ("Coffee", 2)
    assert_same_in_pieces(detect(log), log, rounds=3, times=False)


@pytest.mark.parametrize(
    "document", [[{"role": "admin", "text": "a"}], [{"author": "bot"}], {"fixture": {"messages": CHAT}}]
)
def test_other_json_is_not_taken_for_a_conversation(tmp_path, document):
    (tmp_path / "other.json").write_text(json.dumps(document, indent=2))
    assert detect(tmp_path / "other.json") is None


POLISH = ["Jutro załadujemy piec, więc proszę przynieść świeże szkliwo.", "Dobrze, przyniosę też półki."]


@pytest.mark.parametrize("layout", ["§\n§\n", "[§, §]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1250"])
def test_a_home_made_log_is_read_in_its_own_encoding(tmp_path, layout, encoding):
    for text in POLISH:
        layout = layout.replace("§", json.dumps({"role": "user", "content": text}, ensure_ascii=False), 1)
    (path := tmp_path / "talk.jsonl").write_text(layout, encoding)
    batches = GenericJsonl().read(path, None, finished=True)
    assert [m.text for batch in batches for talk in batch.conversations for m in talk.messages] == POLISH


INVENTED = [
    (
        "jsonl",
        "mine.jsonl",
        invented.lines,
        [
            {"id": 1, "role": "user", "text": "why?", "session": "a", "cwd": "/src/kiln", "ts": 1767225600},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "ls", "arguments": "{}"}}]},
        ],
    )
]
