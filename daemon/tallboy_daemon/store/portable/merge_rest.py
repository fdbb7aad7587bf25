"""Merges what an export says about its items: links, sessions, the identity, and what was forgotten."""

from tallboy_daemon import times
from tallboy_daemon.store import automatic, keys, messages, sessions, story, tombstones, tunnels, wings
from tallboy_daemon.store.portable import records
from tallboy_daemon.store.portable.merge import Merge, span
from tallboy_daemon.store.sql import Db, next_id, one, rows


def add_succession(db: Db, merge: Merge, record: records.Succession) -> None:
    old, new = (merge.translation.memory(db, record.user, id).item for id in (record.old, record.new))
    if old and new and old != new and not merge.translation.is_hidden(db, old):
        db.execute(
            "UPDATE memories SET superseded_by = ? WHERE item = ? AND superseded_by IS NULL", (new, old)
        )


def add_tunnel(db: Db, merge: Merge, record: records.Tunnel) -> None:
    """It keeps its id unless this store has already given that out."""
    user = merge.translation.user(record.user)
    a, b = (merge.translation.item(db, record.user, end) for end in (record.a, record.b))
    if a and b and a != b and not tunnels.between(db, user, a, b):
        db.execute(
            "INSERT INTO tunnels (id, user, a, b, weight) VALUES (?, ?, ?, ?, ?)",
            (max(int(record.id[1:]), next_id(db, "tunnels")), user, a, b, record.weight),
        )


def add_session(db: Db, merge: Merge, record: records.Session) -> None:
    """Only its messages create a session, so one that was erased here leaves not even its name."""
    user = merge.translation.user(record.user)
    session = sessions.named(db, user, record.id)
    if not session or not (wing := sessions.wing_of(db, session)) or wing in merge.seen.hidden:
        return
    own = one(db, "SELECT title FROM sessions WHERE id = ?", (session,))
    title = None if own or tombstones.is_buried(db, user, keys.TITLE, record.id) else record.title
    if record.blanked:
        tombstones.bury(db, user, [keys.uid(user, keys.TITLE, record.id)], "blanked")
        if own not in (None, record.title):
            merge.owed[user].titles.add(session)
    compacted = times.from_datetime(record.compacted) if record.compacted else None
    sessions.describe(db, session, wing=wing, agent=record.agent, title=title, compacted=compacted)
    automatic.mark(db, session, record.automatic, record.parent)
    if (user, record.id) in merge.tally.sessions:  # A fork's log dates the messages that it inherited anew.
        db.execute(
            "UPDATE sessions SET started = ?, ended = ? WHERE id = ? AND messages = ?",
            (*map(times.from_datetime, (record.started, record.ended)), session, record.messages),
        )


def add_identity(db: Db, merge: Merge, record: records.Identity) -> None:
    user = merge.translation.user(record.user)
    if not (story.identity(db, user) or merge.is_flushed(db, user, None, merge.header.time)):
        story.set_identity(db, user, record.text)


def add_tombstone(db: Db, merge: Merge, record: records.Tombstone) -> None:
    translation = merge.translation
    user, standing = translation.user(record.user), translation.message(db, record.user, record.id)
    if record.user not in merge.memories_by_tombstone:
        merge.memories_by_tombstone[record.user] = _memories_by_tombstone(db, merge, record.user)
    memory = merge.memories_by_tombstone[record.user].get(standing.uid)
    item = memory or (standing.message and messages.drawers(db, [standing.message])[0])
    if not item:
        tombstones.bury(db, user, [standing.uid], "unsure")
    elif translation.is_hidden(db, item):
        merge.tally.walled = True
    elif memory:
        merge.owed[user].memories.add(memory)
    elif standing.message:
        merge.owed[user].messages.add(standing.message)


def _memories_by_tombstone(db: Db, merge: Merge, theirs: str) -> dict[int, int]:
    sql = "SELECT uid, item FROM memories CROSS JOIN items ON id = item WHERE user = ?"
    found = rows(db, sql, (merge.translation.user(theirs),))
    return {each: item for uid, item in found for each in merge.translation.memory_tombstones(theirs, uid)}


def add_cutoff(db: Db, merge: Merge, record: records.Cutoff) -> None:
    """It never reaches into the future, nor into a wing that is hidden from the caller."""
    user, (since, until) = merge.translation.user(record.user), span(record)
    wing = wings.ensure(db, user, record.wing) if record.wing else None
    if wing in merge.seen.hidden or (wing is None and merge.seen.hidden):
        merge.tally.walled = True
        return
    db.execute(
        """INSERT INTO cutoffs (reason, user, wing, since, until) SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS (
               SELECT 1 FROM cutoffs WHERE reason = ?1 AND coalesce(user, ?2) = ?2 AND (wing IS NULL OR wing = ?3)
               AND (since IS NULL OR since <= ?4) AND (until IS NULL OR until >= ?5))""",
        (record.reason, user, wing, since, min(until, times.now())),
    )
