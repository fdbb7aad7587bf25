"""Writes a conversation's messages to the store, each exactly once."""

from msgspec import Struct

from tallboy.settings import Settings
from tallboy_daemon.recording import admission, late_folders, promotion, steps, uids, unlogged
from tallboy_daemon.recording.preparing import Prepared, PreparedMessage
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access.automatic import make_briefs, mark
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import logs, messages, moving, sessions, sources, stamps, tombstones, wings
from tallboy_daemon.store.tables.items import Placement
from tallboy_daemon.store.tables.messages import NewMessage, StoredMessage
from tallboy_daemon.store.tables.steps import follow_texts


class Outcome(Struct, kw_only=True):
    user: str
    session: str
    wing: int | None = None
    wing_name: str | None = None
    recorded: int = 0
    ids: list[str] = []
    """The first drawer of each message that was added or updated, and the memories promoted from them."""
    new_session: bool = False


def write(db: Db, settings: Settings, prepared: Prepared) -> Outcome:
    """The stages that a conversation goes through in the store, in order."""
    session = sessions.named(db, prepared.user, prepared.session)
    if session and prepared.project and prepared.project != prepared.place:
        admission.take_out(db, prepared.user, session, prepared.project)
    elif session:
        late_folders.follow(db, settings, prepared, session)
    wing = sessions.wing_of(db, session)
    known, tombstoned = uids.assign(db, prepared)
    admitted = admission.admit(db, settings, prepared, session, wing, known, tombstoned)
    if admitted is None or (not admitted and wing is None):
        return Outcome(user=prepared.user, session=prepared.session)

    new_session = wing is None
    session, wing, at = _open_session(db, prepared, session, wing, bool(admitted))
    new = [each for each in admitted if each.uid not in known]
    again = [each for each in admitted if each.uid in known]
    ids = {each.uid: known[each.uid].id for each in again} | _add(db, settings, prepared, at, new)
    updated = (
        _revisit(db, at, _not_outvoted(db, prepared, at, again, known), known, tombstoned)
        if at.source
        else []
    )
    make_briefs(db, session, [ids[each.uid] for each in again if each.message.role == "brief"])
    messages.set_changes(db, {ids[each.uid]: each.changes for each in new + updated if each.changes})
    follow_texts(db, [ids[each.uid] for each in updated])
    steps.note(db, prepared, session, ids, new + updated, tombstoned)
    sessions.place(db, session, settings.machine)
    if traced := {ids[each.uid]: each.message.lineage for each in admitted if each.message.lineage}:
        tombstones.note_lineages(db, prepared.user, traced)
    _take_turns(db, session, at.source, [(ids[each.uid], each.message.time) for each in admitted])
    if not at.source:
        unlogged.read(
            db, session, [ids[each.uid] for each in new if each.message.role in unlogged.TOOL_ROLES]
        )
    promoted = promotion.promote(db, at, ids, new) if settings.memories.promote else []
    moving.follow_private_parents(db, [prepared.session, prepared.parent])
    wing = sessions.wing_of(db, session) or wing
    return Outcome(
        user=prepared.user,
        session=prepared.session,
        wing=wing,
        wing_name=wings.name_of(db, wing),
        recorded=len(new),
        ids=[keys.drawer_id(a.uid, 0) for a in new] + [keys.message_id(a.uid) for a in updated] + promoted,
        new_session=new_session,
    )


def _open_session(
    db: Db, prepared: Prepared, session: int | None, wing: int | None, has_messages: bool
) -> tuple[int, int, Placement]:
    """Makes the session, its wing and its source where they are missing."""
    user = prepared.user
    session = session or sessions.ensure(db, user, prepared.session)
    wing = wing or wings.ensure(db, user, prepared.place)
    source = sources.ensure(db, user, prepared.source) if prepared.source and has_messages else None
    untitled = prepared.title and tombstones.is_tombstoned(db, user, keys.TITLE, prepared.session)
    title = None if untitled else prepared.title
    sessions.describe(db, session, wing=wing, agent=prepared.agent, title=title, compacted=prepared.compacted)
    mark(db, session, prepared.automatic, prepared.parent)
    return session, wing, Placement(user=user, scope="turns", wing=wing, session=session, source=source)


def _add(
    db: Db, settings: Settings, prepared: Prepared, at: Placement, new: list[PreparedMessage]
) -> dict[int, int]:
    """Returns their ids by uid."""

    def row(each: PreparedMessage) -> NewMessage:
        m = each.message
        embed = m.role in settings.embedding.roles
        return NewMessage(each.uid, each.body, m.time, embed, m.role, m.inherited, m.subagent)

    added = list(zip(new, messages.add(db, at, list(map(row, new))), strict=True))
    if not at.source:  # Whatever time they bear, no earlier rule of another store is about them.
        dated = (id for each, id in added if each.message.time < times.now() - 1000)
        stamps.touch(db, "message", dated, stamps.BORN)
    elif (reading := prepared.reading) and reading.appended:  # A log's clock may be slow.
        for id in (id for each, id in added if each.message.time < reading.after - 1000):
            stamps.put(db, "message", id, stamps.BORN, reading.after * 1000)
    return {each.uid: id for each, id in added}


def _not_outvoted(
    db: Db, prepared: Prepared, at: Placement, again: list[PreparedMessage], known: dict[int, StoredMessage]
) -> list[PreparedMessage]:
    """Of two logs of one session, the one that format 1 read last stays the source when both are read again."""
    if prepared.reading or not (prepared.source and (until := logs.read_by_format_1(db, prepared.source))):
        return again
    return [
        each
        for each in again
        if each.message.time > until
        or (stored := known[each.uid]).session != at.session
        or stored.source == at.source
    ]


def _revisit(
    db: Db,
    at: Placement,
    again: list[PreparedMessage],
    known: dict[int, StoredMessage],
    tombstoned: set[int],
) -> list[PreparedMessage]:
    """Follow messages that moved or changed. Returns those whose text was updated."""
    moved, updated = [], []
    for each in again:
        message, stored = each.message, known[each.uid]
        if stored.inherited and not message.inherited:
            messages.move_to_own_session(db, stored.id, at, message.time)
        elif stored.session == at.session and stored.source != at.source:
            moved.append(stored.id)
        # A copy that is shorter, or a tool result that shrank, was pruned by the harness, not corrected.
        corrected = stored.session == at.session and message.role != "tool_result" and not message.inherited
        changed = each.body.hash != stored.hash and (corrected or each.body.length > stored.length)
        if changed and each.uid not in tombstoned:
            messages.rewrite(db, stored.id, each.body)
            updated.append(each)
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
    if source:  # First, so that a new message enters the feed once.
        sources.add_sightings(db, source, ids)
    sessions.add_turns(db, session, turns)
