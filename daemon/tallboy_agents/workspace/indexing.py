"""Makes the memories taken from a file agree with what the file says now."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tallboy.wire import MAX_LIMIT
from tallboy_agents.workspace.finding import Found
from tallboy_agents.workspace.sections import Section, sections
from tallboy_agents.workspace.stubs import NotesFile

Json = dict[str, Any]
Call = Callable[..., Json]
"""Calls a method of the socket with named parameters, leaving out those that are None."""

TAG = "workspace"
_WITHHELD = re.compile(r"\[(?:forgotten|redacted:[^\]\n]+)\]")


@dataclass
class Outcome:
    path: str
    wing: str | None = None
    created: int = 0
    updated: int = 0
    unchanged: int = 0
    archived: int = 0
    stubbed: bool = False
    restored: bool = False
    error: str | None = None


def index(call: Call, found: Found, file: NotesFile, wing: str | None) -> Outcome:
    """A memory keeps its id, and so its pin and tunnels, for as long as its heading stays."""
    outcome = Outcome(str(file.path))
    memories = _indexed(call, outcome.path, wing)
    outcome.wing = wing or next((memory["wing"] for memory in memories), None)
    place = {"wing": outcome.wing} if wing or memories else found.place
    changed, stale = _reconcile(call, sections(file.text), memories, outcome)
    if file.has_diverged:
        stale = []  # the backup may be the only other copy of these
    for section in changed:
        if memory := _take(stale, section, _is_earlier_version):
            call("update", id=memory["id"], text=section.text)
            outcome.updated += 1
        else:
            metadata = {"section": section.heading}
            note = {"text": section.text, "source": outcome.path, "tags": [TAG], "metadata": metadata}
            outcome.wing = call("remember", **note, **place)["wing"]
            outcome.created += 1
    for memory in stale:
        call("update", id=memory["id"], metadata=memory["metadata"] | {"left_file": True})
        outcome.archived += call("archive", ids=[memory["id"]])["changed"]
    return outcome


def _reconcile(
    call: Call, wanted: list[Section], memories: list[Json], outcome: Outcome
) -> tuple[list[Section], list[Json]]:
    """The sections that have no memory, and the unarchived memories that have no section."""
    by_text = {memory["text"]: memory for memory in memories}
    edited = [memory for memory in memories if _WITHHELD.search(memory["text"])]
    changed, kept = [], set()
    for section in wanted:
        memory = by_text.get(section.text) or _take(edited, section, _is_same_but_withheld)
        if memory is None:
            changed.append(section)
            continue
        kept.add(memory["id"])
        # One that the user archived stays so.
        if memory["metadata"].pop("left_file", False):
            call("restore", ids=[memory["id"]])
            call("update", id=memory["id"], metadata=memory["metadata"])
            outcome.updated += 1
        else:
            outcome.unchanged += 1
    return changed, [memory for memory in memories if memory["id"] not in kept and not memory["archived"]]


def _indexed(call: Call, source: str, wing: str | None) -> list[Json]:
    """The file's memories, the unarchived first, and each kind oldest first."""
    memories: list[Json] = []
    filters = {"kind": "memory", "source": source, "tag": TAG, "wing": wing, "limit": MAX_LIMIT}
    for archived in (True, False):
        page = call("list", **filters, archived=archived)
        memories += page["items"]
        while page["cursor"]:
            page = call("list", **filters, archived=archived, cursor=page["cursor"])
            memories += page["items"]
    return memories[::-1]


def _take(memories: list[Json], section: Section, matches: Callable[[Json, Section], bool]) -> Json | None:
    at = next((at for at, memory in enumerate(memories) if matches(memory, section)), None)
    return None if at is None else memories.pop(at)


def _is_earlier_version(memory: Json, section: Section) -> bool:
    return bool(memory["metadata"].get("section") == section.heading)


def _is_same_but_withheld(memory: Json, section: Section) -> bool:
    """What was redacted or forgotten differs from the file for good, and must not be written again."""
    first, *middle, last = _WITHHELD.split(memory["text"])
    gaps = "".join(f"(?>.+?{re.escape(part)})" for part in middle)
    return bool(re.fullmatch(f"{re.escape(first)}{gaps}.+{re.escape(last)}", section.text, re.DOTALL))
