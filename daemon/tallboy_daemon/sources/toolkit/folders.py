"""Where desktop programs keep their data on Linux and macOS, and which project an editor had open."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from tallboy.agents import EDITORS
from tallboy_daemon.sources.base import named_folder
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.records import optional_document

_URI = re.compile(r"[a-z][a-z+.-]+://[^/]*(?:/(?=[A-Za-z](?::|%3[Aa])))?")


def data_home(home: Path, environment: Mapping[str, str]) -> Path:
    return named_folder(home, environment, "XDG_DATA_HOME", home / ".local" / "share")


def with_macos(home: Path, linux: Path) -> list[Path]:
    """A program's parent folder on Linux, and the one that takes its place on macOS."""
    macos = home / "Library" / "Application Support"
    return [linux, macos] if macos.is_dir() else [linux]


def editor_folders(
    home: Path, environment: Mapping[str, str], editors: Iterable[str] = EDITORS
) -> list[Path]:
    """The `User` folders of editors of the VS Code family."""
    parents = with_macos(home, named_folder(home, environment, "XDG_CONFIG_HOME", home / ".config"))
    folders = [parent / editor / "User" for parent in parents for editor in editors]
    return [*folders, home / ".vscode-server" / "data" / "User"] if "Code" in editors else folders


def local_path(place: object) -> str | None:
    """A path, a URI or VS Code's object for one, as a path on the machine that has the files."""
    if isinstance(place, dict):
        return string(place.get("fsPath")) or string(place.get("path"))
    if isinstance(place, str) and (scheme := _URI.match(place)):
        return unquote(place[scheme.end() :]) or None
    return string(place)


def workspace_folder(storage: Path) -> str | None:
    """The project of a `workspaceStorage/<hash>`. With several folders open, the first that is listed."""
    described = optional_document(storage / "workspace.json")
    if (folder := local_path(described.get("folder"))) or not (
        file := local_path(described.get("workspace"))
    ):
        return folder
    listed = optional_document(Path(file)).get("folders")
    if isinstance(listed, list) and listed and isinstance(listed[0], dict):
        return str(Path(file).parent / (local_path(listed[0].get("path") or listed[0].get("uri")) or ""))
    return str(Path(file).parent) if file.endswith(".code-workspace") else None


def fits(path: Path, patterns: tuple[str, ...]) -> bool:
    """Whether a path ends as one of the patterns does, in which `*` stands for part of a name."""
    return _endings(patterns).search(path.as_posix()) is not None


def leads_to(folder: Path, patterns: tuple[str, ...]) -> bool:
    """Whether a folder lies on the way to a file that fits."""
    return fits(folder, _parents(patterns))


@cache
def _parents(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple({str(parent) for pattern in patterns for parent in Path(pattern).parents[:-1]})


@cache
def _endings(patterns: tuple[str, ...]) -> re.Pattern[str]:
    choices = "|".join(re.escape(pattern).replace(r"\*", "[^/]*") for pattern in patterns)
    return re.compile(rf"(?:^|/)(?:{choices})\Z")
