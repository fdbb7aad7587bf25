"""What Linux tells of a process."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and prlimit")


def megabytes(daemon, field="RssAnon"):
    """`RssAnon` is the memory in use now, `VmHWM` the most that was ever resident."""
    lines = Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def descriptors(daemon):
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def open_files(daemon):
    found = []
    for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):  # Closed meanwhile.
            found.append(os.readlink(link))
    return found


def children(pid):
    """The ids of the processes that it started. Linux only."""
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # A thread has ended.
            found += map(int, listing.read_text().split())
    return found
