"""The instruction files that each host loads by itself, whose memories it need not be told again.

Hooks call this before every prompt, so it imports nothing that Python has not loaded already.
The OpenClaw plugin has its own list, in openclaw/workspace.js.
"""

import os

STUB_MARK = "<!-- tallboy:stub -->"
"""A line of every file that `index-workspace --stub` has replaced with a pointer."""
READ_BYTES = 1 << 20
MAX_FILES = 100
"""As many as `context` takes."""

PROJECT_FILES = {
    "claude-code": ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
    "codex": ("AGENTS.md", "AGENTS.override.md"),
    "gemini-cli": ("GEMINI.md",),
}


def personal_folder(agent: str) -> str:
    """Where a host keeps its settings, and the instructions that hold for every project."""
    if agent == "claude-code":
        folder = os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"
    elif agent == "codex":
        folder = os.environ.get("CODEX_HOME") or "~/.codex"
    else:
        folder = os.path.join(os.environ.get("GEMINI_CLI_HOME") or "~", ".gemini")
    return os.path.abspath(os.path.expanduser(folder))


def loaded_files(agent: str, cwd: str) -> list[str]:
    """The value of `loaded` for a host at work in `cwd`. A stubbed file is not in it."""
    folders = [os.path.abspath(cwd)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    folders.append(personal_folder(agent))
    waiting = [os.path.join(folder, name) for folder in folders for name in PROJECT_FILES[agent]]
    is_whole: dict[str, bool] = {}
    while waiting and len(is_whole) < MAX_FILES:
        path = waiting.pop(0)
        text = _read(path)
        if text is None or (real := os.path.realpath(path)) in is_whole:
            continue
        is_whole[real] = not is_stub(text)
        if agent != "codex":
            folder = os.path.dirname(path)
            waiting += [os.path.join(folder, os.path.expanduser(line[1:])) for line in import_lines(text)]
    return [path for path, whole in is_whole.items() if whole]


def is_stub(text: str) -> bool:
    return STUB_MARK in text.splitlines()


def import_lines(text: str) -> list[str]:
    """Lines such as `@AGENTS.md`, which make Claude Code and Gemini CLI load another file."""
    lines = (line.rstrip() for line in text.splitlines() if line.startswith("@"))
    return [line for line in lines if " " not in line and line.endswith(".md") and line.isprintable()]


def _read(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return file.read(READ_BYTES).decode(errors="replace").removeprefix("\ufeff")
    except OSError:
        return None  # then the host cannot load it either
