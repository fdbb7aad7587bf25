"""Dali's view of the audit log: one line for each use of a tool."""

from typing import Annotated

from msgspec import Meta

from tallboy.methods.privacy import Audit, AuditEntry
from tallboy_agents.mcp_server.dali_text import timestamp
from tallboy_agents.mcp_server.link import CLIENT, Link
from tallboy_agents.mcp_server.tool import Tool, about

FORGET_ACTIONS = {"archive": "archive_memory", "forget": "permanent_delete"}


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
