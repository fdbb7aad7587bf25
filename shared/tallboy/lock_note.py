"""What the daemon notes in its lock file, for clients to learn without a call. Hooks import this.

The first line is its process id. The second repeats that, with its version and how far it has upgraded its
store. The first release reads and writes only the first line, so another id in the second marks it as stale.
"""

import os
import re

from tallboy import __version__, paths

LINE_BYTES = 32


def own(percent: int | None = None) -> bytes:
    """Of a fixed length, to be written in place, which works on most full disks."""
    second = f"{os.getpid()} {__version__} {'' if percent is None else percent}"
    return f"{os.getpid():<{LINE_BYTES - 1}}\n{second:<{2 * LINE_BYTES - 1}}\n".encode()


NOBODY = b" " * len(own())


def _read() -> list[str]:
    try:
        with open(paths.lock_file(), encoding="ascii", errors="replace") as file:
            words = file.read(len(NOBODY)).split()
    except OSError:  # No daemon has run here, or none that is ours.
        return []
    return words[2:] if words[:1] == words[1:2] else []


def is_older(version: str, than: str = __version__) -> bool:
    return [*map(int, re.findall(r"\d+", version))] < [*map(int, re.findall(r"\d+", than))]


def is_current() -> bool:
    """Whether the daemon is known to be no older than this program, and not to be upgrading."""
    return len(words := _read()) == 1 and not is_older(words[0])


def upgrade() -> int | None:
    """The percentage that is done, during an upgrade. A killed daemon leaves it standing."""
    percent = "".join(_read()[1:])
    return int(percent) if percent.isdigit() else None


def upgrading(percent: int) -> str:
    return f"Tallboy is upgrading its store: {percent}% done"
