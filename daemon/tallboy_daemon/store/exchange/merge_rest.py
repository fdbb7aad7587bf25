"""Merges what an export says about its items: links, sessions, the identity, and spans of time."""

from functools import partial

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import automatic, story, tunnels
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, next_id, one
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import merge_work, records
from tallboy_daemon.store.exchange.merge import Merge, span
from tallboy_daemon.store.tables import memories, moving, sessions, stamps, tombstones, wings
from tallboy_daemon.store.tables.tombstones import Tombstone
from tallboy_daemon.text import aligning

_REMOVED = 2.0
"""Above any weight, so that a removal wins a tie."""


def add_succession(db: Db, merge: Merge, record: records.Succession) -> None:
    old, new = (merge.translation.memory(db, record.user, id).item for id in (record.old, record.new))
    if not old or not new or old == new or merge.translation.is_hidden(db, old):
        return
    sql = "SELECT n.uid FROM memories m JOIN memories n ON n.item = m.superseded_by WHERE m.item = ?"
    ours = one(db, sql, (old,))
    if not ours or (record.clock, record.new) > (stamps.get(db, "item", old, "successor"), ours):
        memories.supersede(db, old, new)
        stamps.put(db, "item", old, "successor", record.clock)


def add_tunnel(db: Db, merge: Merge, record: records.Tunnel) -> None:
    _link(db, merge, record.user, (record.a, record.b), record.clock, record)


def remove_tunnel(db: Db, merge: Merge, record: records.Tombstone) -> None:
    if record.ends:
        _link(db, merge, record.user, record.ends, record.clock, None)


def _link(
    db: Db, merge: Merge, theirs: str, ends: tuple[str, str], clock: int, record: records.Tunnel | None
) -> None:
    """A tunnel keeps its id unless this store has already given that out."""
    user = merge.translation.user(theirs)
    a, b = (merge.translation.item(db, theirs, end) for end in ends)
    if not a or not b or a == b:
        return
    tunnel, stamped = tunnels.between(db, user, a, b), stamps.of_tunnel(db, user, a, b)
    weight = one(db, "SELECT weight FROM tunnels WHERE id = ?", (tunnel,)) if tunnel else _REMOVED
    if (tunnel or stamped) and (clock, record.weight if record else _REMOVED) <= (stamped, weight):
        return
    if not record:
        db.execute("DELETE FROM tunnels WHERE id = ?", (tunnel,))
    elif tunnel:
        tunnels.link(db, user, a, b, record.weight)
    else:
        db.execute(
            "INSERT INTO tunnels (id, user, a, b, weight) VALUES (?, ?, ?, ?, ?)",
            (max(int(record.id[1:]), next_id(db, "tunnels")), user, a, b, record.weight),
        )
    stamps.put_tunnel(db, user, a, b, clock)


def add_session(db: Db, merge: Merge, record: records.Session) -> None:
    """Only its messages create a session, so one that was erased here leaves not even its name."""
    user = merge.translation.user(record.user)
    session = sessions.named(db, user, record.id)
    if not session or not (wing := sessions.wing_of(db, session)) or wing in merge.visibility.hidden:
        return
    compacted = times.from_datetime(record.compacted) if record.compacted else None
    sessions.describe(db, session, wing=wing, agent=record.agent, title=None, compacted=compacted)
    automatic.mark(db, session, record.automatic, record.parent)
    moving.follow_private_parents(db, [record.id, record.parent])
    sessions.place(db, session, record.machine)
    merge_work.add_branches(db, merge, record, session)
    _retitle(merge, record, session, db)
    if (user, record.id) in merge.tally.sessions:  # A fork's log dates the messages that it inherited anew.
        db.execute(
            "UPDATE sessions SET started = ?, ended = ? WHERE id = ? AND messages = ?",
            (*map(times.from_datetime, (record.started, record.ended)), session, record.messages),
        )


def _retitle(merge: Merge, record: records.Session, session: int, db: Db, plan: Plan | None = None) -> None:
    """A blanked title beats any other; otherwise the latest wins."""
    user = merge.translation.user(record.user)
    ours, theirs = one(db, "SELECT title FROM sessions WHERE id = ?", (session,)), record.title
    tombstoned = tombstones.kinds_of(db, user, keys.TITLE, record.id)
    stamped = stamps.get(db, "session", session, "title")
    if record.blanked and not {"blanked", "unsure"}.isdisjoint(tombstoned):
        pairs = ((ours, theirs), (theirs, ours))
        title = next((a for a, b in pairs if a and b and aligning.covers(a, b)), None)
    elif record.blanked:
        title = None if tombstoned else theirs
    else:
        later = theirs and (not ours or (record.clock, theirs) > (stamped, ours))
        title = theirs if later and not tombstoned else ours
    if record.blanked and ours not in (None, title) and plan is None:
        merge.erase_later(user, partial(_retitle, merge, record, session))
        return
    if record.blanked:
        uid, hashed = keys.uid(user, keys.TITLE, record.id), tombstones.session_hash(record.id)
        tombstones.add(
            db, user, [Tombstone(uid, "blanked", record.clock, sessions.wing_of(db, session), hashed)]
        )
    if title != ours:
        db.execute("UPDATE sessions SET title = ? WHERE id = ?", (title, session))
    if title == theirs:
        stamps.put(db, "session", session, "title", max(stamped, record.clock))


def add_identity(db: Db, merge: Merge, record: records.Identity) -> None:
    """The latest wins. It may be what a `forget` left, so the one that it replaces is erased."""
    user = merge.translation.user(record.user)

    def settle(db: Db, plan: Plan | None = None) -> None:
        ours, stamped = story.identity(db, user), stamps.get(db, "user", user, "identity")
        if record.clock and merge.translation.is_same_person(record.user):
            if (record.clock, record.text) <= (stamped, ours):
                return
        elif ours or stamped or merge.is_flushed(db, user, None, merge.header.time):
            return
        if ours and ours != record.text and plan is None:
            merge.erase_later(user, settle)
            return
        story.set_identity(db, user, record.text)
        stamps.put(db, "user", user, "identity", record.clock)

    settle(db)


def add_cutoff(db: Db, merge: Merge, record: records.Cutoff) -> None:
    """It never reaches into the future, nor into a wing that is hidden from the caller."""
    user, (since, until) = merge.translation.user(record.user), span(record)
    wing = wings.ensure(db, user, record.wing) if record.wing else None
    if wing in merge.visibility.hidden or (wing is None and merge.visibility.hidden):
        merge.tally.walled = True
        return
    db.execute(
        """INSERT INTO cutoffs (reason, user, wing, since, until) SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (
               SELECT 1 FROM cutoffs WHERE reason = ?1 AND coalesce(user, ?2) = ?2 AND (wing IS NULL OR wing = ?3)
               AND (since IS NULL OR since <= ?4) AND (until IS NULL OR until >= ?5))""",
        (record.reason, user, wing, since, min(until, times.now())),
    )
