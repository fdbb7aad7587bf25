"""Steps, from the log to the method."""

import contextlib
import json
import shutil
import subprocess
import sys

import pytest

from tallboy_daemon.sources.registry import SOURCES
from tallboy_daemon.store.engine import opening
from tests.release import stores as released
from tests.support.claude import session_id
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.logs import write_log
from tests.support.machines import machines  # noqa: F401
from tests.support.remnants import planted, words_left
from tests.support.stores import stores  # noqa: F401
from tests.support.transfer import TOKEN, lines_of
from tests.support.work_logs import ClaudeWork, CodexWork

SCRIPT = "cat > kiln.yml <<EOF\nname: kiln\nEOF\necho 'a\ndescription: still the command'"
REFUSAL = "The user doesn't want to proceed with this tool use."


def claude():
    work = ClaudeWork("work").say("Mend the kiln.").run("pytest -q", "ValueError: too hot", 1)
    work.edit("/src/kiln/cone.py", error="String to replace not found").edit("/src/kiln/heat.py")
    first, second = work.call("Read", file_path="/src/kiln/heat.py"), work.call("Bash", command="make fire")
    work.result(second, "Exit code 2\nno fuel", error=True).result(first, "Exit code 7 is in this file")
    work.result(work.call("Bash", command="rm -r build"), REFUSAL, error=True)
    work.result(
        work.call("Bash", command="sleep 99"), "Exit code 137\n[Request interrupted by user]", error=True
    )
    work.run(SCRIPT).run("grep ash log", returnCodeInterpretation="No matches found")
    work.run("cat old.log", "[main 0a0a0a0] An old commit\nExit code 1")
    work.branch = "cooler"
    work.run("git commit -am Cool", "[cooler 1234abc] Cool", gitOperation={"commit": {"sha": "1234abc"}})
    late = work.call("Bash", command="npm ci", run_in_background=True)
    work.result(late, "Command running in background with ID: b1. Output is being written to: /tmp/b1")
    summary = '<summary>Background command "npm ci" failed with exit code 4</summary>'
    work.say(f"<task-notification><tool-use-id>{late}</tool-use-id>{summary}</task-notification>")
    work.say("<bash-input>make clean</bash-input>").say(
        "<bash-stdout>swept</bash-stdout><bash-stderr></bash-stderr>"
    )
    work.call("Bash", command="make wait")
    return work


CLAUDE = [
    ("command", "pytest -q", 1, True, [], []),
    ("edit", None, None, True, ["/src/kiln/cone.py"], []),
    ("edit", None, None, False, ["/src/kiln/heat.py"], []),
    ("read", None, None, False, ["/src/kiln/heat.py"], []),
    ("command", "make fire", 2, True, [], []),
    ("command", "rm -r build", None, False, [], []),
    ("command", "sleep 99", None, False, [], []),
    ("command", SCRIPT, 0, False, [], []),
    ("command", "grep ash log", None, False, [], []),
    ("command", "cat old.log", 0, False, [], []),
    ("command", "git commit -am Cool", 0, False, [], ["1234abc"]),
    ("command", "npm ci", 4, True, [], []),
    ("command", "make clean", None, None, [], []),
    ("command", "make wait", None, None, [], []),
]


def codex():
    work = CodexWork(branch="weft").run("go test ./...", job=7).run("ls", "Process exited with code 9")
    work.result(work.call("write_stdin", session_id=7, chars=""), job=7)
    work.result(work.call("write_stdin", session_id=7, chars=""), "--- FAIL: TestWarp", 1)
    late = work.call("exec_command", cmd="make cloth")
    work.result(late, job=8).add(
        "event_msg", type="exec_command_end", call_id=late, exit_code=3, status="failed"
    )
    old = work.call("shell", command=["bash", "-lc", "git commit -m 'Weave'"], timeout_ms=5)
    work.output(old, json.dumps({"output": "[weft abcdef1] Weave", "metadata": {"exit_code": 0}}))
    work.output(work.call("exec_command", cmd="rm -r /"), "exec command rejected by user")
    script = 'text(await tools.exec_command({cmd:"echo \\"a\\" && false"}))'
    work.add("response_item", type="custom_tool_call", name="exec", input=script, call_id="js")
    work.add("event_msg", type="item_completed", item={"type": "CommandExecution", "id": "e", "exit_code": 1})
    return work.add(
        "response_item", type="custom_tool_call_output", call_id="js", output="Script completed\na"
    )


CODEX = [
    ("command", "go test ./...", 1, True, [], []),
    ("command", "ls", 0, False, [], []),
    ("other", None, None, False, [], []),
    ("other", None, None, False, [], []),
    ("command", "make cloth", 3, True, [], []),
    ("command", "git commit -m 'Weave'", 0, False, [], ["abcdef1"]),
    ("command", "rm -r /", None, False, [], []),
    ("command", 'echo "a" && false', 1, True, [], []),
]


def told(daemon, **filters):
    fields = ("kind", "command", "exit_code", "failed", "paths", "commits")
    return [tuple(map(step.get, fields)) for step in reversed(daemon.all("steps", **filters))]


def commands(daemon, **filters):
    return [step[1] for step in told(daemon, **filters)]


@pytest.fixture
def worked(daemon, home):
    claude().write(home)
    codex().write(home)
    daemon("sync")
    return daemon


def test_steps_say_what_their_logs_do(worked):
    assert (told(worked, agent="claude-code"), told(worked, agent="codex")) == (CLAUDE, CODEX)
    assert [change["path"] for change in worked.all("file_changes")] == ["/src/kiln/heat.py"]
    (step,) = worked.all("steps", command="go test")
    assert (step["tool"], step["wing"], step["session"]) == ("exec_command", "loom", CodexWork.session)
    assert "go test" in worked("get", id=step["call"])["text"]
    assert "TestWarp" in worked("get", id=step["result"])["text"]


@pytest.mark.parametrize(("build", "expected"), [(claude, CLAUDE), (codex, CODEX)])
def test_a_log_that_grows_line_by_line_gives_the_same(daemon, home, build, expected):
    work = build()
    records, work.records = work.records, []
    path = work.write(home)
    for record in records:
        with path.open("a") as file:
            file.write(json.dumps(record) + "\n")
        daemon("sync")
    assert told(daemon) == expected
    assert daemon.all("sessions")[0]["branch"] == ("cooler" if build is claude else "weft")


def test_filters_and_pages(worked):
    assert commands(worked, failed=True, step_kind="command", wing="kiln") == [
        "pytest -q",
        "make fire",
        "npm ci",
    ]
    assert commands(worked, command="make ", limit=1) == [
        "make fire",
        "make clean",
        "make wait",
        "make cloth",
    ]
    assert commands(worked, command="Run it") == commands(worked, command="%") == []
    assert commands(worked, command='echo "a"') == ['echo "a" && false']
    assert [len(told(worked, path=path)) for path in ("heat.py", "kiln/heat.py", "eat.py", "x/heat.py")] == [
        2,
        2,
        0,
        0,
    ]
    assert told(worked, branch="main") == told(worked, session=session_id("work"), limit=5) == CLAUDE
    assert told(worked, branch="weft") == told(worked, since="2026-05-02") == CODEX
    assert told(worked, machine="another") == worked.all("sessions", branch="mai") == []
    machine = worked.all("sessions")[0]["machine"]
    assert [each["branch"] for each in worked.all("sessions", machine=machine)] == ["weft", "cooler"]
    assert worked.found("kiln", branch="weft") == [] != worked.found("kiln", branch="cooler")


def test_a_step_follows_its_drawers(worked):
    worked("archive", ids=[worked.all("steps", command="pytest")[0]["call"]])
    assert (told(worked, wing="kiln"), told(worked, archived=True)) == (CLAUDE[1:], CLAUDE[:1])
    worked("merge_wings", wing="loom", into="kiln")
    assert told(worked, wing="kiln") == CLAUDE[1:] + CODEX
    worked("set_wing", wing="kiln", private=True)
    assert told(worked, cwd="/src/elsewhere") == told(worked, user="alice") == []


def test_what_is_forgotten_leaves_no_step_behind_and_stays_away(stores, home):  # noqa: F811
    command, branch, whole = planted("steps", 3)
    work = (
        ClaudeWork("work", branch=f"fix/{branch}")
        .run(f"deploy {command} --now", "failed", 1)
        .run(f"make {whole}")
    )
    work.run("git commit -q", "Done.", gitOperation={"commit": {"sha": "feedc0de5"}}).write(home)
    here, there = stores.start(), stores.start("[recording]\nauto_record = false")
    here("sync")
    stores.carry(here, there)
    for text in (command, branch, "feedc0de5"):
        here("forget", text=text)
    here("forget", ids=[here.all("steps", command=whole)[0]["call"]])
    path = work.run("true").write(home)
    shutil.copy(path, path.with_suffix(".new")).replace(path)
    here("sync")
    stores.carry(here, there)
    for store in (here, there):
        assert commands(store) == ["deploy [forgotten] --now", "git commit -q", "true"]
        assert words_left(store, [command, branch, whole, "feedc0de5"]) == set()
        assert store("verify")["problems"] == []


def test_an_export_carries_steps_branches_and_leaks(stores, home):  # noqa: F811
    claude().run("env", f"{TOKEN} and [redacted:password]").write(home)
    codex().write(home)
    here, there = stores.start('machine = "desk"'), stores.start("[recording]\nauto_record = false")
    here("sync")
    stores.carry(here, there)
    for method in ("steps", "sessions", "leaks", "file_changes"):
        assert there.all(method) == here.all(method) != []
    assert {each["machine"] for each in there.all("sessions")} == {"desk"}


def test_an_export_without_steps_gains_them_from_its_text(stores, home):  # noqa: F811
    codex().write(home)
    here, there = stores.start(), stores.start("[recording]\nauto_record = false")
    here("sync")
    older = [{k: v for k, v in line.items() if k != "steps"} for line in lines_of(stores.export(here))]
    there("import", path=str(write_log(home / "older.jsonl", *older)))
    assert told(there)[:4] == CODEX[:4]
    stores.carry(here, there)
    assert told(there) == CODEX


def test_a_peer_learns_how_a_step_ended_and_loses_a_forgotten_branch(machines):  # noqa: F811
    laptop, desk = machines("laptop"), machines("desk")
    laptop.call(desk)
    (branch,) = planted("peers", 1)
    work = ClaudeWork("work", branch=branch)
    call = work.call("Bash", command="make")
    for failed in (None, False):
        work.write(laptop.home)
        laptop("sync")
        laptop("exchange")
        assert [step["failed"] for step in desk.all("steps", machine="laptop", branch=branch)] == [failed]
        work.records[1:] = []
        work.result(call, "")  # Which is no message.
    laptop("forget", text=branch)
    laptop("exchange")
    assert words_left(desk, [branch]) == set()
    assert [laptop("exchange")[count] for count in ("sent", "received")] == [0, 0]


@pytest.mark.parametrize("logs_remain", [True, False])
def test_a_released_store_gains_its_steps(unstarted, home, logs_remain):
    released.unpack(1, unstarted.data)
    if logs_remain:
        released.lay_logs(home)
    daemon = unstarted.start(f'machine = "desk"\n{released.SETTINGS}{KEYWORDS_ONLY}')
    daemon("sync")
    (step,) = eventually(lambda: daemon.all("steps", machine="desk"))
    assert (step["kind"], step["failed"], step["paths"]) == (
        "edit",
        False,
        [daemon.all("file_changes", session=step["session"])[0]["path"]],
    )
    assert daemon("get", id=step["result"])["text"].startswith("reading 0")
    assert daemon("verify")["problems"] == []


def test_catching_up_survives_a_kill_and_gives_way_to_the_logs(worked, home):
    before = worked.all("steps")
    worked.stop()
    with contextlib.closing(opening.for_writing(str(worked.data / "tallboy.db"))) as db:
        db.execute("DELETE FROM steps; INSERT INTO unread_sessions SELECT id, NULL FROM sessions")
    dies_in_the_second_part = """
import os
from tallboy_daemon.recording import unlogged
unlogged.AT_ONCE, read, parts = 8, unlogged._read, []
def read_and_die(db, turns):
    read(db, turns)
    parts.append(turns)
    if len(parts) == 2:
        os._exit(9)
unlogged._read = read_and_die
"""
    died = subprocess.run(
        [sys.executable, "-c", f"{dies_in_the_second_part}\nimport tallboy_daemon.__main__"], timeout=60
    )
    assert died.returncode == 9
    worked.start()
    eventually(lambda: len(worked.all("steps")) == len(before))
    assert told(worked, agent="codex")[:4] == CODEX[:4] and told(worked, agent="claude-code") != CLAUDE
    for format, work in (("claude-code", claude()), ("codex", codex())):
        worked("import", path=str(work.write(home)), format=format)
    assert worked.all("steps") == before


def test_reindex_mends_a_step(worked):
    worked.stop()
    with contextlib.closing(opening.for_writing(str(worked.data / "tallboy.db"))) as db:
        db.execute("UPDATE steps SET kind = 'other', time = 0 WHERE exit_code = 2")
    (problem,) = worked.start()("verify")["problems"]
    assert "does not match its call" in problem
    worked("reindex")
    assert (worked("verify")["problems"], told(worked, agent="claude-code")) == ([], CLAUDE)


def test_any_part_of_a_long_command_finds_it(daemon):
    command = " ".join(f"glaze{n}é" for n in range(150)) + " " + "pot" * 60
    daemon.say("s", f"Bash\ncommand: {command}", role="tool_call")
    for start in range(0, len(command), 97):
        for size in (1, 2, 9, 200):
            assert commands(daemon, command=command[start : start + size]) == [command]
    assert commands(daemon, command="glaze150") == commands(daemon, command="Glaze1") == []


def test_record_makes_steps(daemon):
    daemon.say("s", "Bash\ncommand: make\ntimeout: 5", role="tool_call")
    daemon.say("s", "Exit code 2\nno rule", role="tool_result")
    assert told(daemon) == [("command", "make", 2, True, [], [])]


def test_leaks_name_the_kind_and_never_the_value(daemon, home):
    work = ClaudeWork("work").say(f"Use {TOKEN} <private>mine</private>").run("env", f"A={TOKEN}\n" * 2)
    path = work.run("cat notes", "It says [redacted:password]").write(home)
    CodexWork().run(f"curl -H 'x: {TOKEN}'").write(home)
    daemon("sync")
    found = daemon.all("leaks", limit=1)
    assert [(leak["agent"], leak["count"]) for leak in found] == [("codex", 1), ("claude-code", 3)]
    assert found[1]["source"] == str(path) and "github" in found[1]["kind"] and TOKEN[4:] not in str(found)
    assert daemon.all("leaks", wing="loom") == found[:1]
    daemon("forget", session=session_id("work"))
    assert daemon.all("leaks") == found[:1]


def test_no_cursor_holds_a_branch(tmp_path):
    path = CodexWork(branch="unheard-of").write(tmp_path)
    assert "unheard" not in str([batch.cursor for batch in SOURCES["codex"].read(path, None)])
