"""Logs without trustworthy ids, as they are replaced, rotated, trimmed and copied."""

import json
import shutil

import pytest

from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl

ROLES = ("user", "assistant")
REQUEST = "Tell me how the night shift went."


def as_text(turns):
    return "".join(f"{ROLES[at % 2].title()}: {text}\n" for at, text in enumerate(turns)).encode()


def records(turns, more=lambda at: {}):
    return [{"role": ROLES[at % 2], "content": text} | more(at) for at, text in enumerate(turns)]


FORMATS = {
    "plain.txt": as_text,
    "bare.jsonl": lambda turns: jsonl(*records(turns)),
    "counted.jsonl": lambda turns: jsonl(*records(turns, lambda at: {"id": at + 1})),
    "exchanges.jsonl": lambda turns: jsonl(*records(turns, lambda at: {"id": at // 2, "session": "main"})),
    "whole.json": lambda turns: json.dumps(records(turns, lambda at: {"id": f"m{at}"})).encode(),
}


@pytest.fixture
def watching(unstarted, home):
    (home / "logs").mkdir()
    return unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/logs"\n')


def save(path, content):
    staged = path.parent.parent / "staged"
    staged.write_bytes(content)
    staged.replace(path)


def stored(daemon, **filters):
    daemon("sync")
    return sorted(item["text"] for item in daemon.all("list", **filters))


def transcripts(daemon):
    daemon("sync")
    return sorted(
        [message["text"] for message in daemon.all("transcript", session=session["id"])]
        for session in daemon.all("sessions")
    )


@pytest.mark.parametrize("name", FORMATS)
def test_a_log_is_replaced_rotated_trimmed_and_copied(watching, home, name):
    log, write = home / "logs" / name, FORMATS[name]
    first, second = [REQUEST, "In short:\nquiet"], [REQUEST, "In short:\na pump failed"]
    third = [REQUEST, "In short:\nbusy", "yes", "Noted.", "And the stock?", "In short:\nlow", "yes", "Noted."]
    for turns in (first, second):
        save(log, write(turns))
        watching("sync")
    assert stored(watching) == sorted(first + second)

    watching.stop()
    log.rename(log.with_name(f"old-{name}"))
    save(log, write(third))
    watching.start(None)
    assert sorted(text for texts in transcripts(watching) for text in texts) == sorted(first + second + third)

    watching("forget", ids=[watching("search", query="low", exact=True)["hits"][0]["id"]])
    save(log, write([*third[4:], "yes", "Noted."]))
    kept = sorted([*first, *second, *third[:5], *third[6:], "yes", "Noted."])
    assert stored(watching) == kept
    save(log.with_name(f"backup-{name}"), write(third))
    assert stored(watching) == kept
    assert watching("verify")["problems"] == []


def test_a_conversation_written_over_another_is_its_own_session(watching, home):
    talks = [["Where is the key?", "Under the mat."], ["Who is on call?", "Nobody."]]
    for talk in talks:
        save(home / "logs" / "chat.txt", as_text(talk))
        watching("sync")
    assert transcripts(watching) == talks


def test_a_forgotten_id_is_free_for_another_message(watching, home):
    log = home / "logs" / "counted.jsonl"
    save(log, FORMATS[log.name](["a private matter"]))
    watching("sync")
    watching("forget", source=str(log))
    save(log, FORMATS[log.name](["an everyday one"]))
    assert stored(watching) == ["an everyday one"]


def test_an_id_updates_its_message_until_the_log_counts_anew(watching, home):
    log = home / "logs" / "bot.jsonl"
    lines = [(1, "user", "first"), (2, "assistant", "dra"), (3, "user", "more"), (2, "assistant", "drafted")]
    for id, role, text in [*lines, (1, "user", "second"), (2, "assistant", "answered")]:
        append(log, jsonl({"id": id, "role": role, "content": text}))
        watching("sync")
    expected = [["first", "drafted", "more", "second", "answered"]]
    assert transcripts(watching) == expected
    save(log, log.read_bytes())
    assert transcripts(watching) == expected


def test_an_edit_adds_a_version_unless_the_turn_was_forgotten(watching, home):
    log, turns = (
        home / "logs" / "chat.txt",
        [REQUEST, "So:\nwell", "And the code?", "It is:\n4711", "Thanks", "Bye"],
    )
    save(log, as_text(turns))
    watching("sync")
    watching("forget", ids=[watching("search", query="4711")["hits"][0]["id"]])
    save(log, as_text(turns).replace(b"well", b"badly").replace(b"4711", b"4711."))
    assert stored(watching) == sorted([*turns[:3], *turns[4:], "So:\nbadly"])


def test_a_copy_brings_back_neither_a_pause_nor_a_forgotten_memory(watching, home):
    log = home / "logs" / "chat.txt"
    save(log, as_text(["Always run the linter before a commit.", "I will."]))
    watching("sync")
    (memory,) = watching.all("list", kind="memory")
    watching("forget", ids=[memory["id"]])
    watching("pause")
    append(log, as_text(["Between us, the shop is for sale.", "Understood."]))
    watching("sync")
    watching("resume")
    shutil.copyfile(log, home / "logs" / "saved.txt")
    assert stored(watching) == ["Always run the linter before a commit.", "I will."]


@pytest.mark.parametrize("logs", [("a.jsonl", "b.jsonl"), ("a.jsonl", "a.jsonl")])
def test_a_session_name_that_two_projects_use_is_two_sessions(watching, home, logs):
    for name, project in zip(logs, ("shop", "diary"), strict=True):
        record = {"session": "main", "cwd": f"/src/{project}", "role": "user", "content": f"on the {project}"}
        append(home / "logs" / name, jsonl(record))
        watching("sync")
    save(home / "logs" / "a.jsonl", (home / "logs" / "a.jsonl").read_bytes())
    assert [stored(watching, wing=wing) for wing in ("shop", "diary")] == [["on the shop"], ["on the diary"]]
    assert transcripts(watching) == [["on the diary"], ["on the shop"]]


def test_importing_a_watched_log_leaves_the_recorder_its_place(watching, home):
    log = home / "logs" / "chat.txt"
    for turns in (["yes", "Fine."], ["yes", "Fine."], ["no", "A pity."]):
        append(log, as_text(turns))
        watching("import", path=str(log))
        watching("sync")
    assert transcripts(watching) == [["yes", "Fine.", "yes", "Fine.", "no", "A pity."]]


def test_a_whole_last_record_needs_no_newline(watching, home):
    save(home / "logs" / "job.jsonl", jsonl({"role": "user", "content": "a brief job"}).rstrip())
    assert stored(watching) == ["a brief job"]


def test_a_copy_without_its_last_newline_is_still_a_copy(watching, home):
    turns = [REQUEST, "Quietly."]
    for name in ("a.jsonl", "b.jsonl"):
        save(home / "logs" / name, FORMATS["bare.jsonl"](turns).rstrip())
        assert stored(watching) == sorted(turns)


def test_a_log_of_several_batches_is_trimmed_and_copied(watching, home):
    turns = [f"turn {number} " + "x" * 700 for number in range(3200)]
    log, write = home / "logs" / "long.jsonl", FORMATS["bare.jsonl"]
    for path, held in ((log, turns), (log, [*turns[500:], "and one more"]), (log.with_stem("copy"), turns)):
        save(path, write(held))
        watching("sync")
    assert watching("stats")["drawers"] == len(turns) + 1


def test_an_aider_history_is_copied_and_trimmed_in_mid_session(watching, home):
    header = "# aider chat started at 2026-05-01 10:00:00\n\n"
    turns = ["again", "The first try failed.", "again", "The second used the key 4711.", "thanks", "Gladly."]
    blocks = [
        f"#### {asked}  \n\n{answer}\n\n" for asked, answer in zip(turns[::2], turns[1::2], strict=True)
    ]
    log = home / "logs" / ".aider.chat.history.md"
    save(log, "".join([header, *blocks]).encode())
    watching("sync")
    watching("forget", ids=[watching("search", query="4711")["hits"][0]["id"]])
    shutil.copyfile(log, log.with_name("old.aider.chat.history.md"))
    save(log, "".join(blocks[1:]).encode())
    assert stored(watching) == sorted(turns[:3] + turns[4:])
