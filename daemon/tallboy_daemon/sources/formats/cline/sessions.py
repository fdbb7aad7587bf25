"""Cline's sessions: a file that describes one, and a file of messages for its agent and for each subagent."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tallboy_daemon.runtime import remotes
from tallboy_daemon.sources.base import Batch, Cursor
from tallboy_daemon.sources.formats.cline.messages import MessageParser
from tallboy_daemon.sources.formats.cline.tasks import history_of
from tallboy_daemon.sources.toolkit.decoding import string
from tallboy_daemon.sources.toolkit.records import list_in, optional_document, read_document
from tallboy_daemon.sources.toolkit.rewritten import read_rewritten

SUFFIX = ".messages.json"


def read_session(
    path: Path, cursor: Cursor | None, roots: Callable[[Path, Mapping[str, str]], list[Path]]
) -> Iterator[Batch]:
    document, name = read_document(path, dict), path.name.removesuffix(SUFFIX)
    messages = list_in(document, "messages", path)
    led = document.get("agent") in ("subagent", "teammate")
    session = path.parent.name if led else name
    about = optional_document(path.with_name(f"{session}.json"))
    parser = MessageParser(path, session, subagent=session != name)
    parser.cwd = string(about.get("cwd")) or string(about.get("workspace_root"))
    parser.set_time(about.get("started_at"))
    conversation = parser.conversation
    with parser.one_record():
        metadata = about.get("metadata") or {}
        conversation.title = string(metadata.get("title"))
        conversation.remote = remotes.normalised((metadata.get("git") or {}).get("url"))
        parser.branch = string((metadata.get("git") or {}).get("branch"))
    if led and session == name:
        conversation.automatic, conversation.parent = True, string(about.get("parent_session_id"))
    tasks = (root / name for root in roots(Path.home(), os.environ) if root.name == "tasks")
    history = next(filter(None, map(history_of, tasks)), [])
    converted = max((cursor or {}).get("converted", 0), _converted(messages, history))
    for message in messages[converted:]:
        parser.take(message)
    for batch in read_rewritten(parser, cursor):
        batch.cursor["converted"] = converted  # The task may be deleted later.
        yield batch


def _converted(messages: list[Any], history: list[Any]) -> int:
    """How many messages came from the task that was resumed as this session, whose own files give them."""
    replies = set(map(_reply, history))
    count = 0
    for index, reply in enumerate(map(_reply, messages)):
        if reply is not None and reply not in replies:
            break
        count = count if reply is None else index + 1
    return count


def _reply(message: object) -> str | None:
    """What a reply keeps when it is converted: its words, and the ids of its calls."""
    if not isinstance(message, dict) or message.get("role") != "assistant":
        return None
    content = message.get("content")
    if not isinstance(content, list):
        return str(content)
    blocks = (
        block for block in content if isinstance(block, dict) and block.get("type") in ("text", "tool_use")
    )
    return "".join(str(block.get("text") or block.get("id") or "") for block in blocks)
