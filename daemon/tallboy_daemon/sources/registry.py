"""Every log format by name, and which of them a file is in."""

from collections.abc import Collection
from pathlib import Path
from pkgutil import resolve_name

from tallboy.agents import AGENTS
from tallboy_daemon.sources.base import Source
from tallboy_daemon.sources.toolkit.streams import HEAD_BYTES, read_head

FEW_LINES = 3
LONG_HEAD_BYTES = 4 << 20

SOURCES: dict[str, Source] = {
    agent.name: resolve_name(f"tallboy_daemon.sources.formats.{agent.source}")() for agent in AGENTS
}
FIRST_FORMATS = frozenset(
    ("claude-code", "codex", "gemini-cli", "openclaw", "pi", "copilot-cli", "opencode", "chatgpt-export",
     "claude-ai-export", "vibecli", "aider", "vibecli-text", "jsonl", "text")
)  # fmt: skip
"""Those of the first release, which took some logs of the later ones for their own."""


def detect(path: Path, among: Collection[str] = SOURCES.keys()) -> Source | None:
    """The format of a file of any name. Raises `Unreadable` or `OSError` if it cannot be read."""
    head = read_head(path)
    source = _recognising(path, head, among)
    # The first message may be a long paste, which the head cuts off.
    if (
        not source
        and head.startswith(b"{")
        and head.count(b"\n") <= FEW_LINES
        and len(head) > HEAD_BYTES // 2
    ):
        return _recognising(path, read_head(path, LONG_HEAD_BYTES), among)
    return source


def _recognising(path: Path, head: bytes, among: Collection[str]) -> Source | None:
    sources = (source for name, source in SOURCES.items() if name in among)
    return next((source for source in sources if source.recognises(path, head)), None)
