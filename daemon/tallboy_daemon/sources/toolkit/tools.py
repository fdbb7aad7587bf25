"""Tool calls: how they read, which files they change, and which are Tallboy's own."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tallboy_daemon.sources.base import FileChange
from tallboy_daemon.sources.toolkit.content import compact_json, media_of
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads

_OWN_TOOL = re.compile(
    r"tallboy|(?<![a-z0-9])dali[^a-z0-9]+(search|store|search_memory|store_memory|forget_memory"
    r"|search_by_type|list_recent_memories|get_session_summary|get_audit_log)$",
    re.IGNORECASE,
)
_PATCHED_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_PATCH_CHANGES = {"Add": "create", "Update": "modify", "Delete": "delete"}
_BUILT_IN = re.compile(r"^(?:file_system\.|developer__|builtin_)")
"""What some agents put before the names of their own tools."""
_WRITING_TOOLS = {
    "write", "writefile", "create", "createfile", "createnewfile", "newfilecreated", "writetofile", "fswrite",
    "texteditor",
}  # fmt: skip
_EDITING_TOOLS = {
    "edit", "multiedit", "editfile", "replace", "strreplace", "notebookedit", "editor", "editfilev2",
    "searchreplace", "searchandreplace", "replaceinfile", "replacestringinfile", "inserteditintofile",
    "insertcontent", "applydiff", "applieddiff", "editexistingfile", "editedexistingfile",
    "singlefindandreplace", "fsappend", "patch", "strreplacefile", "replacefilecontent",
    "multireplacefilecontent",
}  # fmt: skip
_PATH_FIELDS = (
    "file_path", "filePath", "path", "notebook_path", "filepath", "relativeWorkspacePath", "target_file",
    "TargetFile",
)  # fmt: skip
_OLD_FIELDS = ("old_string", "oldString", "oldText", "old_str", "old_text", "old", "before", "TargetContent")
_NEW_FIELDS = (
    "new_string", "newString", "newText", "new_str", "new_text", "new_source", "new", "after",
    "ReplacementContent",
)  # fmt: skip


def is_own_tool(name: str) -> bool:
    """Whether a tool, named with any namespace before it, is Tallboy's: its traffic is recall, not news."""
    return _OWN_TOOL.search(name) is not None


def parse_arguments(arguments: object) -> object:
    """Arguments that were logged as a JSON string, decoded. Any other string is free-form input."""
    if not isinstance(arguments, str) or not arguments.lstrip().startswith("{"):
        return arguments
    try:
        return loads(arguments)
    except BAD_RECORD:
        return arguments


def render_call(name: str, arguments: object) -> str:
    """The tool's name, then a `name: value` line for each argument, with strings as they were written."""
    return "\n".join([name, *_argument_lines("", arguments)])


def file_changes(name: str, arguments: object) -> tuple[FileChange, ...]:
    """The files that a call to an editing tool, or any call that carries a patch, asks to change."""
    tool = _BUILT_IN.sub("", name).lower().replace("_", "")
    if isinstance(arguments, dict) and (path := _first(arguments, _PATH_FIELDS)):
        if (action := arguments.get("command", "create")) == "view":
            return ()
        if tool in _WRITING_TOOLS and action in ("create", "write"):
            content = _first(arguments, ("content", "file_text", "CodeContent", "contents"))
            return (FileChange(path, "create", len(content.splitlines())),)
        unwrapped_patch = tool == "applypatch" and not any(_patches(arguments))
        if tool in _EDITING_TOOLS or tool in _WRITING_TOOLS or unwrapped_patch:
            edits = arguments.get("edits") or arguments.get("edit") or arguments.get("ReplacementChunks")
            edits = edits if isinstance(edits, list | dict) else arguments
            counts = [_edited_lines(edit) for edit in (edits if isinstance(edits, list) else [edits])]
            return (FileChange(path, "modify", sum(c[0] for c in counts), sum(c[1] for c in counts)),)
    return tuple(change for patch in _patches(arguments) for change in _patch_changes(patch))


def _patches(arguments: object) -> Iterator[str]:
    return (text for text in strings_in(arguments) if "*** Begin Patch" in text)


def _argument_lines(label: str, value: object) -> Iterator[str]:
    if isinstance(value, dict) and (value or not label):
        if label and ("data" in value or "source" in value) and (media := media_of(value)):
            yield f"{label}: {media}"
            return
        for name, inner in value.items():
            yield from _argument_lines(f"{label}.{name}" if label else name, inner)
    elif isinstance(value, list) and any(isinstance(inner, str | dict | list) for inner in value):
        for index, inner in enumerate(value):
            yield from _argument_lines(f"{label}[{index}]", inner)
    elif label or value not in (None, ""):
        text = value if isinstance(value, str) else compact_json(value)
        yield f"{label}: {text}" if label else text


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def _first(arguments: Mapping[str, Any], names: tuple[str, ...]) -> str:
    return next((value for name in names if isinstance(value := arguments.get(name), str)), "")


def _edited_lines(edit: object) -> tuple[int, int]:
    """Lines added and removed, leaving out the context that both sides share at their ends."""
    if not isinstance(edit, dict):
        return 0, 0
    old, new = _first(edit, _OLD_FIELDS).splitlines(), _first(edit, _NEW_FIELDS).splitlines()
    for _ in ("end", "start"):
        while old and new and old[-1] == new[-1]:
            del old[-1], new[-1]
        old.reverse()
        new.reverse()
    return len(new), len(old)


def _patch_changes(patch: str) -> Iterator[FileChange]:
    if "*** Begin Patch\\n" in patch:  # quoted in a script
        patch = patch.replace("\\n", "\n")
    _, *parts = _PATCHED_FILE.split(patch.partition("*** End Patch")[0])
    for action, path, body in zip(parts[0::3], parts[1::3], parts[2::3], strict=True):
        yield FileChange(path.strip(), _PATCH_CHANGES[action], body.count("\n+"), body.count("\n-"))
