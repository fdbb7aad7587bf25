"""A backfill's worker processes: they change no result, may die at any time, and never outlast their work."""

import os
import signal
from pathlib import Path

from tests.support.claude import claude_log, said, session_id, tool_result
from tests.support.daemon import eventually
from tests.support.logs import append, jsonl, write_log
from tests.support.processes import children, on_linux

pytestmark = on_linux

LOGS, STEPS = 6, 40
ONLY_WORKERS = """
from tallboy_daemon.recording import ahead, workers
ahead.BACKFILL_BYTES = 1
ahead.AHEAD_WEIGHT = 1
workers.wanted = lambda: 2
"""
"""Every log is large, so the daemon leaves it to a worker for as long as it has one."""
STALLING = """
import os, signal
from tallboy_daemon.recording.workers import Worker
workers.wanted, ask, asked = lambda: 1, Worker.next, []
async def stalling(self, *arguments):
    if len(asked) == 1:
        os.kill(self._process.pid, signal.SIGSTOP)
    asked.append(1)
    return await ask(self, *arguments)
Worker.next = stalling
"""
"""The worker stands still after the first part of the first log."""


def lay(home, padding=0):
    for log in range(LOGS):
        records = []
        for step in range(STEPS):
            call = {
                "type": "tool_use",
                "id": f"{log}:{step}",
                "name": "Bash",
                "input": {"command": f"make t{step}"},
            }
            records += [
                said(f"try {log} {step} with password=hunter{step}two", second=step),
                said([call], f"call {log} {step}", "assistant", step)
                | {"padding": "x" * padding * (log == 0)},
                tool_result(f"error: getUserById {step} is missing", call["id"]),
            ]
        os.utime(claude_log(home, log, *records), (1e9 - log, 1e9 - log))


def stored(daemon):
    return [daemon.all("transcript", session=session_id(log)) for log in range(LOGS)]


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def stalled_worker(daemon):
    (worker,) = eventually(lambda: [pid for pid in children(daemon.process.pid) if state(pid) == "T"])
    return worker


def test_workers_record_and_import_what_the_daemon_would_and_then_end(unstarted, home):
    def afresh(code):
        unstarted.stop()
        for file in unstarted.data.glob("tallboy.db*"):
            file.unlink()
        return unstarted.patched(code)

    lay(home)
    daemon = unstarted.start()
    daemon("sync")
    expected = stored(daemon)
    assert [len(messages) for messages in expected] == [3 * STEPS] * LOGS

    unable = ONLY_WORKERS + "ahead.batches.read = None"
    afresh(unable).start()("sync")
    assert stored(daemon) == expected
    eventually(lambda: not children(daemon.process.pid))

    logs = (home / ".claude").rename(home / "saved")
    imported = afresh(unable).start()("import", path=str(logs))
    assert (imported["messages"], imported["problems"]) == (3 * STEPS * LOGS, [])
    assert not children(daemon.process.pid)


def test_a_stalled_worker_holds_up_no_live_log_and_its_death_loses_nothing(unstarted, home):
    lay(home, padding=60_000)
    code = ONLY_WORKERS.replace("BYTES = 1", "BYTES = 1000") + STALLING
    daemon = unstarted.patched(code).start()
    worker = stalled_worker(daemon)
    kinds = {os.readlink(each).partition(":")[0] for each in Path(f"/proc/{worker}/fd").iterdir()}
    assert kinds == {
        "socket",
        os.devnull,
        str(home / ".claude/projects/-src-kiln" / f"{session_id(0)}.jsonl"),
    }
    assert daemon("stats")["drawers"] < 3 * STEPS

    claude_log(home, "live", said("a quokka appears"))
    eventually(lambda: daemon.found("quokka"))
    os.kill(worker, signal.SIGKILL)
    daemon("sync")
    assert [len(messages) for messages in stored(daemon)] == [3 * STEPS] * LOGS
    assert daemon("stats")["drawers"] == 3 * STEPS * LOGS + 1
    assert "without its worker: it ended with status -9" in (daemon.data / "tallboy.log").read_text()


def test_live_logs_wait_neither_for_a_busy_worker_nor_in_the_place_that_they_had(unstarted, home):
    lay(home, padding=60_000)
    os.utime(oldest := claude_log(home, "oldest", said("long ago")), (1e8, 1e8))
    daemon = unstarted.patched(ONLY_WORKERS.replace("BYTES = 1", "BYTES = 1000") + STALLING).start()
    worker = stalled_worker(daemon)
    try:
        append(oldest, jsonl(said("the wombat is back")))
        eventually(lambda: daemon.found("wombat"))

        for name in ("one", "two", "three"):
            write_log(home / "new" / f"{session_id(name)}.jsonl", said(f"quokka {name}"))
        (home / "new").rename(oldest.parent.with_name("-src-new"))
        eventually(lambda: len(daemon.found("quokka")) == 3)
    finally:
        os.kill(worker, signal.SIGCONT)


def test_a_worker_ends_with_a_daemon_that_is_killed(unstarted, home):
    lay(home, padding=60_000)
    daemon = unstarted.patched(ONLY_WORKERS + STALLING).start()
    worker = stalled_worker(daemon)
    daemon.stop(kill=True)
    os.kill(worker, signal.SIGCONT)
    eventually(lambda: state(worker) == "Z")


def test_a_log_that_a_worker_cannot_read_is_named_with_its_cause(unstarted, home):
    lay(home)
    damaged = claude_log(home, "damaged")
    damaged.write_bytes(b"\x28\xb5\x2f\xfd" + b"\xff" * 100)
    daemon = unstarted.patched(ONLY_WORKERS).start()
    daemon("sync")
    assert daemon("stats")["drawers"] == 3 * STEPS * LOGS
    assert f"{damaged}: its zstd compression is damaged" in str(daemon("status"))
    daemon("sync")
    assert (daemon.data / "tallboy.log").read_text().count("without its worker") == 1


HELD_BACK = """
import asyncio, pathlib
from tallboy_daemon.recording import ahead, workers
ahead.BACKFILL_BYTES, workers.wanted = 100_000, lambda: 1
first, held = ahead.ReadAhead.first, pathlib.Path.home() / "held"
async def holding(self):
    await first(self)
    while not all(queued.has_ended for queued in self._queue[1:]):
        await asyncio.sleep(0.01)
    held.touch()
    while held.exists():
        await asyncio.sleep(0.01)
    ahead.ReadAhead.first = first
ahead.ReadAhead.first = holding
"""
"""The worker prepares all the later logs, and nothing is stored until the file `held` is removed."""


def test_an_exclusion_applies_to_what_is_already_prepared(unstarted, home):
    lay(home)
    os.utime(claude_log(home, "other", said("a quokka appears", cwd="/src/shed")), (1e8, 1e8))
    daemon = unstarted.patched(HELD_BACK).start()
    eventually((home / "held").exists)
    daemon("set_wing", path="/src/kiln", excluded=True)
    (home / "held").unlink()
    daemon("sync")
    assert (daemon("stats")["drawers"], daemon.found("quokka")) == (1, ["a quokka appears"])


ONE_FAILS = """
from tallboy_daemon.recording import intake
write = intake.write
def failing(db, settings, prepared):
    outcome = write(db, settings, prepared)
    assert prepared.session != "%s"
    return outcome
intake.write = failing
"""


def test_a_log_that_cannot_be_stored_fails_none_that_shared_its_transaction(unstarted, home):
    lay(home)
    daemon = unstarted.patched(HELD_BACK + ONE_FAILS % session_id(3)).start()
    eventually((home / "held").exists)
    (home / "held").unlink()
    daemon("sync")
    assert daemon("stats")["drawers"] == 3 * STEPS * (LOGS - 1)
    status = str(daemon("status"))
    assert status.count("an internal error") == 1 and f"{session_id(3)}.jsonl: an internal error" in status
