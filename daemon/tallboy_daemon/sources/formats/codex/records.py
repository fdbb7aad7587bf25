"""The records of a Codex log, and what in them is the harness's own text."""

import re
from typing import Any

import msgspec

from tallboy_daemon.sources.toolkit.content import text_of
from tallboy_daemon.sources.toolkit.tools import is_own_tool, parse_arguments

_INJECTED_OPENINGS = (
    *("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<recommended_plugins>"),
    *("<turn_aborted>", "<subagent_notification>", "<image name=", "<image>", "</image>", "<skill>"),
    *("<user_shell_command>", "<codex_internal_context", "Warning: apply_patch was requested via"),
)
_WRAPPED = re.compile(r"<([a-z]+[_-][\w-]+)[ >].*</\1>\s*", re.DOTALL)
_AUTOMATIC_THREADS = ("subagent", "guardian_review", "memory_consolidation")
_SCRIPTED_TOOL = re.compile(r"\btools\.(\w+)\(")
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_OLDER_REQUEST = re.compile(r"^## My request for Codex:\n?", re.MULTILINE)
_REQUEST = re.compile(r"^## My request(?: for Codex)?:[ \r]*\n?", re.MULTILINE)
_OPENING = re.compile(r"\s*(?:#{1,2} [^\n]*:\r?\n|<[a-z]+[_-][\w-]+[ >])")
"""Whatever is attached, the wrapping begins with its heading or tag."""
_PARTS = re.compile(r"^(?=## [^\n]* \d+\r?$|# [^\n]*:\r?$)", re.MULTILINE)
_COMMENT = re.compile(r"^Comment:", re.MULTILINE)
_PLACE = re.compile(r"^(?:File|Lines|Page URL): ([^\r\n]+)", re.MULTILINE)


class Event(msgspec.Struct, gc=False):
    type: Any = None
    content: Any = None
    target: Any = None
    id: Any = None
    success: Any = None
    status: Any = None
    exit_code: Any = None


class Item(msgspec.Struct, gc=False):
    """Every payload's fields that are needed. One name means different things in different payloads."""

    type: str | None = None
    id: Any = None
    timestamp: Any = None
    cwd: Any = None
    source: Any = None
    thread_source: Any = None
    parent_thread_id: Any = None
    forked_from_id: Any = None
    session_id: Any = None
    git: Any = None
    model: Any = None
    started_at: Any = None
    target: Any = None
    goal: Any = None
    success: Any = None
    status: Any = None
    exit_code: Any = None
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


def field(value: object, *names: str) -> str | None:
    """The text at a path of keys, if there is one."""
    for name in names:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) and value else None


def is_automatic(header: Item) -> bool:
    """Whether Codex started the thread itself. A person's has a plain word for its source."""
    started_by = header.source.keys() if isinstance(header.source, dict) else ()
    return "subagent" in started_by or "internal" in started_by or header.thread_source in _AUTOMATIC_THREADS


def parent_of(header: Item) -> str | None:
    """The thread that an automatic one serves. `session_id` names the root of its tree."""
    spawner = field(header.source, "subagent", "thread_spawn", "parent_thread_id")
    named = (header.parent_thread_id, spawner, header.forked_from_id, header.session_id)
    return next((thread for thread in map(field, named) if thread and thread != header.id), None)


def tool_name(item: Item, kind: str) -> str:
    """A call's name with its namespace. A script that calls Tallboy goes by the name of that tool."""
    name = str(item.name or kind.removesuffix("_call"))
    if name == "exec" and isinstance(item.input, str):
        return next(filter(is_own_tool, _SCRIPTED_TOOL.findall(item.input)), name)
    return f"{item.namespace.rstrip('_')}__{name}" if item.namespace else name


def unwrapped(output: object) -> tuple[str, object]:
    """A tool's output and exit status, taken out of the JSON that the shell and patch tools wrap them in."""
    wrapped = parse_arguments(output) if isinstance(output, str) and output.startswith('{"output"') else None
    if isinstance(wrapped, dict) and wrapped.keys() == {"output", "metadata"}:
        code = wrapped["metadata"].get("exit_code") if isinstance(wrapped["metadata"], dict) else None
        return text_of(wrapped["output"]) + (f"\n[exit code {code}]" if code else ""), code
    return text_of(output["content"] if isinstance(output, dict) and "content" in output else output), None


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


def typed_part(prompt: str) -> str:
    """The request, then each comment that the user left on a diff or a page, after its place."""
    request = _REQUEST.search(prompt) if _OPENING.match(prompt) else None
    if not request:
        return _after_older_request(prompt)
    comments = filter(None, map(_comment, _PARTS.split(prompt[: request.start()])))
    return "\n".join(filter(str.strip, [prompt[request.end() :], *comments]))


def _comment(part: str) -> str | None:
    about, *words = _COMMENT.split(part, maxsplit=1)
    if not (part.startswith("## ") and words and (comment := words[0].strip())):
        return None
    place = ":".join(_PLACE.findall(about))
    return f"[{place}] {comment}" if place else comment


def identity(prompt: str) -> str:
    """What a prompt's item and its event have in common: they join its blocks differently.

    Stored keys are made from this, so it must not follow changes to `typed_part`.
    """
    return "".join(_after_older_request(prompt).split())


def _after_older_request(prompt: str) -> str:
    return _OLDER_REQUEST.split(prompt, maxsplit=1)[-1] if prompt.lstrip().startswith("# ") else prompt
