"""Faults of the daemon itself: a task that crashes, a version that is behind, a stop in mid-work."""

import pytest

from tallboy import __version__
from tallboy.errors import TallboyError
from tests.support.claude import claude_log, said
from tests.support.daemon import eventually

CRASH_ONCE = """
from tallboy_daemon.recording.recorder import Recorder
keep_reading, crashes = Recorder.keep_reading, [KeyError("private" + " words")]
async def crash_once(self):
    if crashes:
        raise crashes.pop()
    await keep_reading(self)
Recorder.keep_reading = crash_once
"""
OLD_VERSION = """
import tallboy.methods
tallboy.__version__ = "0.0.0"
del tallboy.methods.METHODS["wings"]
"""


def test_a_crashed_task_is_restarted_and_shown_without_its_words(unstarted, home):
    claude_log(home, "s", said("recorded after the crash"))
    daemon = unstarted.patched(CRASH_ONCE).start()
    daemon("sync")
    assert daemon.found("crash") == ["recorded after the crash"]
    (problem,) = daemon("status")["problems"]
    assert problem.startswith("reading logs failed and is being restarted: an internal error (KeyError)")
    assert "private words" not in problem + (daemon.data / "tallboy.log").read_text()


def test_an_old_daemon_tells_a_newer_client_to_restart_it(unstarted):
    daemon = unstarted.patched(OLD_VERSION).start()
    assert daemon.client.status().version == "0.0.0"
    for method, params in [("wings", {}), ("stats", {"newer": True})]:
        with pytest.raises(
            TallboyError, match=f"0.0.0, this client {__version__}: run `tallboy daemon restart`"
        ):
            daemon(method, **params)


def test_sigterm_in_mid_embedding_is_a_clean_exit(embedding_daemon):
    daemon, process = embedding_daemon, embedding_daemon.process
    daemon.say("s", *(f"note {number} on glazes " * 40 for number in range(300)))
    eventually(lambda: daemon("status")["pending_embeddings"] < 300)
    daemon.stop()
    assert process.returncode == 0
