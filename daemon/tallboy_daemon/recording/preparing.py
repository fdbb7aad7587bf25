"""Makes a conversation ready for the writer: cleaned, cut into drawers and placed. None of it needs the store."""

from msgspec import Struct

from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.runtime import projects, times
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.sources.base import Conversation, Message, Step
from tallboy_daemon.sources.toolkit.text_keys import LooseMessage
from tallboy_daemon.store.tables import leaks
from tallboy_daemon.store.tables.messages import Change, ChunkedText
from tallboy_daemon.store.tables.steps import Derivations, OfCall
from tallboy_daemon.text import gate
from tallboy_daemon.text.surrogates import storable

DEFAULT_WING = "default"
MAX_BRANCH = 512


class Reading(Struct):
    """What the recorder knows of when a log was written."""

    after: int
    """What is new in the log was not there at this time."""
    modified: int
    """The file's own time. One that is moved here, or synchronised, or newly watched, keeps an earlier one."""
    appended: bool = True
    """If not, the file is new or was written anew, and may be a copy that brings older talk."""
    first: bool = False
    """The log has never been read before."""


class PreparedMessage(Struct, gc=False):
    message: Message
    body: ChunkedText
    changes: list[Change]
    statements: list[gate.Statement]
    text: str
    branch: str | None
    commits: list[str]
    leaks: dict[str, int]
    uid: int = 0


class Pass(Struct, frozen=True):
    """One pass through a log without trustworthy ids, from its start, however often it waits for more."""

    id: int
    watched: bool
    head: bytes


class Prepared(Struct, kw_only=True):
    """A conversation that is ready for the writer."""

    user: str
    session: str
    agent: str | None
    place: str | Project
    source: str | None
    """The log's path; None for messages that come through the socket."""
    title: str | None
    compacted: int | None
    messages: list[PreparedMessage]
    automatic: bool | None = None
    """False if a person has taken the session up, and None if the log does not say."""
    parent: str | None = None
    project: Project | None = None
    """Where the session began, even if `place` names another wing."""
    reading: Reading | None = None
    log_pass: Pass | None = None
    earlier_steps: list[Step] = []
    derivations: Derivations | None = None


def prepare(
    conversation: Conversation, chunker: Chunker, *, user: str, agent: str | None, source: str | None
) -> Prepared:
    # Two loose messages with one key need not be one.
    latest = {at if isinstance(m, LooseMessage) else m.key: m for at, m in enumerate(conversation.messages)}
    cleaned = [(message, chunker.clean_message(message.text)) for message in latest.values()]
    kept = [(message, text) for message, text in cleaned if text.strip() or text == message.text]
    ready = []
    branches = {name: chunker.clean(name[:MAX_BRANCH]) for name in {m.branch for m, _ in kept} if name}
    for (message, text), body in zip(kept, chunker.bodies([(text, m.role) for m, text in kept]), strict=True):
        message.time = times.clamp(message.time)
        changes = [
            (chunker.clean(c.path), c.change_type, c.lines_added, c.lines_removed) for c in message.changes
        ]
        typed = message.role == "user" and not message.subagent
        ready.append(
            PreparedMessage(
                message,
                body,
                changes,
                statements=gate.lasting_statements(text) if typed else [],
                text=text,
                branch=branches.get(message.branch or ""),
                commits=[hash for hash in message.commits if chunker.clean(hash) == hash],
                leaks=leaks.count(text, message.text),
            )
        )
    cwd = conversation.cwd and projects.locate(storable(conversation.cwd), conversation.remote)
    return Prepared(
        user=storable(user),
        session=storable(conversation.session),
        agent=agent,
        place=conversation.wing or cwd or DEFAULT_WING,
        source=source,
        title=conversation.title and chunker.clean(conversation.title),
        compacted=conversation.compacted and times.clamp(conversation.compacted),
        messages=ready,
        automatic=False if conversation.adopted else conversation.automatic or None,
        parent=storable(conversation.parent) if conversation.parent else None,
        project=cwd or None,
        earlier_steps=conversation.earlier_steps,
        derivations=_derived(ready),
    )


def _derived(messages: list[PreparedMessage]) -> Derivations:
    """What the writer is likely to ask of the steps."""
    derivations, calls = Derivations(), dict[int, OfCall]()
    for each in messages:
        for step in each.message.steps:
            if (role := each.message.role) != "tool_result":
                calls[id(step)] = derivations.of_call(each.text, role, step.lines_after, bool(each.changes))
            elif (call := calls.get(id(step))) and call.command:
                derivations.of_result(call, each.text, step.outcome)
    return derivations
