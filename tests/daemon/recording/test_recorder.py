"""The real daemon following real files."""

import os
import random
import shutil
from datetime import UTC, datetime

import zstandard

from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.logs import append, jsonl, write_log

EVENTS_ONLY = KEYWORDS_ONLY + "[recording]\nscan_seconds = 100000\n"


def texts(daemon, name):
    return [message["text"] for message in daemon.all("transcript", session=session_id(name))]


def contents(daemon):
    """All that a user could tell two stores apart by."""
    sessions = daemon.all("sessions")
    transcripts = [daemon.all("transcript", session=session["id"], limit=1000) for session in sessions]
    counts = {name: value for name, value in daemon("stats").items() if name != "bytes"}
    return sessions, transcripts, daemon.all("list", limit=1000), counts, daemon("status")["sources"]


def start_afresh(daemon):
    daemon.stop()
    shutil.rmtree(daemon.data)
    return daemon.start(daemon.config)


def test_a_folder_that_appears_later_is_followed_without_sync(unstarted, home):
    daemon = unstarted.start(EVENTS_ONLY)
    daemon("sync")
    log = claude_log(home, "a", said("first words"))
    eventually(lambda: daemon.found("first"))
    append(log, jsonl(said("appended words")))
    (hit,) = eventually(lambda: daemon("search", query="appended")["hits"])
    traced = {"session": session_id("a"), "source": str(log), "time": "2026-05-01T10:00:00Z"}
    assert hit.items() >= (traced | {"agent": "claude-code", "wing": "kiln", "role": "user"}).items()

    shutil.rmtree(home / ".claude")
    claude_log(home, "b", said("recreated folder"))
    eventually(lambda: daemon.found("recreated"))
    write_log(log.parent / "new" / "subagents" / "agent-1.jsonl", said("nested deeply"))
    eventually(lambda: daemon.found("nested"))


def test_a_half_written_line_waits_and_a_malformed_one_is_counted(daemon, home):
    log, line = claude_log(home, "a", said("before")), jsonl(said("torn in two"))
    append(log, b"{malformed\n" + jsonl(said("after")) + line[:40])
    daemon("sync")
    assert texts(daemon, "a") == ["before", "after"]
    append(log, line[40:])
    daemon("sync")
    assert texts(daemon, "a") == ["before", "after", "torn in two"]
    (source,) = daemon("status")["sources"]
    assert source.items() >= {"state": "watching", "files": 1, "messages": 3, "unparsed": 1}.items()


def test_a_last_line_counts_once_it_is_a_whole_record(daemon, home):
    log = claude_log(home, "a", said("ended"))
    append(log, jsonl(said("unended"))[:-2])
    daemon("sync")
    assert texts(daemon, "a") == ["ended"]
    append(log, b"}")
    daemon("sync")
    assert texts(daemon, "a") == ["ended", "unended"]


def test_a_killed_backfill_ends_like_an_undisturbed_one(unstarted, home):
    chance = random.Random(1)
    for number in range(6):
        words = (" ".join(f"w{chance.randrange(5000)}" for _ in range(40)) for _ in range(120))
        padded = [said(text, second=n) | {"toolUseResult": "x" * 20_000} for n, text in enumerate(words)]
        os.utime(claude_log(home, number, *padded), (number, number))
    daemon = unstarted.start()
    daemon("sync")
    undisturbed = contents(daemon)

    start_afresh(daemon)
    for reached in (1, 250):
        eventually(lambda reached=reached: daemon("stats")["drawers"] >= reached)
        daemon.restart(kill=True)
    daemon("sync")
    assert contents(daemon) == undisturbed


def test_the_newest_log_is_read_first(unstarted, home):
    for age in (2, 3, 1):
        os.utime(claude_log(home, age, said(f"age {age}")), (1000 - age, 1000 - age))
    daemon = unstarted.start()
    daemon("sync")
    # Their messages bear one time, so the list is in reverse order of arrival.
    assert [item["text"] for item in daemon.all("list")] == ["age 3", "age 2", "age 1"]


def test_a_log_fed_in_pieces_with_restarts_equals_the_whole(unstarted, home):
    roles = ["user", "assistant"] * 10
    log = claude_log(
        home, "a", *(said(f"turn {n} é " * (n * 9 + 1), role=r, second=-n) for n, r in enumerate(roles))
    )
    daemon, data, chance = unstarted.start(), log.read_bytes(), random.Random(2)
    daemon("sync")
    whole = contents(daemon)

    log.write_bytes(b"")
    start_afresh(daemon)
    cuts = sorted(chance.sample(range(len(data)), 30))
    for number, (start, end) in enumerate(zip([0, *cuts], [*cuts, len(data)], strict=True)):
        append(log, data[start:end])
        daemon.restart(kill=True) if number % 12 == 5 else daemon("sync")
    daemon("sync")
    assert contents(daemon) == whole


def test_nothing_changes_when_the_logs_are_deleted(daemon, home):
    claude_log(home, "a", said("the only copy"), said("is ours", role="assistant"))
    daemon("sync")
    before = contents(daemon)[:4], daemon("search", query="copy")
    shutil.rmtree(home / ".claude")
    daemon.restart()("sync")
    assert (contents(daemon)[:4], daemon("search", query="copy")) == before


def test_a_fork_shares_its_history(daemon, home):
    history = [said("yes", "1"), said("yes", "2", second=1)]
    claude_log(home, "original", *history)
    daemon("sync")
    claude_log(home, "fork", *history, said("diverged", second=2))
    daemon("sync")
    assert (texts(daemon, "original"), texts(daemon, "fork")) == (["yes", "yes"], ["yes", "yes", "diverged"])
    assert daemon("stats")["drawers"] == len(daemon.all("list", session=session_id("fork"))) == 3


def test_moving_compressing_truncating_and_replacing_neither_double_nor_drop(daemon, home):
    log = claude_log(home, "a", said("one"), said("two"))
    moved, packed = log.parent.parent / "other" / log.name, log.with_suffix(".jsonl.zst")
    daemon("sync")
    moved.parent.mkdir()
    log.rename(moved)
    daemon("sync")
    assert {item["source"] for item in daemon.all("list")} == {str(moved)}
    packed.write_bytes(zstandard.compress(moved.read_bytes() + jsonl(said("three"))))
    moved.unlink()
    daemon("sync")
    packed.unlink()
    for records in ([said("one"), said("two"), said("three"), said("four")], [said("one")], [said("five")]):
        write_log(log, *records)
        daemon("sync")
    assert texts(daemon, "a") == ["one", "two", "three", "four", "five"]


def test_formats_that_name_no_session_are_followed_across_a_rename(unstarted, home):
    project = home / "notes" / "kiln"
    write_log(project / "bot.jsonl", {"role": "user", "content": "from my own agent"})
    (project / "chat.txt").write_text("User: plain question\nAssistant: no final newline")
    (project / ".aider.chat.history.md").write_text(
        "# aider chat started at 2026-05-01 10:00:00\n\n#### to aider  \n"
    )
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/notes"\n')
    daemon("sync")
    assert daemon.found("newline") == ["no final newline"]
    before = {item["id"] for item in daemon.all("list")}
    assert len(before) == 4

    project = project.rename(project.with_name("oven"))
    daemon("sync")
    for file in project.iterdir():
        os.utime(file, (1, 1))
    append(project / "chat.txt", b" yet\n")
    daemon("sync")
    assert (daemon("stats")["drawers"], daemon("stats")["sessions"]) == (4, 3)
    assert daemon.found("newline") == ["no final newline yet"]


def test_aider_is_found_in_a_known_wing_and_vibecli_text_by_default(daemon, home):
    (home / "kiln").mkdir()
    (home / "kiln" / ".aider.chat.history.md").write_text("#### ask aider about glaze  \n")
    claude_log(home, "a", said("hello", cwd=str(home / "kiln")))
    (home / ".vibecli" / "sessions").mkdir(parents=True)
    (home / ".vibecli" / "sessions" / "today.txt").write_text("User: ask vibecli about glaze\n")
    daemon("sync")
    assert {hit["agent"] for hit in daemon("search", query="glaze")["hits"]} == {"aider", "vibecli"}


def test_settings_can_exclude_a_project_or_stop_all_watching(unstarted, home):
    claude_log(home, "a", said("public"))
    claude_log(home, "b", said("private", cwd=str(home / "diary" / "2026")))
    daemon = unstarted.start(KEYWORDS_ONLY + "[recording]\nauto_record = false")
    daemon("sync")
    assert (daemon.all("list"), daemon("status")["sources"]) == ([], [])
    daemon.restart(KEYWORDS_ONLY + '[recording]\nexclude = ["~/diary"]')("sync")
    assert [item["text"] for item in daemon.all("list")] == ["public"]


def test_pausing_an_agent_leaves_out_only_what_it_says_meanwhile(daemon, home):
    daemon("pause", agent="claude-code")
    meanwhile = said("off the record") | {"timestamp": datetime.now(UTC).isoformat()}
    claude_log(home, "late", said("said long ago, and found only now"), meanwhile)
    daemon.say("s", "handed over meanwhile", agent="claude-code")
    daemon.say("s", "of another agent", agent="codex")
    assert daemon("status")["paused_agents"] == ["claude-code"]
    daemon("resume", agent="claude-code")
    assert {item["text"] for item in daemon.all("list")} == {
        "said long ago, and found only now",
        "of another agent",
    }
