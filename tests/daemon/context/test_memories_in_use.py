"""Promotion, superseding and file changes, through the socket."""

import json

from tests.support.daemon import KEYWORDS_ONLY

RULE = "Always use uv here."


def promoted(daemon):
    return [(memory["text"], memory["wing"]) for memory in daemon.all("list", tag="promoted")]


def test_a_typed_rule_is_promoted_once_for_each_wing(daemon):
    for role in ("assistant", "tool_result", "brief"):
        daemon.say("s", "Never commit to main.", role=role, wing="shop")
    daemon.say("s", f"The build broke. {RULE}", RULE)
    daemon.say("other", RULE, wing="blog")
    assert sorted(promoted(daemon)) == [(RULE, "blog"), (RULE, "shop")]
    (memory,) = daemon.all("list", kind="memory", wing="shop")
    assert (memory["scope"], memory["session"]) == ("user", "s")
    assert daemon("get", id=memory["metadata"]["origin"])["text"] == f"The build broke. {RULE}"
    daemon("forget", ids=[memory["metadata"]["origin"]])
    assert promoted(daemon) == [(RULE, "blog")]


def test_a_forgotten_rule_stays_forgotten_and_the_gate_can_be_shut(daemon):
    said = {"session": "s", "messages": [{"role": "user", "text": RULE, "id": "1"}]}
    daemon("record", **said)
    daemon("forget", ids=[memory["id"] for memory in daemon.all("list", kind="memory")])
    daemon("record", **said)
    daemon.restart(f"{KEYWORDS_ONLY}[memories]\npromote = false\n").say(
        "s", "We decided on Postgres for the queue."
    )
    assert promoted(daemon) == []


def test_a_superseded_memory_ranks_behind_its_successors(daemon):
    ids = [None]
    for text in (
        "queue queue queue",
        "The queue is in Redis.",
        "The queue has moved to a table in Postgres by now.",
    ):
        ids.append(daemon("remember", text=text, supersedes=ids[-1])["id"])
    hits = daemon("search", query="queue")["hits"]
    assert [(hit["id"], hit["superseded_by"]) for hit in hits] == [
        (ids[3], None),
        (ids[2], ids[3]),
        (ids[1], ids[2]),
    ]


def test_which_sessions_changed_a_file(daemon, home):
    edit = {"file_path": "C:\\shop\\src\\app.py", "old_string": "a", "new_string": "b\nc"}
    call = {"type": "tool_use", "id": "1", "name": "Edit", "input": edit}
    record = {"type": "assistant", "uuid": "u", "sessionId": "logged", "timestamp": "2026-03-01T10:00:00Z"}
    log = home / ".claude/projects/shop/logged.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps(record | {"message": {"role": "assistant", "content": [call]}}) + "\n")
    daemon("sync")
    for session, path in {
        "noted": "src/app.py",
        "near": "/shop/src/webapp.py",
        "odd": "/shop/100%_.py",
    }.items():
        daemon("remember", text="edit", type="file_change", session=session, metadata={"file_path": path})

    def sessions(**params):
        return [change["session"] for change in daemon.all("file_changes", limit=1, **params)]

    assert sessions(path="app.py") == sessions(path="C:\\shop\\src\\app.py") == ["noted", "logged"]
    assert sessions(path="/shop/src/app.py") == ["noted", "logged"] and sessions(path="%_.py") == []
    assert sessions(user="guest") == [] and len(sessions()) == 4
    (change,) = daemon.all("file_changes", session="logged")
    assert (change["lines_added"], change["lines_removed"]) == (2, 1)
    assert daemon("get", id=change["id"])["role"] == "tool_call"
