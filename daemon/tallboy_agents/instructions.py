"""The instruction files that each host loads by itself, whose memories it need not be told again.

Hooks call this before every prompt, so it imports nothing that Python has not loaded already.
The OpenClaw plugin has its own list, in openclaw/workspace.js.
"""

import os
import re
from itertools import islice

from tallboy.agents import AGENTS

STUB_MARK = "<!-- tallboy:stub -->"
"""A line of every file that `index-workspace --stub` has replaced with a pointer."""
READ_BYTES = 1 << 20
MAX_FILES = 100
"""As many as `context` takes."""
MEMORY_LINES = 200
"""Claude Code loads no more of its own memory."""

PROJECT_FILES = {agent.name: agent.instructions for agent in AGENTS if agent.instructions}
FOLDERS = {agent.name: agent.folder for agent in AGENTS if agent.folder}
IMPORTING = ("claude-code", "gemini-cli", "qwen-code")


def personal_folder(agent: str) -> str:
    """Where a host keeps its settings, and the instructions that hold for every project."""
    return first_place(FOLDERS[agent])


def first_place(places: str) -> str:
    """Of the paths between `|`, the first that begins with a variable that is set, or else the last."""
    *moved, folder = places.split("|")
    for place in reversed(moved):
        variable, _, rest = place.removeprefix("$").partition("/")
        value = os.environ.get(variable, "")
        if os.path.isabs(value) if variable.startswith("XDG_") else value:
            folder = os.path.join(value, rest)
    return os.path.abspath(os.path.expanduser(folder))


def loaded_files(agent: str, cwd: str) -> list[str]:
    """The value of `loaded` for a host at work in `cwd`. A stubbed file is not in it."""
    folders = [os.path.abspath(cwd)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    personal = personal_folder(agent)
    if agent == "claude-code":
        waiting = _claude_files(folders, personal)
    else:
        waiting = _existing([*folders, personal], PROJECT_FILES.get(agent, ()))
    # Claude Code lets a project import from outside the working directory only after an approval that we cannot see.
    unconfined = {path for path in waiting if agent != "claude-code" or path.startswith(personal + os.sep)}
    is_whole: dict[str, bool] = {}
    while waiting and len(is_whole) < MAX_FILES:
        path = waiting.pop(0)
        text = _read(path)
        if text is None or (real := os.path.realpath(path)) in is_whole:
            continue
        is_whole[real] = not is_stub(text)
        for name in imports(text) if agent in IMPORTING else ():
            imported = os.path.normpath(os.path.join(os.path.dirname(path), os.path.expanduser(name)))
            if path in unconfined:
                unconfined.add(imported)
            if path in unconfined or imported.startswith(os.path.join(folders[0], "")):
                waiting.append(imported)
    return [path for path, whole in is_whole.items() if whole]


def _existing(folders: list[str], names: tuple[str, ...]) -> list[str]:
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return list(filter(os.path.isfile, paths))


def _claude_files(folders: list[str], personal: str) -> list[str]:
    """`folders` are the working directory and those above it."""
    own = os.path.join(personal, "CLAUDE.md")
    files = [path for path in _existing(folders, PROJECT_FILES["claude-code"]) if path != own]
    files = [*(files or _existing(folders, ("AGENTS.md",))), own]
    project = next((each for each in folders if os.path.exists(os.path.join(each, ".git"))), folders[0])
    memory = os.path.join(personal, "projects", re.sub("[^A-Za-z0-9]", "-", project), "memory", "MEMORY.md")
    if len((_read(memory) or "").splitlines()) <= MEMORY_LINES:
        files.append(memory)
    for settings in [*(os.path.join(folder, ".claude") for folder in folders), personal]:
        files += _rules(os.path.join(settings, "rules"))
    return files


def _rules(top: str) -> list[str]:
    """A rule with `paths` in its front matter waits until the agent opens such a file."""
    walk = islice(os.walk(top, followlinks=True), MAX_FILES)  # Links may lead in a circle.
    paths = (
        os.path.join(at, name) for at, _, names in walk for name in sorted(names) if name.endswith(".md")
    )
    conditional = r"---\s*?\n(?:(?!---).*\n)*?paths\s*:"
    return [path for path in islice(paths, MAX_FILES) if not re.match(conditional, _read(path) or "")]


def is_stub(text: str) -> bool:
    return STUB_MARK in text.splitlines()


def imports(text: str) -> list[str]:
    """What `@path` names in Markdown's running text, which makes some agents load that file."""
    if "@" not in text:
        return []
    fenced = r"^[ \t]*(?P<fence>`{3,}|~{3,})[^`\n]*$.*?(?:^[ \t]*(?P=fence)|\Z)"
    quoted = rf"{fenced}|<!--.*?(?:-->|\Z)|``[^\n]*?``|`[^`\n]*`"
    words = re.findall(
        r"(?<!\S)@((?:\\ |[^\s#])+)", re.sub(quoted, " ", text, flags=re.MULTILINE | re.DOTALL)
    )
    return [word.replace("\\ ", " ") for word in dict.fromkeys(words) if word.isprintable()]


def _read(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read(READ_BYTES).decode(errors="replace").removeprefix("\ufeff")
    except OSError:
        return None  # then the host cannot load it either
