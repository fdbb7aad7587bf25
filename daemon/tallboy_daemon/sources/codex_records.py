"""The records of a Codex log, and what in them is the harness's own text."""

import re
from typing import Any

import msgspec

from tallboy_daemon.sources.content import text_of
from tallboy_daemon.sources.tools import is_own_tool, parse_arguments

_INJECTED_OPENINGS = (
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<recommended_plugins>"),
    *("<turn_aborted>", "<subagent_notification>", "<image name=", "<image>", "</image>", "<skill>"),
    *("<user_shell_command>", "<codex_internal_context", "Warning: apply_patch was requested via"),
)
_WRAPPED = re.compile(r"<([a-z]+[_-][\w-]+)[ >].*</\1>\s*", re.DOTALL)
_IDE_REQUEST = re.compile(r"^## My request for Codex:\n?", re.MULTILINE)
_SCRIPTED_TOOL = re.compile(r"\btools\.(\w+)\(")
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")


class Event(msgspec.Struct, gc=False):
    type: Any = None
    content: Any = None


class Item(msgspec.Struct, gc=False):
    """Every payload's fields that are needed. One name means different things in different payloads."""

    type: str | None = None
    id: Any = None
    timestamp: Any = None
    cwd: Any = None
    source: Any = None
    subagent_history_start_ordinal: int | None = None
    turn_id: Any = None
    thread_name: Any = None
    role: Any = None
    content: Any = None
    summary: Any = None
    message: Any = None
    item: Event | None = None
    name: Any = None
    namespace: Any = None
    call_id: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    labels: Any = msgspec.field(default=None, name="internal_chat_message_metadata_passthrough")


class Line(Item, gc=False):
    """An envelope; or, in the flat shape, itself the item."""

    ordinal: int | None = None
    payload: Item | None = None
    record_type: str | None = None


def looks_injected(text: str) -> bool:
    return text.lstrip().startswith(_INJECTED_OPENINGS) or _WRAPPED.fullmatch(text) is not None


def typed_part(text: str) -> str:
    """A prompt without the editor's context that the IDE extension puts before it."""
    return _IDE_REQUEST.split(text, maxsplit=1)[-1] if text.lstrip().startswith("# ") else text


def tool_name(item: Item, kind: str) -> str:
    """A call's name with its namespace. A script that calls Tallboy goes by the name of that tool."""
    name = str(item.name or kind.removesuffix("_call"))
    if name == "exec" and isinstance(item.input, str):
        return next(filter(is_own_tool, _SCRIPTED_TOOL.findall(item.input)), name)
    return f"{item.namespace.rstrip('_')}__{name}" if item.namespace else name


def output_text(output: object) -> str:
    """A tool's output, taken out of the JSON that the shell and patch tools wrap it in."""
    wrapped = parse_arguments(output) if isinstance(output, str) and output.startswith('{"output"') else None
    if isinstance(wrapped, dict) and wrapped.keys() == {"output", "metadata"}:
        code = wrapped["metadata"].get("exit_code") if isinstance(wrapped["metadata"], dict) else None
        return text_of(wrapped["output"]) + (f"\n[exit code {code}]" if code else "")
    return text_of(output["content"] if isinstance(output, dict) and "content" in output else output)


def answers_in(output: object) -> str | None:
    """What the person chose or typed, if this is the output of the tool that asks them questions."""
    if not isinstance(output, str) or not output.startswith('{"answers"'):
        return None
    try:
        answers = msgspec.json.decode(output, type=dict[str, dict[str, dict[str, list[str]]]])["answers"]
    except msgspec.DecodeError:
        return None
    return "\n".join(f"{name}: {text}" for name, one in answers.items() for text in one.get("answers", ()))


def time_in_id(identifier: object) -> int | None:
    """When a thread or turn began: their ids are version 7 UUIDs, which open with epoch milliseconds."""
    found = _UUID_7.fullmatch(identifier) if isinstance(identifier, str) else None
    return int(found[1] + found[2], 16) if found else None
