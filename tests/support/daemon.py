"""A real daemon in the test's scratch home."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path

from tallboy import Client, paths, wire
from tallboy.errors import Unavailable
from tests.support import forking

TALLBOY = str(Path(sys.executable).with_name("tallboy"))
PATIENT_HOOK = [
    sys.executable,
    "-c",
    "import sys; from tallboy_agents import hook; "
    "hook.ANSWER_SECONDS = hook.WRITE_SECONDS = 60; hook.main(sys.argv[1:])",
]
"""`tallboy hook` without its deadline, which a busy machine misses."""
PLAIN = [sys.executable, "-m", "tallboy_daemon"]
KEYWORDS_ONLY = '[embedding]\nprovider = "none"\n'


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The deadline only stops a hang; it measures nothing."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


class Daemon:
    """`daemon("search", query="x")` calls a method with plain JSON; `daemon.client` is the typed client."""

    def __init__(self, timeout=120, forked=False):
        self.data = Path(paths.data_folder())
        self.process = self.connection = None
        self.client = Client(timeout=timeout)
        self.command = list(PLAIN)
        self.forked = forked

    def start(self, config=KEYWORDS_ONLY):
        """Start with this config.toml. `config=""` means the defaults, so the real model; None keeps the file."""
        if config is not None:
            self.config = config
            self.data.mkdir(mode=0o700, exist_ok=True)
            (self.data / "config.toml").write_text(config)
            (self.data / "config.toml").chmod(0o600)
        if self.forked and self.command == PLAIN:
            self.process = forking.Forked()
        else:
            self.process = subprocess.Popen(self.command, stdin=subprocess.DEVNULL)
        eventually(self._connect)
        return self

    def patched(self, code):
        """From the next start on, run this Python in the daemon first."""
        self.command = [sys.executable, "-c", f"{code}\nimport tallboy_daemon.__main__"]
        return self

    def _connect(self):
        assert self.process.poll() is None, "the daemon exited"
        with contextlib.suppress(Unavailable):
            self.connection = wire.Connection(timeout=self.client.timeout)
        return self.connection

    def stop(self, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            try:
                self.process.wait(60)
            finally:
                self.process.kill()
        if self.connection:
            self.connection.close()
        self.client.close()
        self.process = self.connection = None

    def restart(self, config=None, kill=False):
        self.stop(kill)
        return self.start(self.config if config is None else config)

    def __call__(self, method, /, **params):
        return self.connection.call(method, params)

    def all(self, method, /, **params):
        """Every item of a paged method."""
        page = self(method, **params)
        items = page["items"]
        while page["cursor"]:
            page = self(method, **params, cursor=page["cursor"])
            items += page["items"]
        return items

    def say(self, session, *texts, role="user", **params):
        """Record one message for each text."""
        messages = [{"role": role, "text": text} for text in texts]
        return self("record", session=session, messages=messages, **params)

    def found(self, query, **params):
        """The texts of a search's hits."""
        return [hit["text"] for hit in self("search", query=query, **params)["hits"]]
