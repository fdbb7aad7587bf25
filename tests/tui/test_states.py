"""The first run, an empty store, a missing daemon, and text that tries to be more than text."""

import re
import signal
import sys

import pytest

from tallboy import lifecycle
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.dashboard import dashboard
from tests.support.logs import append, jsonl, write_log

HOSTILE = (
    "[/etc/hosts] list[str] [@click=app.quit]x[/] \x1b[2J\x1b]0;title\x07\x9b31m &#x202e; 記憶 🐝 <b>kept</b>"
)
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


async def test_the_welcome_excludes_a_project_and_is_shown_once(stocked):
    async with dashboard(first_run=True) as seat:
        await seat.sees("Welcome to Tallboy", "[✓] kiln", "[✓] tides", "daemon install")
        await seat.press("space")
        await seat.sees("Exclude this wing?", "4 messages")
        await seat.press(*"kiln", "enter")
        await seat.sees("Receipt")
        await seat.press("enter")
        await seat.sees("[ ] kiln")
        assert stocked.all("list", wing="kiln") == []
        assert {wing["name"] for wing in stocked.all("wings") if wing["excluded"]} == {"kiln"}
        await seat.press("space")
        await seat.until(lambda: not any(wing["excluded"] for wing in stocked.all("wings")))
        await seat.press("enter")
        await seat.sees("Activity")
    async with dashboard(first_run=True) as seat:
        await seat.sees("Activity")


async def test_the_welcome_excludes_an_agent_until_it_is_included_again(unstarted, home):
    def said(text):
        message = {"role": "user", "content": text}
        return {"type": "user", "uuid": text, "sessionId": "s", "cwd": "/src/kiln", "message": message}

    def stored():
        daemon("sync")
        return {item["text"] for item in daemon.all("list")}

    log = write_log(home / ".claude" / "projects" / "kiln" / "s.jsonl", said("before"))
    daemon = unstarted.start()
    daemon.say("other", "kept", agent="codex")
    assert stored() == {"before", "kept"}
    async with dashboard(first_run=True) as seat:
        await seat.sees("[✓] claude-code")
        await seat.press("tab", "space")
        await seat.sees("Exclude this agent?", "cannot be undone")
        await seat.press(*"claude-code", "enter")
        await seat.sees("Receipt")
        append(log, jsonl(said("during")))
        assert stored() == {"kept"}
        await seat.press("enter")
        await seat.sees("[ ] claude-code")
        await seat.press("space")
        await seat.sees("[✓] claude-code")
    write_log(log, said("after"), said("before"), said("during"))
    assert stored() == {"kept", "after"}


async def test_setup_shows_its_plan_before_it_changes_anything(daemon, home):
    (home / ".gemini").mkdir()
    settings = home / ".gemini" / "settings.json"
    async with dashboard(first_run=True) as seat:
        await seat.press("S")
        await seat.sees("settings.json", "Run tallboy setup")
        assert not settings.exists()
        await seat.press("tab", "enter")
        await seat.sees("✓ Done")
        assert "tallboy" in settings.read_text()


async def test_a_service_that_cannot_be_installed_says_why(daemon):
    async with dashboard() as seat:
        await seat.press("I")
        await seat.sees("Run tallboy daemon install")
        await seat.press("tab", "enter")
        await seat.sees("It failed", "systemctl" if sys.platform == "linux" else "launchctl")


async def test_each_kind_of_nothing_has_its_own_message_and_the_daemon_comes_back(daemon):
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("Nothing recorded yet")
        daemon.stop()
        await seat.sees("daemon unreachable", "The daemon is not answering")
        await seat.press(*"345678", "1")
        daemon.start().say("back", "Recorded after the restart")
        await seat.sees("● recording", "Recorded after")
        await seat.press("/", *"xylophone")
        await seat.sees("No matches")


HELD_SCAN = """
import os, time
from tallboy_daemon.recording.scanner import Scanner

def held(*arguments, scan=Scanner.scan):
    while os.path.exists(os.path.expanduser("~/hold")):
        time.sleep(0.02)
    return scan(*arguments)

Scanner.scan = held
"""


@pytest.mark.parametrize(("keys", "afterwards"), [("1", "Nothing recorded"), ("4A", "No matches")])
async def test_still_indexing_gives_way_even_if_the_scan_finds_nothing(unstarted, home, keys, afterwards):
    (home / ".claude" / "projects").mkdir(parents=True)
    (home / "hold").touch()
    unstarted.patched(HELD_SCAN).start()
    try:
        async with dashboard() as seat:
            for each in ("2", "3", keys):
                await seat.press(*each)
                await seat.sees("◐ indexing", "Still indexing")
            (home / "hold").unlink()
            await seat.sees("● recording", afterwards)
    finally:
        (home / "hold").unlink(missing_ok=True)


async def test_a_store_of_memories_alone_is_not_called_empty(daemon):
    daemon("remember", text="Cone six is hot enough")
    async with dashboard() as seat:
        await seat.press("/", *"xylophone")
        await seat.sees("No matches")


async def test_rows_that_a_slow_search_will_replace_say_so(stocked):
    async with dashboard() as seat:
        await seat.press("2")
        await seat.sees("Newest first", "1 of 6")
        stocked.process.send_signal(signal.SIGSTOP)
        try:
            await seat.press("/", *"glaze")
            await seat.sees("Newest first", "loading…")
        finally:
            stocked.process.send_signal(signal.SIGCONT)
        await seat.sees("Best first", "1 of 1")
        assert "loading…" not in seat.text


async def test_a_late_answer_to_an_earlier_query_names_no_list(stocked):
    async with dashboard() as seat:
        await seat.press("/", *"glaze")
        await seat.sees("Best first")
        late = seat.view.rows._listing.fetch
        await seat.press("enter", "escape")
        await seat.sees("Newest first")
        await late(None, 10)
        await seat.press("j")
        await seat.sees("2 of 6", "Newest first")


async def test_a_named_folder_that_does_not_exist_is_shown(unstarted):
    unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/misspelt"\n')
    async with dashboard() as seat:
        await seat.sees("folder not found")


async def test_a_missing_daemon_is_started_on_request(daemon):
    daemon.stop()
    try:
        async with dashboard() as seat:
            await seat.sees("daemon unreachable")
            await seat.press("R")
            await seat.sees("● recording")
            await seat.press("P")
            await seat.sees("‖ paused")
            assert daemon.client.status().paused
    finally:
        lifecycle.stop()


@pytest.mark.parametrize("no_colour", [False, True])
async def test_stored_text_is_never_markup_or_a_control_sequence(daemon, monkeypatch, no_colour):
    if no_colour:
        monkeypatch.setenv("NO_COLOR", "1")
    wing = "[/w][b]"
    daemon.say("[/s]", HOSTILE, wing=wing, agent="[/a]")
    memory = daemon("remember", text=HOSTILE, summary=HOSTILE, tags=["[/t]"], wing=wing, pinned=True)
    daemon("tunnel", a=memory["id"], b=daemon.all("list", kind="drawer")[0]["id"])
    daemon("search", query=HOSTILE, client="[/c]")
    async with dashboard((160, 48) if no_colour else (80, 24)) as seat:
        for keys in ("1", "2", "x", "\x1b3", "\r", "v", "4", "e", "\x1b5", "6", "7"):
            await seat.press(*({"\x1b": "escape", "\r": "enter"}.get(key, key) for key in keys))
            await seat.sees("[/etc/hosts]")
            assert not CONTROL.search(seat.text)
        await seat.press("3", "enter", "v")
        await seat.sees("list[str]", "␛[2J", "記憶 🐝", "<b>kept</b>", "1 message")


async def test_a_megabyte_line_opens_at_its_hit(daemon):
    daemon.say("big", "lorem ipsum " * 90_000 + "ENOSPC at last", role="tool_result")
    async with dashboard() as seat:
        await seat.press("/", *"ENOSPC", "enter")
        await seat.sees("Best first", "ENOSPC at last")
        await seat.press("enter")
        await seat.sees("1 message", "ENOSPC")
        await seat.press("enter")
        await seat.sees("▸ tool result")


async def test_a_source_that_stops_making_sense_turns_red_by_itself(unstarted, home):
    project = home / ".claude" / "projects" / "kiln"
    project.mkdir(parents=True)
    unstarted.start()("sync")
    async with dashboard((120, 40)) as seat:
        await seat.sees("● claude-code")
        write_log(
            project / "new.jsonl", *({"type": "from-the-future", "uuid": "f1", "n": n} for n in range(50))
        )
        await seat.sees("▲ claude-code", "1 problem")
        await seat.press("tab", "tab", "j", "enter")
        await seat.sees("new.jsonl")
