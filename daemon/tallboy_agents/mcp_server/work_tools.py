"""Tools for what agents did before: errors, commands, changes and sessions."""

from typing import Annotated, Any

from msgspec import Meta

from tallboy import framing, tracing
from tallboy.errors import NotFound
from tallboy.framing import Quote, Section
from tallboy.methods.fixing import Fix, How
from tallboy.methods.reading import Sessions
from tallboy.methods.review import Blame, Handoff
from tallboy.records import Session
from tallboy.times import full_time
from tallboy.wording import count
from tallboy_agents.mcp_server.history_tools import NOTHING, Project, iso_time, wing_of
from tallboy_agents.mcp_server.link import Link
from tallboy_agents.mcp_server.tool import Tool, about

ThisProject = Annotated[str, about("Default: this one.")]


class FindFix(Tool, kw_only=True, forbid_unknown_fields=True):
    """When a command fails, give its output: shows what fixed the same error before, in any project."""

    name = "tallboy_fix"
    error: str

    async def run(self, link: Link) -> str:
        return (
            await link.call(Fix(error=self.error, framed=True))
        ).framed or "This error was not met before."


class FindCommand(Tool, kw_only=True, forbid_unknown_fields=True):
    """Find the commands that worked for a purpose, such as running the tests or deploying."""

    name = "tallboy_how"
    query: str
    project: ThisProject = "."

    async def run(self, link: Link) -> str:
        wing = await wing_of(link, self.project or ".")
        return (await link.call(How(query=self.query, wing=wing, framed=True))).framed or NOTHING


class FindOrigin(Tool, kw_only=True, forbid_unknown_fields=True):
    """Find why code is as it is: the sessions and requests behind it."""

    name = "tallboy_blame"
    target: Annotated[str, Meta(min_length=1), about("FILE, FILE:LINE or a commit.")]

    async def run(self, link: Link) -> str:
        attempts: list[Any] = tracing.attempts(self.target, link.cwd, only_within=True)
        for number, attempt in enumerate(attempts):
            if framed := (
                await (link.aside if number else link).call(Blame(**attempt, limit=8, framed=True))
            ).framed:
                return framed
        return "No recorded session is behind it."


class HandOff(Tool, kw_only=True, forbid_unknown_fields=True):
    """Carry on an earlier session of any agent: get its goal, corrections, changes, failures and last state."""

    name = "tallboy_handoff"
    session: Annotated[str | None, about("Default: this project's latest.")] = None
    max_tokens: Annotated[int, Meta(ge=200, le=4000)] = 900

    async def run(self, link: Link) -> str:
        asked = Handoff(
            session=self.session or None, wing=link.project, max_tokens=self.max_tokens, from_new_session=True
        )
        try:
            return (await link.call(asked)).text or NOTHING
        except NotFound as error:
            raise NotFound(f"{error}. tallboy_sessions lists them.") from error


class ListSessions(Tool, kw_only=True, forbid_unknown_fields=True):
    """List the latest sessions of all agents."""

    name = "tallboy_sessions"
    project: Project = None
    since: str | None = None
    limit: Annotated[int, Meta(ge=1, le=20)] = 10

    async def run(self, link: Link) -> str:
        wing, since = await wing_of(link, self.project), iso_time("since", self.since)
        page = await link.call(Sessions(wing=wing, since=since, limit=5 * self.limit))
        quotes = [_quote(session) for session in page.items if not session.automatic][: self.limit]
        while len(text := framing.frame([Section(None, quotes)])) > framing.MAX_CHARACTERS:
            quotes.pop()
        return text if quotes else NOTHING


def _quote(session: Session) -> Quote:
    facts = [session.id, full_time(session.ended), session.agent, f"wing {session.wing}"]
    facts += [session.branch and f"branch {session.branch}", count(session.messages, "message")]
    return Quote(tuple(filter(None, facts)), (session.title or "")[:200])
