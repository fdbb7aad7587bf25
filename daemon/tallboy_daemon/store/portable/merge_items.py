"""Merges an export's messages and memories. Where this store has one already, its own version stays."""

from msgspec import Struct

from tallboy.words import Scope
from tallboy_daemon import times
from tallboy_daemon.store import archive, documents, keys, memories, messages, sessions, sources, tombstones
from tallboy_daemon.store.items import Placement
from tallboy_daemon.store.memories import NewMemory
from tallboy_daemon.store.messages import NewMessage
from tallboy_daemon.store.portable import records
from tallboy_daemon.store.portable.merge import Merge
from tallboy_daemon.store.portable.translation import PROMOTED_ID, Standing
from tallboy_daemon.store.sql import EACH, Db, array, column, one


class CutMessage(Struct):
    """A cleaned record, whose drawers are those of `new`."""

    record: records.Message
    new: NewMessage


class CutMemory(Struct):
    record: records.Memory
    new: NewMemory


def add_message(db: Db, merge: Merge, cut: CutMessage) -> None:
    record, new = cut.record, cut.new
    user = merge.translation.user(record.user)
    standing = merge.translation.message(db, record.user, record.id)
    if standing.message:
        message = standing.message
        if merge.translation.is_hidden(db, messages.drawers(db, [message])[0]):
            return
        _revisit(db, merge, cut, standing, message)
    elif standing.buried or not merge.admits(db, record):
        return
    elif record.role is None and (same := _same_document(db, merge, cut)):
        merge.translation.documents[record.id] = same
        return
    else:
        new.uid = standing.uid
        message = _insert(db, merge, cut)
        if record.blanked:
            tombstones.bury(db, user, [new.uid], "blanked")
    if record.blanked:
        merge.blanked.add(message)
    # A document's source names its latest version, which an older export must not take from another.
    if record.role or not standing.message:
        for path in filter(None, [record.source, *record.sightings]):
            sources.add_sightings(db, sources.ensure(db, user, path), [message])
    for turn in record.turns:
        _take_turn(db, merge, cut, message, turn)


def _placement(db: Db, merge: Merge, record: records.Message | records.Memory) -> Placement:
    user = merge.translation.user(record.user)
    if isinstance(record, records.Message):
        scope: Scope = "turns" if record.role else "user"
    else:
        scope = "user" if record.scope == "global" and user != merge.seen.owner else record.scope
    return Placement(
        user=user,
        scope=scope,
        wing=merge.wing(db, user, record.wing),
        session=None if record.session is None else sessions.ensure(db, user, record.session),
        source=sources.ensure(db, user, record.source) if record.source else None,
    )


def _insert(db: Db, merge: Merge, cut: CutMessage) -> int:
    record = cut.record
    (message,) = messages.add(db, _placement(db, merge, record), [cut.new])
    numbers = [drawer.number for drawer in record.drawers]
    if numbers != list(range(record.numbered)):
        renumbered = zip(numbers, messages.drawers(db, [message]), strict=True)
        db.executemany("UPDATE items SET number = ? WHERE id = ?", renumbered)
        numbered = max(record.numbered, max(numbers) + 1)
        db.execute("UPDATE messages SET numbered = ? WHERE id = ?", (numbered, message))
    _archive(db, message, record)
    _set_changes(db, message, record)
    merge.tally.messages += 1
    return message


def _revisit(db: Db, merge: Merge, cut: CutMessage, standing: Standing, message: int) -> None:
    record, body = cut.record, cut.new.body
    user = merge.translation.user(record.user)
    stored = messages.known(db, [standing.uid])[standing.uid]
    if stored.inherited and not record.inherited and merge.is_visible(db, user, record.wing):
        messages.rehome(db, message, _placement(db, merge, record), cut.new.time)
    if standing.buried:
        return
    if record.blanked:
        merge.owed[user].blanked_messages[message] = (record.text, body.pieces)
    elif record.role and body.length > stored.length:  # It was still growing when this store last saw it.
        messages.rewrite(db, message, body)
        _set_changes(db, message, record)
    elif body.hash == stored.hash:
        _archive(db, message, record)


def _archive(db: Db, message: int, record: records.Message) -> None:
    if numbers := [drawer.number for drawer in record.drawers if drawer.archived]:
        sql = f"SELECT id FROM items WHERE message = ? AND number IN {EACH}"
        archive.set_archived(db, column(db, sql, (message, array(numbers))), archived=True)


def _set_changes(db: Db, message: int, record: records.Message) -> None:
    if changes := [(c.path, c.change_type, c.lines_added, c.lines_removed) for c in record.changes]:
        messages.set_changes(db, {message: changes})


def _same_document(db: Db, merge: Merge, cut: CutMessage) -> int | None:
    """The wing's document with this text, or else its own version of this source."""
    user = merge.translation.user(cut.record.user)
    cut.new.digest = documents.digest_of(db, cut.record.text)
    source = one(db, "SELECT id FROM sources WHERE path = ? AND user = ?", (cut.record.source, user))
    wing = merge.wing(db, user, cut.record.wing)
    same = documents.with_digest(db, wing, cut.new.digest) or documents.of_source(db, wing, source)
    # Two of the export's own documents may be equal: blanking or a merge of wings can make them so.
    return same if same and same < merge.first_message else None


def _take_turn(db: Db, merge: Merge, cut: CutMessage, message: int, turn: records.Turn) -> None:
    user = merge.translation.user(cut.record.user)
    session = sessions.named(db, user, turn.session)
    if session and sessions.positions(db, session, [message]):
        return
    wing = sessions.wing_of(db, session)
    if wing in merge.seen.hidden or not merge.is_visible(db, user, turn.wing):
        return
    session = session or sessions.ensure(db, user, turn.session)
    if wing is None:
        wing = merge.wing(db, user, turn.wing) or 0
        sessions.describe(db, session, wing=wing, agent=cut.record.agent, title=None, compacted=None)
    sessions.add_turns(db, session, [(turn.position, message, cut.new.time)])
    merge.tally.sessions.add((user, turn.session))


def add_memory(db: Db, merge: Merge, cut: CutMemory) -> None:
    record, new, translation = cut.record, cut.new, merge.translation
    user, standing = translation.user(record.user), translation.memory(db, record.user, record.id)
    if standing.item:
        merge.kept.add(standing.item)
        if record.blanked and not (standing.buried or translation.is_hidden(db, standing.item)):
            merge.owed[user].blanked_memories[standing.item] = new
        return
    if standing.buried or not merge.admits(db, record):
        return
    origins = [translation.message(db, record.user, id) for id in record.origins]
    if any(origin.buried and origin.message not in merge.blanked for origin in origins):
        return  # It quotes what was forgotten here.
    new.uid, new.origins = standing.uid, [origin.message for origin in origins if origin.message]
    if same := _same_promotion(db, merge, cut):
        translation.memories[record.id] = same
        return
    item = memories.add(db, _placement(db, merge, record), new)
    used = times.from_datetime(record.used or record.time)
    db.execute("UPDATE memories SET used = ? WHERE item = ?", (used, item))
    if record.archived:
        archive.set_archived(db, [item], archived=True)
    if record.blanked:
        tombstones.bury(db, user, [keys.uid(user, keys.MEMORY, new.uid)], "blanked")
    merge.tally.memories += 1


def _same_promotion(db: Db, merge: Merge, cut: CutMemory) -> int | None:
    """Of a sentence that was said twice, each store promotes the one that it read first."""
    if not PROMOTED_ID.fullmatch(cut.record.id):
        return None
    user, piece = merge.translation.user(cut.record.user), cut.new.piece
    sql = """SELECT i.id FROM texts t CROSS JOIN items i INDEXED BY items_by_text ON i.text = t.id
             WHERE t.hash = ? AND t.text = ? AND i.wing = ? AND i.message IS NULL AND i.id < ?"""
    same: int | None = one(
        db, sql, (piece.hash, piece.text, merge.wing(db, user, cut.record.wing), merge.first_item)
    )
    return same
