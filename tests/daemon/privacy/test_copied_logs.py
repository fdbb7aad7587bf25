"""Formats that name no session are known by their path, which a copy does not have."""

import json

import pytest

from tests.support import remnants
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl

ASKED, ANSWERED = "My locker opens with quokkaberry.", "I will not tell anyone."
CHAT = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": ANSWERED}]
LOGS = {
    "chat.txt": f"User: {ASKED}\nAssistant: {ANSWERED}\n".encode(),
    "chat.jsonl": jsonl(*CHAT),
    "chat.json": json.dumps(CHAT).encode(),
    ".aider.chat.history.md": f"# aider chat started at 2026-05-01 10:00:00\n\n#### {ASKED}  \n\n{ANSWERED}\n".encode(),
}


def imported(daemon, path, content, **params):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return daemon("import", path=str(path), **params)["messages"]


def test_a_copy_does_not_bring_back_what_was_forgotten(daemon, home):
    for user, (name, content) in enumerate(LOGS.items()):
        who = {"user": f"user{user}"}
        assert imported(daemon, home / "first" / name, content, **who) == 2
        daemon("forget", text="quokkaberry", **who)
        assert imported(daemon, home / "second" / name, content, **who) == 0, name
        daemon("flush", all=True, **who)
        assert imported(daemon, home / "third" / name, content, **who) == 0, name
    assert not remnants.in_files(daemon, [b"quokkaberry"])
    assert imported(daemon, home / "chat.txt", LOGS["chat.txt"]) == 2, "another user never forgot it"


@pytest.mark.parametrize("name", ["chat.txt", "chat.jsonl"])
def test_a_copy_of_a_log_that_grew_gives_only_what_is_new_in_it(unstarted, home, name):
    (home / "logs").mkdir()
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/logs"\n')
    for line in LOGS[name].splitlines(keepends=True):
        append(home / "logs" / name, line)
        daemon("sync")
    assert daemon("forget", source=str(home / "logs" / name))["messages"] == 2
    more = (
        b"User: Something new.\n" if name == "chat.txt" else jsonl({"role": "user", "text": "Something new."})
    )
    (home / "logs" / f"copy of {name}").write_bytes(LOGS[name] + more)
    daemon("sync")
    assert [item["text"] for item in daemon.all("list")] == ["Something new."]


def test_the_same_words_in_another_conversation_are_recorded(daemon, home):
    imported(daemon, home / "a.txt", f"User: hello\nAssistant: {ANSWERED}\nUser: {ASKED}\n".encode())
    daemon("forget", source=str(home / "a.txt"))
    assert imported(daemon, home / "b.txt", f"User: hello\nAssistant: Yes?\nUser: {ASKED}\n".encode()) == 3


def test_a_copy_of_one_undated_message_does_not_promote_a_forgotten_memory_again(daemon, home):
    content = jsonl({"role": "user", "content": "We decided to use PostgreSQL for the ledger."})
    imported(daemon, home / "first" / "chat.jsonl", content)
    (memory,) = daemon.all("list", kind="memory")
    daemon("forget", ids=[memory["id"]])
    assert imported(daemon, home / "second" / "chat.jsonl", content) == 1
    assert daemon.all("list", kind="memory") == []
