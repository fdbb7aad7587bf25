"""Writes a conversation's messages to the store, each exactly once."""

from msgspec import Struct

from tallboy.settings import Settings
from tallboy_daemon.recording import admission, automatic, promotion
from tallboy_daemon.recording.chunking import Chunker
from tallboy_daemon.runtime import projects, times
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.sources.base import Conversation, Message
from tallboy_daemon.sources.toolkit.text_keys import LooseMessage
from tallboy_daemon.store.access import file_changes
from tallboy_daemon.store.access.automatic import make_briefs, mark
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import lineages, messages, sessions, sources, stamps, tombstones, wings
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.messages import Change, ChunkedText, NewMessage, StoredMessage
from tallboy_daemon.text import gate
from tallboy_daemon.text.surrogates import storable

DEFAULT_WING = "default"
RECORDED = "record"
"""The kind of key of messages that come through the socket, not from a log."""


class PreparedMessage(Struct, gc=False):
    message: Message
    body: ChunkedText
    changes: list[Change]
    statements: list[gate.Statement]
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
    arrivals: list[PreparedMessage]
    automatic: bool | None = None
    """False if a person has taken the session up, and None if the log does not say."""
    parent: str | None = None
    project: Project | None = None
    """Where the session began, even if `place` names another wing."""
    reading: admission.Reading | None = None
    log_pass: Pass | None = None
    failed_edits: list[tuple[str, bool]] = []


class Outcome(Struct, kw_only=True):
    user: str
    session: str
    wing: int | None = None
    wing_name: str | None = None
    recorded: int = 0
    ids: list[str] = []
    """The first drawer of each message that was added or updated, and the memories promoted from them."""
    new_session: bool = False


def prepare(
    conversation: Conversation, chunker: Chunker, *, user: str, agent: str | None, source: str | None
) -> Prepared:
    # Two loose messages with one key need not be one.
    latest = {at if isinstance(m, LooseMessage) else m.key: m for at, m in enumerate(conversation.messages)}
    cleaned = [(message, chunker.clean_message(message.text)) for message in latest.values()]
    kept = [(message, text) for message, text in cleaned if text.strip() or text == message.text]
    arrivals = []
    for (message, text), body in zip(kept, chunker.bodies([(text, m.role) for m, text in kept]), strict=True):
        message.time = times.clamp(message.time)
        changes = [
            (chunker.clean(c.path), c.change_type, c.lines_added, c.lines_removed) for c in message.changes
        ]
        typed = message.role == "user" and not message.subagent
        arrivals.append(
            PreparedMessage(message, body, changes, gate.lasting_statements(text) if typed else [])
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
        arrivals=arrivals,
        automatic=False if conversation.adopted else conversation.automatic or None,
        parent=storable(conversation.parent) if conversation.parent else None,
        project=cwd or None,
        failed_edits=conversation.failed_edits,
    )


def write(db: Db, settings: Settings, prepared: Prepared) -> Outcome:
    user = prepared.user
    outcome = Outcome(user=user, session=prepared.session)
    session = sessions.named(db, user, prepared.session)
    if session and prepared.project and prepared.project != prepared.place:
        admission.take_out(db, user, session, prepared.project)
    wing = sessions.wing_of(db, session)
    known, tombstoned = _identify(db, prepared)
    automatic.recast(db, prepared, session)
    tombstoned |= automatic.bury_quotations(db, prepared, known.keys() | tombstoned)
    arrivals = admission.admit(db, settings, prepared, wing, known, tombstoned)
    if arrivals is None or (not arrivals and wing is None):
        return outcome

    outcome.new_session = wing is None
    session = session or sessions.ensure(db, user, prepared.session)
    wing = wing or wings.ensure(db, user, prepared.place)
    source = sources.ensure(db, user, prepared.source) if prepared.source and arrivals else None
    at = Placement(user=user, scope="turns", wing=wing, session=session, source=source)
    untitled = prepared.title and tombstones.is_tombstoned(db, user, keys.TITLE, prepared.session)
    title = None if untitled else prepared.title
    sessions.describe(db, session, wing=wing, agent=prepared.agent, title=title, compacted=prepared.compacted)
    mark(db, session, prepared.automatic, prepared.parent)

    new = [arrival for arrival in arrivals if arrival.uid not in known]
    added = messages.add(db, at, [_new_message(arrival, settings) for arrival in new])
    if not prepared.source:  # Whatever time they bear, no earlier rule of another store is about them.
        dated = (id for a, id in zip(new, added, strict=True) if a.message.time < times.now() - 1000)
        stamps.touch(db, "message", dated, stamps.BORN)
    ids = {uid: message.id for uid, message in known.items()} | {
        a.uid: id for a, id in zip(new, added, strict=True)
    }
    again = [arrival for arrival in arrivals if arrival.uid in known]
    updated = _revisit(db, at, again, known, tombstoned) if source else []
    make_briefs(db, session, [ids[a.uid] for a in again if a.message.role == "brief"])
    messages.set_changes(db, {ids[a.uid]: a.changes for a in new + updated if a.changes})
    if prepared.failed_edits:
        file_changes.take_back(db, _failed_calls(db, prepared))
    if traced := {ids[a.uid]: a.message.lineage for a in arrivals if a.message.lineage}:
        lineages.note(db, user, traced)
    _take_turns(db, session, source, [(ids[arrival.uid], arrival.message.time) for arrival in arrivals])

    outcome.wing, outcome.wing_name, outcome.recorded = wing, wings.name_of(db, wing), len(new)
    outcome.ids = [keys.drawer_id(a.uid, 0) for a in new] + [keys.message_id(a.uid) for a in updated]
    for a in new if settings.memories.promote else ():
        outcome.ids += promotion.promote(db, at, ids[a.uid], a.uid, a.message.time, a.statements)
    return outcome


def _identify(db: Db, prepared: Prepared) -> tuple[dict[int, StoredMessage], set[int]]:
    """Give each arrival its uid. Returns the messages that the store has, and the tombstones, among them."""
    kind = prepared.agent if prepared.source and prepared.agent else RECORDED
    secrets, seeds = keys.secrets(db), keys.seeds(db, prepared.user)
    choices = [
        [arrival.uid]
        if prepared.log_pass
        else [
            keys.uid(seed, kind, key, secret)
            for key in filter(None, (arrival.message.key, arrival.message.former_key))
            for seed in seeds
            for secret in (secrets if arrival.message.key_from_text else [b""])
        ]
        for arrival in prepared.arrivals
    ]
    everything = [uid for uids in choices for uid in uids]
    known, tombstoned = messages.known(db, everything), tombstones.tombstoned(db, everything)
    for arrival, uids in zip(prepared.arrivals, choices, strict=True):
        arrival.uid = next((uid for uid in uids if uid in known or uid in tombstoned), uids[0])
    return known, tombstoned


def _failed_calls(db: Db, prepared: Prepared) -> list[int]:
    """Their uids. A call may have come in an earlier batch than its result."""
    here, secrets = {a.message.key: a.uid for a in prepared.arrivals}, keys.secrets(db)
    return [
        here.get(key) or keys.uid(seed, prepared.agent or RECORDED, key, secret)
        for seed in keys.seeds(db, prepared.user)
        for key, from_text in prepared.failed_edits
        for secret in (secrets if from_text else [b""])
    ]


def _new_message(arrival: PreparedMessage, settings: Settings) -> NewMessage:
    m = arrival.message
    embed = m.role in settings.embedding.roles
    return NewMessage(arrival.uid, arrival.body, m.time, embed, m.role, m.inherited, m.subagent)


def _revisit(
    db: Db,
    at: Placement,
    arrivals: list[PreparedMessage],
    known: dict[int, StoredMessage],
    tombstoned: set[int],
) -> list[PreparedMessage]:
    """Follow messages that moved or changed. Returns those whose text was updated."""
    moved, updated = [], []
    for arrival in arrivals:
        message, stored = arrival.message, known[arrival.uid]
        if stored.inherited and not message.inherited:
            messages.move_to_own_session(db, stored.id, at, message.time)
        elif stored.session == at.session and stored.source != at.source:
            moved.append(stored.id)
        # A copy that is shorter, or a tool result that shrank, was pruned by the harness, not corrected.
        corrected = stored.session == at.session and message.role != "tool_result" and not message.inherited
        changed = arrival.body.hash != stored.hash and (corrected or arrival.body.length > stored.length)
        if changed and arrival.uid not in tombstoned:
            messages.rewrite(db, stored.id, arrival.body)
            updated.append(arrival)
    messages.set_source(db, moved, at.source)
    return updated


def _take_turns(db: Db, session: int, source: int | None, timed: list[tuple[int, int]]) -> None:
    """Within one log, its order wins over its clock; between the logs of a session, the clock decides."""
    ids = [message for message, _ in timed]
    taken, previous, turns = (
        sessions.positions(db, session, ids),
        sessions.last_position(db, session, source),
        [],
    )
    for message, time in timed:
        if message in taken:
            previous = taken[message]
        else:
            previous = time * 1000 if previous is None else max(time * 1000, previous + 1)
            turns.append((previous, message, time))
    sessions.add_turns(db, session, turns)
    if source:
        sources.add_sightings(db, source, ids)
