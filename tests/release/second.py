"""What the second release stored and answered. With that release, `python -m tests.release.second` saves it all."""

import contextlib
import lzma
import os
import shutil
import time
from pathlib import Path

import pytest

from tallboy.errors import TallboyError
from tests.benchmarks.harness import scratch
from tests.release import behaviour, names, stores
from tests.support.claude import session_id
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.machines import Machine
from tests.support.work_logs import ClaudeWork, CodexWork

EXPORT = stores.FOLDER / "export-2.jsonl"
PEER = stores.FOLDER / "format-2-peer.db.xz"
SETTINGS = f'machine = "desk"\n{stores.SETTINGS}'
ERROR = "ModuleNotFoundError: No module named 'pyrometer'"
ERASED = ("heron-7741", "unkind word", "plover-2290", "The first wheel")
"""By text and by session, from a frame, and by the peer."""


def lay_logs(home):
    stores.lay_logs(home)
    work = ClaudeWork("mending", branch="thermostat", second=100).say("Make the firing tests pass.")
    work.run("pytest tests/test_firing.py", ERROR, code=1).edit("/src/kiln/firing.py", "pyrometer", "gauge")
    work.run("pytest tests/test_firing.py", "3 passed in 0.2s")
    work.run("git commit -am 'Use the gauge'", "[thermostat 4f2a9c1] Use the gauge")
    work.run("cat .env", "DATABASE_URL=postgres://kiln:Xk29fQ7zLm4Pw8@db/kiln\nlocker=plover-2290")
    work.say([{"type": "thinking", "thinking": "The gauge reads in Kelvin."}], "assistant")
    work.say("The tests pass with the gauge.", "assistant").write(home)
    CodexWork().run("make weave", "woven").write(home)


def fill(desk, laptop):
    stores.fill(desk)
    desk("forget", text="plover-2290")
    desk(
        "update", id=desk("remember", text="Glaze on Tuesdays.", wing="kiln")["id"], text="Glaze on Sundays."
    )
    desk("remember", text="The biopsy is on Thursday.", wing="diary")
    desk("set_wing", wing="diary", private=True)
    laptop.say("trip", "Clay is cheaper in Stoke.", wing="kiln")
    laptop.say("wheel", "The first wheel was a bad buy.", wing="kiln")
    desk.call(laptop)
    desk("exchange")
    laptop("forget", session="wheel")
    desk("exchange")
    desk("sync", embeddings=True)


def contents(daemon):
    """By user, all that can be read, without what changes with the place of the logs."""

    def work(method, user):
        return [{k: v for k, v in each.items() if k != "source"} for each in daemon.all(method, user=user)]

    return {
        user: stores.contents(daemon, user) | {method: work(method, user) for method in ("steps", "leaks")}
        for user in stores.USERS
    }


def answers(daemon, home):
    """Of the methods that the first release lacked."""
    os.environ["TZ"] = "UTC"
    time.tzset()
    calls = {
        "steps": {"failed": True},
        "leaks": {},
        "fix": {"error": ERROR},
        "how": {"query": "pytest"},
        "blame": {"commit": "4f2a9c1"},
        "handoff": {"session": session_id("mending")},
        "digest": {"since": "2026-05-01T00:00:00Z", "until": "2026-05-03T00:00:00Z"},
        "peers": {},
        "exchange": {},
        "hub": {},
    }
    found = {}
    for method, params in calls.items():
        try:
            found[method] = daemon(method, **params)
        except TallboyError as error:  # No peer or hub is set.
            found[method] = {"error": error.code}
    return behaviour.steady(found, home)


def _save_stores(root):
    with scratch(root) as (_, home), pytest.MonkeyPatch.context() as patch, contextlib.ExitStack() as stack:
        desk, laptop = (Machine(home.parent, name, patch) for name in ("desk", "laptop"))
        lay_logs(desk.home)
        stack.callback(laptop.start(f'machine = "laptop"\n{KEYWORDS_ONLY}').stop)
        stack.callback(desk.start(SETTINGS).stop)
        fill(desk, laptop)
        behaviour.save("format-2.json", contents(desk))
        # Elsewhere first, since the store notes where its exports are.
        shutil.copyfile(desk("export", path=str(root / EXPORT.name), all_users=True)["path"], EXPORT)
        stack.close()
        for machine, file in ((desk, stores.FOLDER / "format-2.db.xz"), (laptop, PEER)):
            file.write_bytes(lzma.compress((machine.data / "tallboy.db").read_bytes()))


if __name__ == "__main__":
    root = Path("/tmp/tallboy-release")
    root.mkdir()
    try:
        _save_stores(root)
    finally:
        shutil.rmtree(root)
    with scratch() as (daemon, home):
        stores.unpack(2, daemon.data)
        behaviour.save("methods-2.json", answers(daemon.start(SETTINGS + KEYWORDS_ONLY), home))
    names.FILES[2].write_text("".join(f"{name}\n" for name in sorted(names.current() - names.released(1))))
