"""The real command on a real terminal."""

import base64
import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import termios

import pytest

from tests.support.daemon import TALLBOY, eventually


class Terminal:
    """A terminal that is not the process's controlling one, so closing it sends no SIGHUP."""

    def __init__(self, **environment):
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        environment = os.environ | {"TERM": "xterm-256color"} | environment
        self.process = subprocess.Popen(
            [TALLBOY], stdin=slave, stdout=slave, stderr=slave, env=environment, start_new_session=True
        )
        os.close(slave)
        self.output = b""

    def sees(self, expected):
        def arrived():
            while select.select([self.master], [], [], 0)[0] and expected not in self.output:
                self.output += os.read(self.master, 65536)
            return expected in self.output

        eventually(arrived)

    def type(self, keys):
        os.write(self.master, keys)


@pytest.fixture
def terminal(stocked):
    opened = []
    yield lambda **environment: opened.append(Terminal(**environment)) or opened[-1]
    for each in opened:
        each.process.kill()
        each.process.wait()
        with contextlib.suppress(OSError):
            os.close(each.master)


def test_it_copies_with_osc_52_sends_no_colour_if_asked_and_exits_with_its_terminal(terminal, stocked):
    tty = terminal(NO_COLOR="1")
    tty.sees(b"tides")
    tty.type(b"/midnight\r")
    tty.sees(b"Best first")
    tty.type(b"y")
    tty.sees(b"\x1b]52;c;" + base64.b64encode(b"The tide tables go stale after midnight"))
    codes = {
        int(code or 0) for found in re.findall(rb"\x1b\[([\d;]*)m", tty.output) for code in found.split(b";")
    }
    assert not codes & {*range(30, 39), *range(40, 49), *range(90, 108)}
    os.close(tty.master)
    assert tty.process.wait(60) == 128 + signal.SIGHUP
    assert stocked("status")["pid"] == stocked.process.pid


def test_quitting_gives_the_terminal_back(terminal):
    tty = terminal()
    tty.sees(b"tides")
    assert b"38;5;" in tty.output
    assert b"38;2;" not in tty.output
    tty.type(b"q")
    tty.sees(b"\x1b[?1049l")
    assert tty.process.wait(60) == 0
