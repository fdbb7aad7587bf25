from tallboy_daemon.sources.registry import detect
from tests.support.logs import assert_same_in_pieces, read_log, write_log


def test_usual_field_names_sessions_and_updates(tmp_path):
    call = {"id": "c", "function": {"name": "ls", "arguments": '{"at": "."}'}}
    log = write_log(
        tmp_path / "mine.log",
        {"role": "system", "content": "rules", "session": "a", "cwd": "/srv/kiln", "ts": 1767225600},
        {"id": 1, "role": "Human", "text": "draft"},
        {"id": 1, "role": "Human", "text": "final"},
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
    assert (found.messages[0].time, found.noise, found.unparsed) == (1767225600000, 1, 1)
    assert_same_in_pieces(source, log)
