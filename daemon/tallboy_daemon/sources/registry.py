"""Every log format by name, and which of them a file is in."""

from pathlib import Path

from tallboy_daemon.sources.base import Source
from tallboy_daemon.sources.formats.aider import Aider
from tallboy_daemon.sources.formats.chatgpt_export import ChatGptExport
from tallboy_daemon.sources.formats.claude_ai_export import ClaudeAiExport
from tallboy_daemon.sources.formats.claude_code import ClaudeCode
from tallboy_daemon.sources.formats.codex import Codex
from tallboy_daemon.sources.formats.copilot_cli import Copilot
from tallboy_daemon.sources.formats.gemini_cli import Gemini
from tallboy_daemon.sources.formats.jsonl import GenericJsonl
from tallboy_daemon.sources.formats.openclaw import OpenClaw
from tallboy_daemon.sources.formats.opencode import OpenCode
from tallboy_daemon.sources.formats.pi import Pi
from tallboy_daemon.sources.formats.text import PlainText, VibeCliText
from tallboy_daemon.sources.formats.vibecli import VibeCli
from tallboy_daemon.sources.toolkit.streams import HEAD_BYTES, read_head

FEW_LINES = 3
LONG_HEAD_BYTES = 4 << 20

SOURCES: dict[str, Source] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "gemini-cli": Gemini(),
    "openclaw": OpenClaw(),  # before pi, whose entries it writes
    "pi": Pi(),
    "copilot-cli": Copilot(),
    "opencode": OpenCode(),
    "chatgpt-export": ChatGptExport(),
    "claude-ai-export": ClaudeAiExport(),
    "vibecli": VibeCli(),
    "aider": Aider(),
    # The formats that take almost anything come last.
    "vibecli-text": VibeCliText(),
    "jsonl": GenericJsonl(),
    "text": PlainText(),
}


def detect(path: Path) -> Source | None:
    """The format of a file of any name. Raises `Unreadable` or `OSError` if it cannot be read."""
    head = read_head(path)
    if (source := _recognising(path, head)) or not head.startswith(b"{") or head.count(b"\n") > FEW_LINES:
        return source
    # The first message may be a long paste, which the head cuts off.
    return _recognising(path, read_head(path, LONG_HEAD_BYTES)) if len(head) > HEAD_BYTES // 2 else None


def _recognising(path: Path, head: bytes) -> Source | None:
    return next((source for source in SOURCES.values() if source.recognises(path, head)), None)
