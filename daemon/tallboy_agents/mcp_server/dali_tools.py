"""Dali's tools, with its arguments, defaults and results. Its projects are our wings."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tallboy.errors import NotFound
from tallboy.methods.memories import Remember
from tallboy.methods.privacy import Archive, Audit, AuditEntry, Forget
from tallboy.methods.reading import Get, List, Search, Sessions
from tallboy.records import Hit, Item
from tallboy.wire import MAX_LIMIT
from tallboy.words import MemoryType
from tallboy_agents.mcp_server.link import CLIENT, Link
from tallboy_agents.mcp_server.tool import Tool, about

OWN_PROJECT_BOOST = 1.15
NO_CONTENT = "(empty)"
FORGET_ACTIONS = {"archive": "archive_memory", "forget": "permanent_delete"}

Type = Annotated[MemoryType, about("What kind of memory it is.")]
Project = Annotated[str | None, about("Only this project. The default is every project.")]
Limit = Annotated[int, about("The most results to return.")]


def timestamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def preview(memory: Item, characters: int = 200) -> str:
    return memory.summary or memory.text[:characters]


def _entry(number: int, label: str, memory: Item) -> str:
    tags = f" | Tags: {', '.join(memory.tags)}" if memory.tags else ""
    return (
        f"[{number}] {label}{preview(memory)}\n    ID: {memory.id} | Created: {timestamp(memory.time)}{tags}"
    )


def record(memory: Item) -> dict[str, Any]:
    return {
        "id": memory.id,
        "type": memory.type,
        "content": memory.text,
        "summary": memory.summary,
        "session_id": memory.session,
        "project": memory.wing,
        "tags": memory.tags or [],
        "metadata": memory.metadata or {},
        "created_at": timestamp(memory.time),
        "archived": memory.archived,
    }


def indented(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=2).decode()


class StoreMemory(Tool, kw_only=True):
    """Save a note for later sessions: a decision and its reason, a preference, a lesson, a fix.
    The conversation is recorded anyway, so save conclusions, worded to stand on their own."""

    name = "store_memory"
    read_only = False
    type: Type
    content: Annotated[str, about("The note in full.")]
    summary: Annotated[str | None, about("One line, shown in lists in place of the content.")] = None
    session_id: Annotated[str | None, about("The session that it belongs to.")] = None
    project: Annotated[str | None, about("The default is the current project.")] = None
    tags: Annotated[list[str], about("Words to find it by.")] = []
    metadata: Annotated[dict[str, Any], about("Anything else to keep with it.")] = {}
    file_path: Annotated[str | None, about("For a file_change: the file.")] = None
    change_type: Annotated[str | None, about("For a file_change: create, modify or delete.")] = None
    diff_summary: Annotated[str | None, about("For a file_change: what changed.")] = None
    lines_added: Annotated[float | None, about("For a file_change.")] = None
    lines_removed: Annotated[float | None, about("For a file_change.")] = None

    async def run(self, link: Link) -> str:
        change = self._file_change()
        memory = await link.call(
            Remember(
                text=self._text(),
                type=self.type,
                summary=self.summary or None,
                session=self.session_id or None,
                wing=self.project or link.project,
                tags=[tag for tag in self.tags if tag],
                metadata=self.metadata | change,
            )
        )
        # Dali's reply has the metadata that was given, without the file's fields.
        added = change.keys() - self.metadata.keys()
        memory.metadata = {key: value for key, value in (memory.metadata or {}).items() if key not in added}
        if not self.content.strip():
            memory.text = self.content
        return indented(record(memory))

    def _text(self) -> str:
        """Dali takes blank content and `remember` does not, so the next best description stands in."""
        texts = (self.content, self.summary, self.diff_summary, self.file_path)
        return next((text for text in texts if text and text.strip()), NO_CONTENT)

    def _file_change(self) -> dict[str, Any]:
        if self.type != "file_change" or not self.file_path:
            return {}
        return {
            "file_path": self.file_path,
            "change_type": self.change_type or "modify",
            "diff_summary": self.diff_summary,
            "lines_added": round(self.lines_added or 0),
            "lines_removed": round(self.lines_removed or 0),
        }


class SearchMemory(Tool, kw_only=True):
    """Find saved notes by meaning and keyword. Use it before deciding something that may have been
    decided before. For what was said in past conversations, use tallboy_search."""

    name = "search_memory"
    query: Annotated[str, about("What to look for, in plain words.")]
    limit: Annotated[Limit, Meta(ge=0)] = 10
    project: Project = None
    min_relevance: Annotated[float, about("From 0 to 1. Unrelated text scores about 0.5.")] = 0.3

    async def run(self, link: Link) -> str:
        hits = await self._hits(link) if self.limit else []
        favoured = None if self.project else await link.own_wing()
        scored = [
            (_boosted(relevance) if favoured and hit.wing == favoured else min(1, relevance), hit)
            for hit in hits
            if (relevance := _relevance(hit)) >= self.min_relevance
        ]
        scored.sort(key=lambda pair: -pair[0])
        entries = (
            _entry(n, f"(relevance: {r:g}) [{hit.type}] ", hit) for n, (r, hit) in enumerate(scored, 1)
        )
        return "\n\n".join(entries) or "No relevant memories found."

    async def _hits(self, link: Link) -> list[Hit]:
        search = Search(
            query=self.query,
            kind="memory",
            wing=self.project or None,
            strict=True,
            limit=min(self.limit, MAX_LIMIT),
        )
        return (await link.call(search)).hits


def _relevance(hit: Hit) -> float:
    """Dali's scale. A hit without a vector matched by keyword, so it too counts as better than unrelated."""
    return round((1 + (hit.score if hit.similarity is None else hit.similarity)) / 2, 3)


def _boosted(relevance: float) -> float:
    return min(1, round(relevance * OWN_PROJECT_BOOST, 3))


class SearchByType(Tool, kw_only=True):
    """List saved notes of one type, newest first, such as every decision of a project."""

    name = "search_by_type"
    type: Type
    query: Annotated[str | None, about("Only notes whose content, summary or tags contain this.")] = None
    limit: Limit = 20
    project: Project = None

    async def run(self, link: Link) -> str:
        wanted = List(kind="memory", type=self.type, wing=self.project or None, contains=self.query or None)
        memories = await link.collect(wanted, self.limit)
        entries = (_entry(number, "", memory) for number, memory in enumerate(memories, 1))
        return "\n\n".join(entries) or f"No {self.type} memories found."


class ListRecentMemories(Tool, kw_only=True):
    """List the latest saved notes, newest first. Use it to catch up on recent work."""

    name = "list_recent_memories"
    limit: Limit = 20
    type: Annotated[MemoryType | None, about("Only this kind of memory.")] = None
    project: Project = None

    async def run(self, link: Link) -> str:
        memories = await link.collect(
            List(kind="memory", type=self.type, wing=self.project or None), self.limit
        )
        entries = (_entry(number, f"[{memory.type}] ", memory) for number, memory in enumerate(memories, 1))
        return "\n\n".join(entries) or "No memories found."


class GetSessionSummary(Tool, kw_only=True):
    """Show one session: its project, its times, and the notes saved in it."""

    name = "get_session_summary"
    session_id: Annotated[str, about("The session's id.")]

    async def run(self, link: Link) -> str:
        memories = await session_memories(link, self.session_id)
        head = await self._head(link, memories) if self.session_id else None
        if not head:
            return f"Session {self.session_id} not found."
        lines = (f"  {n}. [{memory.type}] {preview(memory, 150)}" for n, memory in enumerate(memories, 1))
        return f"{head}\nMemories ({len(memories)}):\n" + ("\n".join(lines) or "No memories recorded.")

    async def _head(self, link: Link, memories: list[Item]) -> str | None:
        """From the recorded conversation; a session known only from its memories begins with the first."""
        recorded = await link.aside.call(Sessions(session=self.session_id))
        if session := next((found for found in recorded.items if found.id == self.session_id), None):
            return self._lines(
                session.wing, timestamp(session.started), timestamp(session.ended), session.title
            )
        known = memories or (await link.aside.call(List(session=self.session_id, archived=True))).items[::-1]
        return self._lines(known[0].wing, timestamp(known[0].time), "ongoing", None) if known else None

    def _lines(self, wing: str | None, started: str, ended: str, title: str | None) -> str:
        return (
            f"Session: {self.session_id}\nProject: {wing or 'N/A'}\n"
            f"Started: {started}\nEnded: {ended}\nSummary: {title or 'N/A'}\n"
        )


async def session_memories(link: Link, session: str) -> list[Item]:
    """Oldest first."""
    return (await link.collect(List(kind="memory", session=session)))[::-1] if session else []


class ForgetMemory(Tool, kw_only=True):
    """Archive a saved note that is wrong or out of date. Erase it for good only if the user asks."""

    name = "forget_memory"
    read_only = False
    destructive = True
    id: Annotated[str, about("The note's id.")]
    permanent: Annotated[bool, about("Erase it, leaving no copy. An archived note can be restored.")] = False

    async def run(self, link: Link) -> str:
        verb = "permanently deleted" if self.permanent else "archived"
        try:
            done = bool(self.id) and await self._forget(link)
        except NotFound:
            done = False
        return f"Memory {self.id} {verb}." if done else f"Memory {self.id} not found or already {verb}."

    async def _forget(self, link: Link) -> bool:
        # Recorded history is the user's to erase, not a model's.
        if (await link.aside.call(Get(id=self.id))).kind != "memory":
            return False
        if self.permanent:
            return (await link.call(Forget(ids=[self.id]))).memories > 0
        return (await link.call(Archive(ids=[self.id]))).changed > 0


class GetAuditLog(Tool, kw_only=True):
    """List past uses of these tools, newest first: when, which, and how long each took."""

    name = "get_audit_log"
    action_type: Annotated[str | None, about("A tool's name, archive_memory or permanent_delete.")] = None
    tool_name: Annotated[str | None, about("Only uses of this tool.")] = None
    session_id: Annotated[str | None, about("Only this session.")] = None
    since: Annotated[str | None, about("An ISO 8601 date or time.")] = None
    until: Annotated[str | None, about("An ISO 8601 date or time, inclusive.")] = None
    limit: Annotated[int, about("The most entries to return.")] = 50
    offset: Annotated[int, Meta(ge=0), about("How many entries to skip.")] = 0

    async def run(self, link: Link) -> str:
        wanted = Audit(session=self.session_id or None, since=self.since or None, until=self.until or None)
        entries = await link.aside.collect(wanted)
        matching = [entry for entry in entries if self._matches(entry)]
        shown = matching[self.offset :][: self.limit if self.limit >= 0 else None]
        if not shown:
            return "No audit log entries found."
        head = f"Showing {len(shown)} of {len(matching)} entries (offset {self.offset}):\n\n"
        return head + "\n".join(map(_line, shown))

    def _matches(self, entry: AuditEntry) -> bool:
        tool = _tool(entry)
        return (
            bool(tool)
            and self.tool_name in (None, "", tool)
            and self.action_type in (None, "", _action(entry))
        )


def _tool(entry: AuditEntry) -> str:
    program, _, tool = (entry.client or "").partition(":")
    return tool if program == CLIENT else ""


def _action(entry: AuditEntry) -> str:
    return FORGET_ACTIONS.get(entry.method, _tool(entry)) + ("_error" if entry.error else "")


def _line(entry: AuditEntry) -> str:
    session = f" session:{entry.session}" if entry.session else ""
    return f"[{timestamp(entry.time)}] {_action(entry)} ({_tool(entry)}) {entry.duration_ms:.0f}ms{session}"
