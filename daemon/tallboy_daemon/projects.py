"""Which project a working folder belongs to. The folder may be gone, or be another machine's."""

import os
import posixpath
import re

from msgspec import Struct

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_WORKTREE = re.compile(r"/(?:\.claude/worktrees|\.worktrees)/.*")


class Project(Struct, frozen=True):
    folder: str
    """The working folder, with forward slashes."""
    root: str
    repository: bool

    def names(self) -> list[str]:
        """What its wing may be called, the shortest first."""
        parts = [part for part in self.root.split("/") if part] or ["root"]
        return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]

    def ancestors(self) -> list[str]:
        """The folders above the root, the nearest first."""
        parts = self.root.split("/")
        return ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]

    def is_under(self, path: str) -> bool:
        """A relative path starts in the home folder, as everywhere in the settings."""
        is_relative = not (path.startswith(("/", "~")) or _WINDOWS.match(path))
        prefix = normalised(f"~/{path}" if is_relative else path).rstrip("/") + "/"
        return any(f"{folder}/".startswith(prefix) for folder in (self.folder, self.root))


def normalised(folder: str) -> str:
    folder = os.path.expanduser(folder.replace("\0", ""))
    if _WINDOWS.match(folder):
        folder = folder.removeprefix("\\\\?\\").replace("\\", "/")
        return posixpath.normpath(folder[0].upper() + folder[1:])
    return os.path.realpath(folder) if os.path.isabs(folder) else posixpath.normpath(folder)


def locate(cwd: str, remote: str | None = None) -> Project:
    folder = normalised(cwd)
    if os.path.isabs(folder) and (root := _repository(folder)):
        return Project(folder, root, True)
    root = _WORKTREE.sub("", folder)
    return Project(folder, root, root != folder and root != os.path.expanduser("~"))


def _repository(start: str) -> str | None:
    folder, home = start, os.path.realpath(os.path.expanduser("~"))
    # A home folder kept in git does not make everything in it one project.
    while folder not in ("/", home):
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            return folder
        if os.path.isfile(marker):
            return _main_checkout(folder, marker)
        folder = os.path.dirname(folder)
    return None


def _main_checkout(folder: str, marker: str) -> str:
    """A worktree's `.git` file points into its repository; a submodule is a project of its own."""
    if not os.access(marker, os.R_OK):
        return folder
    with open(marker, encoding="utf-8", errors="replace") as file:
        target = file.readline(4096).removeprefix("gitdir:").strip()
    common, worktrees, _ = normalised(os.path.join(folder, target)).rpartition("/worktrees/")
    if not worktrees:
        return folder
    return (
        os.path.dirname(common) if os.path.basename(common).startswith(".") else common.removesuffix(".git")
    )
