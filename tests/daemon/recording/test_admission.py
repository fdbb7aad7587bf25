"""Pauses, flushes and exclusions go by when a log was read, whatever its clock says."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tallboy.errors import InvalidParams
from tests.support.claude import claude_log, said
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl, write_log

SWITCHES = {
    "everyone": (("pause", {}), ("resume", {})),
    "agent": (("pause", {"agent": "claude-code"}), ("resume", {"agent": "claude-code"})),
    "folder": (
        ("set_wing", {"path": "/src", "excluded": True}),
        ("set_wing", {"path": "/src", "excluded": False}),
    ),
}


def at(text, minutes=0):
    return said(text) | {"timestamp": (datetime.now(UTC) + timedelta(minutes=minutes)).isoformat()}


def titled(title):
    return {"type": "ai-title", "aiTitle": title}


def stored(daemon):
    daemon("sync")
    return {item["text"] for item in daemon.all("list")}


def rewrite(log, *records):
    staged = log.with_suffix(".part")
    staged.write_bytes(log.read_bytes() + jsonl(*records))
    staged.replace(log)


@pytest.mark.parametrize("switch", SWITCHES)
def test_what_is_written_meanwhile_stays_out_whatever_its_time(daemon, home, switch):
    (stop, stopping), (start, starting) = SWITCHES[switch]
    slow = claude_log(home, "slow", at("slow before", -90), titled("Glazes"))
    fast = claude_log(home, "fast", at("fast before", 90))
    daemon("sync")
    daemon(stop, **stopping)
    daemon("context", query="zq a prompt", client="hook:claude-code", cwd="/src/kiln")
    daemon.stop()
    append(slow, jsonl(at("zq slow", -90), titled("zq title")))
    rewrite(fast, at("zq fast", 90))
    begun = claude_log(home, "begun", at("zq begun", -90))
    daemon.start(daemon.config)
    late, dated_meanwhile = at("zq late"), at("slow after")
    daemon("sync")
    daemon("context", query="zq another prompt", client="hook:claude-code", cwd="/src/kiln")
    daemon(start, **starting)
    append(slow, jsonl(dated_meanwhile))
    daemon("sync")
    claude_log(home, "late", late, at("late after"), titled("zq late title"))
    for log in (slow, fast, begun):
        rewrite(log)
    assert stored(daemon) == {"slow before", "fast before", "slow after", "late after"}
    assert "zq" not in json.dumps([daemon.all("sessions"), daemon.all("audit")])
    assert "Glazes" in {session["title"] for session in daemon.all("sessions")}


def test_a_copy_that_brings_talk_of_the_pause_afterwards_adds_only_the_rest(daemon, home):
    log = claude_log(home, "s", at("before"))
    daemon("pause")
    daemon("sync")
    meanwhile = at("meanwhile")
    daemon("resume")
    rewrite(log, meanwhile, at("after"))
    assert stored(daemon) == {"before", "after"}


def test_what_the_settings_excluded_for_a_while_stays_out(unstarted, home):
    log = claude_log(home, "s", at("earlier", -5))
    daemon = unstarted.start(KEYWORDS_ONLY + '[recording]\nexclude = ["/src"]\n')
    daemon("sync")
    append(log, jsonl(at("meanwhile", -5)))
    assert stored(daemon) == set()
    daemon.restart(KEYWORDS_ONLY)("import", path=str(log), format="claude-code")
    rewrite(log, at("after"))
    assert stored(daemon) == {"earlier", "after"}


@pytest.mark.parametrize("change", ["appended", "rewritten", "appended while stopped"])
def test_a_log_that_dates_only_its_first_line_goes_on_after_a_flush(unstarted, home, change):
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/chats"\nformat = "jsonl"\n')
    log = write_log(
        home / "chats" / "a.jsonl", {"role": "user", "content": "old", "time": "2024-03-01T09:00:00Z"}
    )
    daemon("flush", all=True)
    if change == "appended while stopped":
        daemon.stop()
    new = {"role": "user", "content": "new"}
    rewrite(log, new) if change == "rewritten" else append(log, jsonl(new))
    if change == "appended while stopped":
        daemon.start(daemon.config)
    assert stored(daemon) == {"new"}


def test_a_misspelt_agent_is_refused_but_a_programs_own_is_not(daemon):
    for name in ("claud-code", "Codex", "gemini"):
        with pytest.raises(InvalidParams, match="did you mean"):
            daemon("pause", agent=name)
    daemon("pause", agent="potter")
    assert daemon("status")["paused_agents"] == ["potter"]
