"""A store of the first release while it is upgraded, and daemons of other versions."""

import asyncio
import contextlib
import json
import subprocess
from pathlib import Path

import apsw
import pytest
from mcp import Client as McpClient

from tallboy import Client, __version__, lifecycle, upgrades
from tallboy.errors import StoreError, TallboyError, Unavailable
from tallboy_agents import doctor, service
from tallboy_agents.mcp_server import link
from tallboy_agents.mcp_server.server import build
from tallboy_daemon.store.engine import opening, scrub, upgrading
from tallboy_daemon.store.engine.database import Store
from tests.release import stores
from tests.support.cli import Terminal, as_json, run
from tests.support.daemon import KEYWORDS_ONLY, PATIENT_HOOK, TALLBOY, eventually
from tests.support.dashboard import dashboard
from tests.support.remnants import decoded, in_files

HELD = """
import os, time
from tallboy_daemon.store.engine import schema
def hold(db, report):
    deadline = time.monotonic() + 120
    while not os.path.exists(os.path.expanduser("~/go")) and time.monotonic() < deadline:
        report(1, 2)
        time.sleep(0.01)
    if open(os.path.expanduser("~/go")).read():
        import apsw
        raise apsw.FullError("database or disk is full")
*earlier, last = schema.migrations()
schema.migrations = lambda: [*earlier, [*last, hold]]
"""
RELEASED = """
import tallboy
tallboy.__version__ = "0.1.0"
from tallboy import lock_note
lock_note.own = lambda percent=None: f"{__import__('os').getpid():<10}\\n".encode()
"""
REMAINS = b"zqremainsofanerasure"


@pytest.fixture
def old_store(unstarted):
    """Its last erasure was committed, but not yet scrubbed."""
    path = stores.unpack(1, unstarted.data)
    (unstarted.data / "config.toml").write_text(KEYWORDS_ONLY)
    with contextlib.closing(apsw.Connection(str(path))) as db:
        db.pragma("secure_delete", "off")
        db.execute("INSERT INTO meta VALUES ('x', ?); DELETE FROM meta WHERE key = 'x'", (REMAINS * 999,))
        scrub.mark_pending(db)
    yield path
    lifecycle.stop()


@pytest.fixture
def held(old_store, unstarted):
    """A daemon in mid-upgrade, until ~/go exists."""
    unstarted.patched(HELD).start(None)
    eventually(lambda: (lifecycle.upgrade() or 0) > 20)
    return unstarted


def format_of(path):
    with contextlib.closing(apsw.Connection(str(path))) as db:
        assert db.pragma("quick_check") == "ok"
        return db.pragma("user_version")


async def test_everyone_who_waits_is_told_and_then_answered(held, home, monkeypatch):
    told = "upgrading its store: "
    monkeypatch.setattr(lifecycle, "START_SECONDS", 0.1)
    monkeypatch.setattr(link, "START_SECONDS", 1)
    early = asyncio.create_task(asyncio.to_thread(held.found, "celadon"))
    starter = asyncio.create_task(asyncio.to_thread(lifecycle.start))
    assert told in run("daemon", "status").stdout
    assert any(told in check.detail for check in doctor.checks())
    with pytest.raises(Unavailable, match=told):
        Client(timeout=0.05).status()
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/src/kiln"})
    assert told in subprocess.check_output([*PATIENT_HOOK, "claude-code"], input=event, text=True)
    async with McpClient(build(link.Link.from_environment(None))) as agent, dashboard() as seat:
        refused = await agent.call_tool("tallboy_search", {"query": "celadon"})
        assert refused.is_error and told in refused.content[0].text
        await seat.sees("upgrading the store")
        with Terminal("status") as terminal:
            eventually(lambda: told in terminal.text)
            monkeypatch.setattr(lifecycle, "START_SECONDS", 120)
            await asyncio.sleep(0.3)
            (home / "go").touch()
            assert terminal.finish() == 0
        await seat.sees("● recording")
    assert await starter == held.process.pid
    assert "celadon" in (await early)[0]
    assert told in (held.data / "tallboy.log").read_text()


@pytest.mark.parametrize("end", ["kill", "stop", "fault"])
def test_an_upgrade_that_is_cut_off_leaves_the_old_store_and_no_copy_of_it(held, old_store, home, end):
    process = held.process
    if end == "fault":
        (home / "next").write_text("fail")
        (home / "next").rename(home / "go")
        with pytest.raises(StoreError, match=r"disk is full\. Nothing is lost"):
            held("status")
        process.wait(60)
    held.stop(kill=end == "kill")
    assert process.returncode == {"kill": -9, "stop": 0, "fault": 1}[end]
    assert format_of(old_store) == 1 and lifecycle.upgrade() is None
    files = filter(Path.is_file, held.data.rglob("*"))
    assert [file for file in files if REMAINS in decoded(file.read_bytes())] == [old_store]


@pytest.mark.parametrize(
    "garbling",
    ["memories SET tags = '[x'", "memories SET summary = CAST(x'ff' AS TEXT)", "items SET room = 'epixodic'"],
)
def test_a_garbled_value_stops_the_upgrade_with_advice(old_store, garbling):
    with contextlib.closing(apsw.Connection(str(old_store))) as db:
        db.execute(f"UPDATE {garbling}")
    with pytest.raises(StoreError, match=r"it is damaged .* Put a backup"):
        Store(str(old_store))
    assert format_of(old_store) == 1


def test_a_peer_that_is_added_during_an_upgrade_is_known_after_it(held, home):
    peer = "[[peers]]\nname = 'desk'\ncommand = ['false']\nautomatic = false\n"
    (held.data / "config.toml").write_text(f"{KEYWORDS_ONLY}\n{peer}")
    (home / "go").touch()
    assert [each["name"] for each in held.all("peers")] == ["desk"]


def test_an_upgrade_keeps_an_owed_scrub_and_no_erased_remains(old_store, unstarted):
    (unstarted.data / upgrading.FOLDER).mkdir()
    (unstarted.data / upgrading.FOLDER / "new.db").write_bytes(REMAINS)
    with contextlib.closing(opening.for_writing(str(old_store))) as db:
        assert scrub.is_pending(db)
    assert not in_files(unstarted, [REMAINS])


def test_a_store_that_is_a_link_is_upgraded_where_it_lies(old_store, home):
    old_store.symlink_to(old_store.rename(home / "elsewhere.db"))
    Store(str(old_store)).close()
    assert old_store.is_symlink() and format_of(home / "elsewhere.db") > 1


def test_an_older_daemon_is_replaced_once_by_commands_at_once(unstarted):
    old = unstarted.patched(RELEASED).start()
    old.say("s", "acknowledged")
    try:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        commands = [subprocess.Popen([TALLBOY, "status", "--json"], **pipes) for _ in range(3)]
        outputs, notes = zip(*(command.communicate(timeout=120) for command in commands), strict=True)
        assert old.process.wait(60) == 0
        answers = {(status["version"], status["pid"]) for status in map(json.loads, outputs)}
        assert answers == {(__version__, lifecycle.running_pid())}
        assert "".join(notes) == f"Replacing the daemon of version 0.1.0 with {__version__}\n"
        assert "acknowledged" in run("search", "acknowledged").stdout
    finally:
        lifecycle.stop()


def test_an_older_daemon_stays_if_no_other_could_start(unstarted, monkeypatch):
    old = unstarted.patched(RELEASED).start()
    monkeypatch.setattr(upgrades, "ROOM_BYTES", 1 << 60)
    for command in (["status"], ["daemon", "restart"]):
        assert "not enough disk space" in run(*command, code=1).stderr
    (old.data / "config.toml").write_text("recrod = true")
    assert "recrod" in run("status", code=1).stderr
    assert old("status")["pid"] == lifecycle.running_pid()


async def test_a_service_that_runs_an_older_tallboy_is_not_restarted_for_ever(unstarted, home, monkeypatch):
    old = unstarted.patched(RELEASED).start()
    monkeypatch.setattr(service, "is_for_this_store", lambda _: True)
    monkeypatch.setattr(service, "restart", lambda _: old.restart())
    first = old.process
    try:
        await link.Link.from_environment(None).start_daemon(patient=True)
        assert old.process is not first and old.process.wait(60) == 0
        assert Client().status().version == __version__
    finally:
        lifecycle.stop()


def test_a_newer_daemon_is_left_running(unstarted):
    newer = unstarted.patched('import tallboy; tallboy.__version__ = "10.0.0"').start()
    assert as_json("status")["pid"] == newer.process.pid
    assert "already running" in run("daemon", "start").stdout
    with pytest.raises(TallboyError, match="upgrade or restart this client"):
        newer("unheard_of")
