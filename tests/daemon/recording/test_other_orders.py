"""Nothing is lost or let out when a mark, a copy or an erasure comes later than usual."""

import json
import os
import shutil
import time

import pytest

from tests.daemon.recording.test_admission import at, stored
from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl, write_log


def watching(format, more=""):
    return f'{KEYWORDS_ONLY}[[recording.sources]]\npath = "~/logs"\nformat = "{format}"\n{more}'


def test_a_file_from_before_a_pause_is_recorded_though_it_arrives_during_it(daemon, home):
    daemon("pause")
    earlier = write_log(home / "earlier.jsonl", at("this morning", -180))
    os.utime(earlier, (time.time() - 3600,) * 2)
    slow = claude_log(home, "slow", at("meanwhile, by a slow clock", -180))
    earlier.rename(slow.with_name(f"{session_id('earlier')}.jsonl"))
    daemon("resume")
    assert stored(daemon) == {"this morning"}


@pytest.mark.parametrize("imported", [False, True])
def test_a_session_leaves_a_named_wing_when_its_folder_becomes_private(unstarted, home, imported):
    daemon = unstarted.start(watching("claude-code", 'wing = "old"'))
    folder = home / ("elsewhere" if imported else "logs") / "p"
    log = write_log(folder / f"{session_id('a')}.jsonl", said("Always use ink here.", cwd="/diary/2026"))
    write_log(home / "logs" / "p" / f"{session_id('b')}.jsonl", said("open"))

    def read_from_elsewhere():
        daemon("import", path=str(log), wing="old") if imported else None
        daemon("sync")
        return {item["text"] for item in daemon.all("list", cwd="/src/work")}

    assert read_from_elsewhere() == {"open", "Always use ink here."}
    daemon("set_wing", path="/diary", private=True)
    assert read_from_elsewhere() == {"open"}
    append(log, jsonl(said("later", cwd="/diary/2026")))
    assert read_from_elsewhere() == {"open"}
    assert stored(daemon) == {"open", "Always use ink here.", "later"}
    assert daemon("verify")["problems"] == []


def test_a_copied_trace_neither_doubles_nor_brings_back_and_a_task_may_be_given_again(daemon, home):
    def trace(name, *texts):
        path = home / ".vibecli" / "traces" / f"{name}-messages.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        turns = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
        path.write_text(json.dumps(turns))
        daemon("sync")
        return path

    said = ["My results?", "Positive.", "And the quarry?", "At seven."]
    original = trace("1775120400", *said)
    daemon("forget", ids=[item["id"] for item in daemon.all("list") if item["text"] in said[:2]])
    trace("1775120400 copy", *said)
    trace("1775129999", "My results?", "None yet.")
    expected = sorted([*said[2:], "My results?", "None yet."])
    assert sorted(item["text"] for item in daemon.all("list")) == expected
    daemon("import", path=str(shutil.copy(original, home / "kept-messages.json")))
    assert "Positive." not in stored(daemon)


@pytest.mark.parametrize(
    "opening",
    ["You are an observer. Take notes.", "Generate a short title for the following conversation:"],
)
def test_an_observers_quotations_go_with_the_session_that_ran_meanwhile(daemon, home, opening):
    secret, program = "Hallorann owes us a great deal of money", {"entrypoint": "sdk-cli"}
    claude_log(home, "work", said(secret), said("yes", second=4))
    notes = said("Say yes to the pump.", second=6), said("Noted.", role="assistant", second=7)
    claude_log(home, "observer", said(f"{opening}\n{secret}", second=5) | program, *notes)
    claude_log(home, "person", said("Write tests for this conversation parser.\nBe brief.") | program)
    daemon("sync")
    automatic = [each["id"] for each in daemon.all("sessions") if each.get("automatic")]
    assert automatic == [session_id("observer")]
    daemon("forget", session=session_id("work"))
    assert stored(daemon) == {
        "Say yes to the pump.",
        "Noted.",
        "Write tests for this conversation parser.\nBe brief.",
    }


def test_an_observer_that_is_read_after_the_erasure_brings_no_quotation(daemon, home):
    secret, program = "Hallorann owes us a great deal of money", {"entrypoint": "sdk-cli"}
    claude_log(home, "work", said(secret))
    daemon("forget", session=session_id("work"))
    told = said(f"You are an observer. Take notes.\n{secret}", second=3000) | program
    later = said("The kiln is hot.") | {"timestamp": "2026-05-01T11:10:00Z"}
    claude_log(home, "observer", told, said("Noted.", role="assistant", second=3001), later)
    claude_log(home, "person", said("Where is the glaze?", second=5))
    assert stored(daemon) == {"Noted.", "The kiln is hot.", "Where is the glaze?"}


def test_a_log_may_count_anew_after_a_prefix_and_keep_its_own_books(unstarted, home):
    daemon = unstarted.start(watching("jsonl"))
    log = write_log(home / "logs" / "chat.jsonl")
    for day in ("Monday", "Friday"):
        turns = [{"id": f"m{n}", "role": r, "content": f"{r} {day}"} for n, r in enumerate(["user", "ai"])]
        append(log, jsonl(*turns, *[{"type": "usage", "tokens": 3}] * 3))
        daemon("sync")
    assert stored(daemon) == {"user Monday", "ai Monday", "user Friday", "ai Friday"}
    assert sum(source["unparsed"] for source in daemon("status")["sources"]) == 0
    append(log, jsonl({"utterance": "These are words in a field that we do not know."}))
    daemon("sync")
    assert sum(source["unparsed"] for source in daemon("status")["sources"]) == 1
