"""The folders in which logs are looked for, and the walk that finds them."""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec import Struct

from tallboy.settings import Recording
from tallboy_daemon.sources.base import NEVER_LOGS, Source
from tallboy_daemon.sources.registry import SOURCES

AUTO = "auto"

_PROFILE = re.compile(r"[-_.\d]")
_SEVERAL = re.compile(r"profiles|accounts|homes")
_SET_ASIDE = re.compile(r"(?<![a-z])(bak|backups?|old|orig|copy)(?![a-z])", re.IGNORECASE)


class Root(Struct, frozen=True):
    path: str
    format: str
    named: bool = False
    """By the user, who should hear of it if it is missing."""
    wing: str | None = None
    shallow: bool = False
    """Such as a project's own folder: only the files directly in it count."""

    @property
    def source(self) -> Source | None:
        return SOURCES.get(self.format)

    @property
    def names_format(self) -> bool:
        """The user has said how its files are read."""
        return self.named and self.source is not None

    def descends(self, folder: str) -> bool:
        if source := self.source:
            return not self.shallow and source.descends(Path(folder))
        return os.path.basename(folder) not in NEVER_LOGS

    def matches(self, file: str) -> bool:
        if file == self.path:
            return True
        candidates = [source] if (source := self.source) else SOURCES.values()
        return any(candidate.matches(Path(file)) for candidate in candidates)

    def reaches(self, path: str) -> bool:
        """Whether a walk from this root would look at the path."""
        if not f"{path}/".startswith(self.path.rstrip("/") + "/"):
            return False
        while len(path := os.path.dirname(path)) > len(self.path):
            if not self.descends(path):
                return False
        return True


def configured(settings: Recording) -> list[Root]:
    """The user's folders, then the agents' own. The first root to reach a file reads it."""
    if not settings.auto_record:
        return []
    roots = [Root(absolute(folder.path), folder.format, True, folder.wing) for folder in settings.sources]
    for format, source in SOURCES.items():
        roots += [
            Root(absolute(str(path)), format, shallow=source.shallow)
            for path in source.roots(Path.home(), os.environ)
        ]
    roots += profiles(roots)
    return list({(root.path, root.format): root for root in reversed(roots)}.values())[::-1]


def profiles(known: Iterable[Root]) -> list[Root]:
    """Agents' further profiles, such as `~/.claude-work`, that are not among `known`.

    A shell alias chooses one through a variable that the daemon never sees, so they are found by their names.
    """
    seen = {(os.path.realpath(root.path), root.format) for root in known}
    found, listing = [], cache(_names_in)
    for format, source in SOURCES.items():
        for usual in source.roots(Path.home(), {}):
            for path in _variants(usual, listing):
                exists = os.path.exists if path.name == usual.name else os.path.isdir  # A root may be a file.
                if exists(path) and (place := (os.path.realpath(path), format)) not in seen:
                    seen.add(place)
                    found.append(Root(str(path), format, shallow=source.shallow))
    return found


def _variants(usual: Path, listing: Callable[[Path], list[str]]) -> Iterator[Path]:
    """`usual` with a suffix to one of its folders, which is then a profile or a folder of profiles."""
    above = Path.home()
    parts = usual.relative_to(above).parts if usual.is_relative_to(above) else ()
    for index, part in enumerate(parts):
        for name in listing(above):
            suffix = name.removeprefix(part)
            if name.startswith(part) and _PROFILE.match(suffix) and not _SET_ASIDE.search(suffix):
                folder = above / name
                yield folder.joinpath(*parts[index:])
                for profile in (
                    folder,
                    *(folder / inner for inner in listing(folder) if _SEVERAL.search(name)),
                ):
                    yield profile.joinpath(*parts[index + 1 :])
        above /= part


def _names_in(folder: Path) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []


def further(folders: Iterable[str]) -> list[Root]:
    """The roots that agents have by now in the projects' `folders`, or have listed."""
    projects = [Path(folder) for folder in folders if os.path.isabs(folder)]
    return [
        Root(absolute(str(path)), format, shallow=True)
        for format, source in SOURCES.items()
        for path in source.further_roots(Path.home(), os.environ, projects)
        if os.path.isdir(path)
    ]


def absolute(path: str) -> str:
    """Relative to the home folder, since the daemon's working folder means nothing."""
    return os.path.normpath(os.path.join(Path.home(), os.path.expanduser(path)))


def walk(root: Root, start: str, problems: dict[str, str]) -> Iterator[str]:
    """Every file below `start`. Links are followed, and each folder is entered once."""
    if os.path.lexists(start) and not os.path.isdir(start):
        yield start
        return
    folders, entered = [start], set()
    while folders:
        folder = folders.pop()
        try:
            status = os.stat(folder)
            if (status.st_dev, status.st_ino) in entered:
                continue
            entered.add((status.st_dev, status.st_ino))
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except FileNotFoundError:
            continue
        except OSError as error:
            problems[folder] = error.strerror or str(error)
            continue
        for entry in entries:
            if not (os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()):
                yield entry.path
            elif root.descends(entry.path):
                folders.append(entry.path)


class Stamp(Struct, frozen=True):
    """The state of a log. While it stays the same, there is nothing new to read."""

    text: str
    modified: int
    size: int
    settled: bool = False
    """Nobody has written for a while, so a last line counts even without its newline."""


def stamp(path: str, companions: Iterable[str] = (), settle_seconds: float = 0) -> Stamp:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(0, "not a regular file")
    text, modified = f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}", status.st_mtime_ns
    for companion in companions:
        for other in _statuses(companion):
            text = f"{text}+{other.st_size}:{other.st_mtime_ns}"
            modified = max(modified, other.st_mtime_ns)
    settled = abs(time.time() - status.st_mtime) >= settle_seconds
    return Stamp(text if settled else f"{text}~", modified, status.st_size, settled)


def size_in(stamp_text: str | None) -> int:
    return int(stamp_text.split(":")[1]) if stamp_text else 0


def _statuses(path: str) -> list[os.stat_result]:
    """Of a file, or of a folder and its newest entry. A companion need not exist."""
    try:
        status = os.stat(path)
        if not stat.S_ISDIR(status.st_mode):
            return [status] if status.st_size else []
        with os.scandir(path) as entries:
            return [status, *sorted((entry.stat() for entry in entries), key=lambda s: s.st_mtime_ns)[-1:]]
    except FileNotFoundError:
        return []
