"""Invented Claude Code logs."""

import uuid

from tests.support.logs import write_log


def session_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, str(name)))


def said(text, key=None, role="user", second=0, cwd="/src/kiln"):
    """One record. `text` may be a list of blocks."""
    return {
        "type": role,
        "uuid": session_id(key or text),
        "timestamp": f"2026-05-01T10:{second // 60 % 60:02}:{second % 60:02}Z",
        "cwd": cwd,
        "message": {"role": role, "content": text},
    }


def tool_result(text, key):
    return said([{"type": "tool_result", "tool_use_id": key, "content": text}], key)


def claude_log(home, name, *records):
    return write_log(home / ".claude" / "projects" / "-src-kiln" / f"{session_id(name)}.jsonl", *records)
