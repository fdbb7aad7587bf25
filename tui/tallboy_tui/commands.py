"""Runs the `tallboy` command, for the jobs that are not the daemon's."""

import asyncio
import contextlib
import os
import signal
import sys
from dataclasses import dataclass

_running: set[int] = set()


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


def stop_commands() -> None:
    for pid in list(_running):
        _interrupt(pid)


def _interrupt(pid: int) -> None:
    """As Ctrl+C would, so that the command removes its scratch files."""
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGINT)
