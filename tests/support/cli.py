"""Runs the `tallboy` command: in this process, or as a program on a terminal of its own."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess

from click.testing import CliRunner

from tallboy_cli.app import tallboy
from tests.support.daemon import TALLBOY, eventually


def run(*arguments, stdin=None, code=0):
    """The finished command, with no terminal. It must exit with `code`; a crash is raised."""
    words, debug = list(map(str, arguments)), {"TALLBOY_DEBUG": "1"}
    # With `color`, the runner strips no escape sequence that the command let through.
    result = CliRunner().invoke(tallboy, words, stdin, env=debug, catch_exceptions=False, color=True)
    assert result.exit_code == code, result.output
    return result


def as_json(*arguments, **settings):
    return json.loads(run(*arguments, "--json", **settings).stdout)


def _log_in(device):
    os.login_tty(device)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A shell starts its background jobs with Ctrl-C ignored.


class Terminal:
    """The command on a pseudo-terminal. `output` is all that it has written there."""

    def __init__(self, *arguments, **variables):
        self._screen, device = pty.openpty()
        environment = os.environ | {"TERM": "xterm-256color"} | variables
        self.process = subprocess.Popen(
            [TALLBOY, *arguments], env=environment, preexec_fn=lambda: _log_in(device)
        )
        os.close(device)
        self._written = b""

    @property
    def output(self):
        with contextlib.suppress(OSError):  # Linux's way of saying that the program has closed it.
            while select.select([self._screen], [], [], 0)[0] and (data := os.read(self._screen, 1 << 16)):
                self._written += data
        return self._written.decode(errors="replace")

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]|\r", "", self.output)

    def answer(self, question, keys):
        eventually(lambda: question in self.text or self.process.poll() is not None)
        assert self.process.poll() is None, self.text
        os.write(self._screen, keys.encode())

    def finish(self):
        eventually(lambda: self.output is not None and self.process.poll() is not None)
        return self.process.returncode

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)
