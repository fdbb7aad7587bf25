"""Which project a working folder belongs to. The folder may be gone, or be another machine's."""

import os
import posixpath
import re
import sys
import unicodedata

from msgspec import Struct

from tallboy_daemon.runtime import remotes

IGNORES_CASE = sys.platform == "darwin"
"""Whether two spellings of a path may name one folder. A disk that minds the case is rare there."""

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_WORKTREE = re.compile(r"(?:/\.claude/|/?\.)worktrees/.*")
_WORKTREE_BESIDE = re.compile(r"[-_]worktrees/.*")
_WORKTREE_BY_NAME = re.compile(r".*/\.cursor/worktrees/[^/]+(?=/)")
"""Cursor keeps a repository's worktrees in the home folder, under its name."""


class Project(Struct, frozen=True):
    folder: str
    """The working folder, with forward slashes."""
    root: str
    repository: bool
    remote: str | None = None
    gone: bool = False
    """Only a log says that it was a checkout of `remote`."""
    namesake: str | None = None
    """It is a worktree that is gone, and only this name of its repository's folder is known."""

    def names(self) -> list[str]:
        """What its wing may be called, the shortest first."""
        parts = [part for part in self.root.split("/") if part] or ["root"]
        if self.gone and self.remote:  # A worktree is often named after its branch, or at random.
            parts = self.remote.split("/")
        return ["/".join(parts[start:]) for start in reversed(range(len(parts)))]

    def ancestors(self) -> list[str]:
        """The folders above the root, the nearest first."""
        parts = self.root.split("/")
        return ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]

    def is_under(self, folder: str) -> bool:
        return (
            posixpath.basename(folder) == self.namesake
            or is_within(self.folder, folder)
            or is_within(self.root, folder)
        )


def is_within(path: str, folder: str) -> bool:
    """Whether a path is that folder, or lies below it."""
    if IGNORES_CASE or _WINDOWS.match(folder):
        path, folder = (unicodedata.normalize("NFC", each).casefold() for each in (path, folder))
    return f"{path}/".startswith(folder.rstrip("/") + "/")


def holds_home(folder: str) -> bool:
    """A session that began in the home folder, or above it, does not make all projects parts of that one."""
    return is_within(normalised("~"), folder)


def from_settings(path: str) -> str:
    """A relative path starts in the home folder."""
    is_relative = not (path.startswith(("/", "~")) or _WINDOWS.match(path))
    return normalised(f"~/{path}" if is_relative else path)


def normalised(folder: str) -> str:
    folder = os.path.expanduser(folder.replace("\0", ""))
    if _WINDOWS.match(folder):
        folder = folder.removeprefix("\\\\?\\").replace("\\", "/")
        return posixpath.normpath(folder[0].upper() + folder[1:])
    return os.path.realpath(folder) if os.path.isabs(folder) else posixpath.normpath(folder)


def locate(cwd: str, remote: str | None = None) -> Project:
    """`remote` is what a log says, which counts where the disk says nothing."""
    folder = normalised(cwd)
    root = _WORKTREE.sub("", folder) or folder
    for start in dict.fromkeys([folder, root, _WORKTREE_BESIDE.sub("", folder)]):
        if os.path.isabs(start) and (found := _repository(start)):
            return Project(folder, found[0], True, remotes.of_repository(found[1]) or remote)
    if not remote and (kept := _WORKTREE_BY_NAME.match(folder)):
        return Project(folder, kept[0], False, namesake=posixpath.basename(kept[0]))
    repository = root != folder and root != os.path.expanduser("~")
    return Project(folder, root, repository, remote, gone=bool(remote))


def _repository(start: str) -> tuple[str, str] | None:
    """Its root, and git's own folder."""
    folder, home = start, os.path.realpath(os.path.expanduser("~"))
    # A home folder kept in git does not make everything in it one project.
    while folder not in ("/", home):
        marker = os.path.join(folder, ".git")
        if os.path.isdir(marker):
            return folder, marker
        if os.path.isfile(marker):
            return _main_checkout(folder, marker)
        folder = os.path.dirname(folder)
    return None


def _main_checkout(folder: str, marker: str) -> tuple[str, str]:
    """A worktree's `.git` file points into its repository; a submodule is a project of its own."""
    if not os.access(marker, os.R_OK):
        return folder, marker
    with open(marker, encoding="utf-8", errors="replace") as file:
        target = normalised(os.path.join(folder, file.readline(4096).removeprefix("gitdir:").strip()))
    common, worktrees, _ = target.rpartition("/worktrees/")
    if not worktrees:
        return folder, target
    is_hidden = os.path.basename(common).startswith(".")
    return os.path.dirname(common) if is_hidden else common.removesuffix(".git"), common
