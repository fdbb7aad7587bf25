"""Runs the `tallboy` command for jobs that are not the daemon's, and ends everything with the terminal."""

import asyncio
import contextlib
import os
import signal
import sys
import termios
import threading
import time
from dataclasses import dataclass

_running: set[int] = set()
CHECK_SECONDS = 0.5


@dataclass
class Outcome:
    succeeded: bool
    output: str
    errors: str


async def run_command(*arguments: str) -> Outcome:
    """Cancelling stops the command."""
    # -P: the working folder may be anyone's project, and must not be searched for modules.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "tallboy_cli", *arguments),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,
    )
    _running.add(process.pid)
    try:
        output, errors = await process.communicate()
    except asyncio.CancelledError:
        _interrupt(process.pid)
        await process.communicate()
        raise
    finally:
        _running.discard(process.pid)
    return Outcome(process.returncode == 0, output.decode(errors="replace"), errors.decode(errors="replace"))


def _stop_commands() -> None:
    for pid in list(_running):
        _interrupt(pid)


def _interrupt(pid: int) -> None:
    """As Ctrl+C would, so that the command removes its scratch files."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGINT)


def exit_with_terminal() -> None:
    """Textual alone would spin on end-of-file for ever, and a dropped SSH link may bring no SIGHUP."""

    def leave(*_: object) -> None:
        _stop_commands()
        # Not an orderly exit: that writes to the terminal, and blocks once Textual's writer has died.
        os._exit(128 + signal.SIGHUP)

    def watch() -> None:
        while _has_terminal():
            time.sleep(CHECK_SECONDS)
        leave()

    signal.signal(signal.SIGHUP, leave)
    threading.Thread(target=watch, name="terminal", daemon=True).start()


def _has_terminal() -> bool:
    try:
        termios.tcgetattr(0)
    except termios.error:
        return False
    return True
