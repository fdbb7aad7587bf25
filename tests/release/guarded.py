"""A released store with a paused agent, marks, rotated logs and erasures. Run with the release, this saves it."""

import lzma
import shutil
import sys
from pathlib import Path

from tests.benchmarks.harness import scratch
from tests.support.claude import claude_log, said, session_id
from tests.support.logs import append, jsonl, write_log

ROOT = Path("/tmp/tallboy-release")
SETTINGS = '[embedding]\nprovider = "none"\n[[recording.sources]]\npath = "~/chats"\nformat = "jsonl"\n'
ROTATED = [
    {"role": "user", "content": "How hot was the last firing?"},
    {"role": "assistant", "content": "It reached cone nine."},
]
CURRENT = [{"role": "user", "content": "Who has the van?"}, {"role": "assistant", "content": "Odile has it."}]


def saved(erased_text):
    return Path(__file__).with_name(f"guarded-1{'-text' * erased_text}.db.xz")


def report(text):
    """The release passed over these."""
    return said(f"<task-notification>\n<result>{text}</result>\n</task-notification>", second=9)


def lay_claude_logs(home):
    claude_log(home, "kept", said("Find the leak."), report("The leak is at heron-7741."))
    claude_log(home, "locker", said("My locker is heron-7741."))
    claude_log(home, "gone", said("An unkind word."), report("An unkind report."))
    claude_log(home, "diary", said("The biopsy is on Thursday.", cwd="/diary/2026"))
    claude_log(home, "client", said("The merger closes in June.", cwd="/client"))


if __name__ == "__main__":
    erased_text = "text" in sys.argv
    with scratch(ROOT) as (daemon, home):
        daemon.start(SETTINGS)
        daemon("set_wing", path="/diary", private=True)
        daemon("set_wing", path="/client", excluded=True)
        lay_claude_logs(home)
        log = write_log(home / "chats" / "a.jsonl", *ROTATED)
        daemon("sync")
        log.rename(log.with_name("a.1.jsonl"))
        daemon("sync")
        append(log, jsonl(*CURRENT))
        daemon("sync")
        daemon("forget", session=session_id("gone"))
        if erased_text:
            daemon("forget", text="heron-7741")
        daemon("pause", agent="pi")
        daemon.stop()
        saved(erased_text).write_bytes(lzma.compress((daemon.data / "tallboy.db").read_bytes()))
    shutil.rmtree(ROOT)
