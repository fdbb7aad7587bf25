"""Which files of a workspace hold notes, and which wing they belong to."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tallboy.errors import InvalidParams
from tallboy.paths import STUB_BACKUP_SUFFIX
from tallboy_agents.instructions import PROJECT_FILES, personal_folder

NAMES = (
    "MEMORY.md",
    "TOOLS.md",
    "USER.md",
    *dict.fromkeys(name for names in PROJECT_FILES.values() for name in names),
    ".github/copilot-instructions.md",
)
DIARY = "memory/*.md"
OPENCLAW_SIGNS = ("SOUL.md", "IDENTITY.md", ".openclaw/workspace-state.json")


class Found(NamedTuple):
    path: Path
    """With symbolic links resolved, which is how hosts name it in `loaded`."""
    place: dict[str, str]
    """The parameters that choose its wing."""
    may_stub: bool = True
    """False for a diary, which no host loads, so a pointer would save nothing."""
    leads_outside: bool = False
    """A link in someone else's repository must not make us read, let alone replace, a file elsewhere."""


def find(paths: Sequence[str]) -> list[Found]:
    """Each of `paths` is a workspace, or one file of any name."""
    found: dict[Path, Found] = {}
    for path in map(Path, paths):
        if path.is_dir():
            files = list(_in_workspace(path))
        elif _exists(path):
            files = [Found(path.resolve(), _place(path.parent))]
        else:
            raise InvalidParams(f"{path} does not exist.")
        if not files:
            raise InvalidParams(f"{path} has none of {', '.join(NAMES)} or {DIARY}. Name the files to index.")
        found |= {file.path: file for file in files if not (file.leads_outside and file.path in found)}
    return list(found.values())


def _in_workspace(folder: Path) -> Iterator[Found]:
    usual = [folder / name for name in NAMES]
    for path in filter(_exists, [*usual, *sorted(folder.glob(DIARY))]):
        real = path.resolve()
        yield Found(real, _place(folder), path in usual, not real.is_relative_to(folder.resolve()))


def _exists(path: Path) -> bool:
    return path.exists() or path.with_name(path.name + STUB_BACKUP_SUFFIX).exists()


def _place(folder: Path) -> dict[str, str]:
    if any(folder.resolve() == Path(personal_folder(agent)).resolve() for agent in PROJECT_FILES):
        return {}  # without a wing, a memory belongs to every wing
    return {"wing": "openclaw"} if _is_openclaws(folder) else {"cwd": str(folder)}


def _is_openclaws(folder: Path) -> bool:
    if folder.name == "memory":
        folder = folder.parent
    named = os.environ.get("OPENCLAW_WORKSPACE_DIR")
    return (
        folder.parent.name.startswith(".openclaw")
        or any((folder / sign).exists() for sign in OPENCLAW_SIGNS)
        or bool(named and Path(named).expanduser().resolve() == folder.resolve())
    )
