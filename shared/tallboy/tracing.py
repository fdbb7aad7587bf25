"""From what a person gives `blame` to its calls. Git runs here, in the client, and never in the daemon."""

import os
import re
import subprocess
from itertools import islice
from pathlib import Path

from tallboy.errors import InvalidParams

SECONDS = 20
MAX_LINE = 10_000

_HASH = re.compile(r"[0-9a-fA-F]{7,64}")
_WITH_LINE = re.compile(r"(.+?):([0-9]{1,9})(?::[0-9]+)?")


def attempts(target: str, folder: str, *, only_within: bool = False) -> list[dict[str, str]]:
    """The parameters to try in turn for a file, `FILE:LINE` or a commit, as typed in that folder.

    With `only_within`, no file outside the folder is opened.
    """
    if "\0" in target:
        raise InvalidParams("a path cannot hold a null character.")
    whole = _in(folder, target)
    if os.path.isdir(whole):
        raise InvalidParams(f"{target} is a folder. Give a file, FILE:LINE or a commit.")
    if os.path.exists(whole):
        return [{"path": whole}]
    if _HASH.fullmatch(target):
        return [{"commit": target}]
    if not (place := _WITH_LINE.fullmatch(target)):
        return [{"path": whole}, {"path": target}]  # It may be deleted, or be another project's.
    path, number = _in(folder, place[1]), int(place[2])
    if only_within and not Path(path).resolve().is_relative_to(Path(folder).resolve()):
        raise InvalidParams(f"{place[1]} is outside this project. Leave the line out.")
    text, commit = _line(path, number), _commit(path, number)
    by_text = {"text": text} if text else {}
    found = [{"commit": commit} | by_text] if commit else []
    if not (commit or text):
        raise InvalidParams(f"line {number} of {place[1]} is blank, and git names no commit for it.")
    return [*found, {"path": path, "text": text}] if text else found


def _in(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def _line(path: str, number: int) -> str:
    if not os.path.isfile(path):
        raise InvalidParams(f"there is no file {path} to read line {number} from. Leave the line out.")
    try:
        with open(path, encoding="utf-8-sig", errors="replace", newline="\n") as file:
            line = next(islice(file, number - 1, None), None) if number else None
    except OSError as error:
        raise InvalidParams(f"{path} cannot be read: {error.strerror}") from error
    if line is None:
        raise InvalidParams(f"{path} has no line {number}.")
    return line.strip()[:MAX_LINE]


def _commit(path: str, number: int) -> str | None:
    """None without git, outside a repository, and for a line that is not committed yet."""
    folder, name = os.path.split(os.path.realpath(path))
    # A repository's own settings could have git run other programs.
    git = ["git", "-c", "core.fsmonitor=false", "blame", "--no-textconv", "--porcelain"]
    try:
        blamed = subprocess.run(
            [*git, f"-L{number},{number}", "--", name],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = _HASH.match(blamed.stdout[:64].decode("ascii", "replace"))
    return found[0] if found and found[0].strip("0") else None
