"""Settles the text and the drawers of a message that both stores have."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from tallboy_daemon.store.access import archive
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, one, rows
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.erasure.rewriting import Rewrite
from tallboy_daemon.store.exchange import contents, records
from tallboy_daemon.store.exchange.contents import CutMessage, Version
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.exchange.translation import MessageMatch
from tallboy_daemon.store.tables import (
    documents,
    items,
    messages,
    sessions,
    stamps,
    steps,
    text_columns,
    tombstones,
    traces,
    versions,
)
from tallboy_daemon.store.tables.items import Chunk
from tallboy_daemon.store.tables.tombstones import Kind, Tombstone
from tallboy_daemon.store.tables.versions import History
from tallboy_daemon.text import blanking, tracing
from tallboy_daemon.text.blanking import MARKER, Window
from tallboy_daemon.text.tracing import Trace


def revisit(db: Db, merge: Merge, cut: CutMessage, match: MessageMatch, message: int) -> None:
    record, body = cut.record, cut.new.body
    user = merge.translation.user(record.user)
    stored = messages.known(db, [match.uid])[match.uid]
    if stored.inherited and not record.inherited and merge.is_visible(db, user, record.wing):
        messages.move_to_own_session(db, message, merge.placement(db, record), cut.new.time)
    if record.role is None:
        _settle_document(merge, cut, message, db)
    elif cut.is_blanked:
        _settle_blanked(merge, cut, message, db)
    elif (
        body.hash != stored.hash
        and match.tombstones.keys() <= {"skipped_elsewhere"}
        and (body.length, record.text) > (stored.length, messages.text(db, message))
    ):
        # It was still growing when one store last saw it. Bytes decide a tie, so that all choose alike.
        messages.rewrite(db, message, body)
        if record.changes:
            messages.set_changes(db, {message: cut.changes})
        steps.follow_texts(db, [message])
    mark_drawers(db, message, record)


def _settle_blanked(merge: Merge, cut: CutMessage, message: int, db: Db, plan: Plan | None = None) -> None:
    """Blanked beats whole. Of two blanked texts, what both have kept stays."""
    record, user = cut.record, merge.translation.user(cut.record.user)
    if (uid := one(db, "SELECT uid FROM messages WHERE id = ?", (message,))) is None:
        return
    sql = """SELECT path, change_type, lines_added, lines_removed FROM file_changes
             WHERE message = ? ORDER BY id"""
    ours = [messages.text(db, message), [list(change) for change in rows(db, sql, (message,))]]
    theirs, tombstoned = [record.text, [list(change) for change in cut.changes]], tombstones.kinds(db, [uid])
    is_blanked = "blanked" in tombstoned or ("unsure" in tombstoned and MARKER in str(ours))
    left, trace = (
        Version(theirs, History(), record.trace),
        traces.stored(db, "message", [message]).get(message),
    )
    left = contents.meet(Version(ours, History(), trace), left) if is_blanked else left
    text, changes = kept = left.content
    if kept == ours:
        if left.known_trace and not (plan and message in plan.rewrites):
            traces.put(db, "message", message, left.known_trace)
        add_tombstones(db, message, "blanked", record.blanked_at if kept == theirs else 0)
    elif plan is None or message in plan.rewrites:
        merge.erase_later(user, partial(_settle_blanked, merge, cut, message))
    else:
        plan.rewrites[message] = _rewrite(db, message, _chunks(merge, cut, text), text)
        traces.put(db, "message", message, left.known_trace)
        plan.retitled.update(filter(None, (sessions.named(db, user, turn.session) for turn in record.turns)))
        clock = max(record.blanked_at, tombstoned.get("blanked", 0)) + (kept != theirs)
        add_tombstones(db, message, "blanked", clock)
        valid = [tuple(change) for change in changes if None not in change]
        messages.set_changes(db, {message: valid})
        plan.merges.append(lambda db: mark_drawers(db, message, record))


def _settle_document(merge: Merge, cut: CutMessage, message: int, db: Db, plan: Plan | None = None) -> None:
    """The latest version wins, less what was blanked in the other."""
    if (uid := one(db, "SELECT uid FROM messages WHERE id = ?", (message,))) is None:
        return
    record, theirs, text = cut.record, cut.version, messages.text(db, message)
    history, tombstoned = versions.of(db, "message", message), tombstones.kinds(db, [uid])
    history = contents.history(history.edits, history.blankings, text, blanked="unsure" in tombstoned)
    ours = Version(text, history, traces.stored(db, "message", [message]).get(message))
    settled = contents.settle(ours, theirs)
    # Even if the text stays: a version that it replaced may have left the forgotten bytes in the files.
    if message in plan.rewrites if plan else contents.erases(ours, theirs):
        merge.erase_later(merge.translation.user(record.user), partial(_settle_document, merge, cut, message))
        return
    if settled.content != text and plan:
        plan.rewrites[message] = _rewrite(db, message, _chunks(merge, cut, settled.content), settled.content)
        plan.merges.append(lambda db: mark_drawers(db, message, record))
    elif settled.content != text:
        whole = settled.content == record.text
        messages.rewrite(db, message, cut.new.body if whole else merge.cut(settled.content, None))
        digest = documents.digest_of(db, settled.content)
        db.execute("UPDATE messages SET digest = ? WHERE id = ?", (digest, message))
    if settled.is_theirs:
        db.execute("UPDATE items SET time = ? WHERE message = ?", (cut.new.time, message))
    if not settled.certain:
        merge.tally.unaligned.add(keys.message_id(uid))
    traces.put(db, "message", message, settled.trace)
    versions.add(db, "message", message, ours.history)
    versions.add(db, "message", message, theirs.history)
    if cut.is_blanked:
        add_tombstones(db, message, "blanked", record.blanked_at)


def blank(merge: Merge, record: records.Tombstone, trace: Trace, message: int, db: Db, plan: Plan) -> None:
    """By the spans alone."""
    if not (found := one(db, "SELECT id, role FROM items WHERE message = ? LIMIT 1", (message,))):
        return
    if message in plan.rewrites:
        merge.erase_later(plan.visibility.user, partial(blank, merge, record, trace, message))
        return
    known = traces.stored(db, "message", [message]).get(message)
    ours = Version(messages.text(db, message), versions.of(db, "message", message), known)
    left, whole = contents.without_spans(ours, trace, ())
    if not (whole and trace.first == ours.trace.first) or record.in_details:
        merge.tally.unaligned.add(record.id)
    if left.text != ours.text:
        plan.rewrites[message] = _rewrite(db, message, merge.cut(left.text, found[1]).chunks, left.text)
        plan.merges.append(lambda db: _blank_details(db, message, ours, trace))
        traces.put(db, "message", message, left.known_trace)
        versions.add(db, "message", message, History(blankings=record.blankings))
        uid = one(db, "SELECT uid FROM messages WHERE id = ?", (message,))
        clock = max(record.clock, tombstones.kinds(db, [uid]).get("blanked", 0) + 1)
        add_tombstones(db, message, "blanked", clock)


def _blank_details(db: Db, message: int, ours: Version, trace: Trace) -> None:
    for start, end in tracing.find(ours.text, ours.trace, trace.forgotten)[0]:
        text_columns.edit_details(db, [message], partial(blanking.without, literal=ours.text[start:end]))


def _chunks(merge: Merge, cut: CutMessage, text: str) -> Sequence[Chunk]:
    return (cut.new.body if text == cut.record.text else merge.cut(text, cut.record.role)).chunks


def _rewrite(db: Db, message: int, chunks: Sequence[Chunk], text: str) -> Rewrite:
    """Each drawer takes the chunk in its place, so that it keeps its id."""
    drawers = messages.layout(db, message)
    ids = [item for item, _, _ in drawers]
    placed = zip_longest(ids[: len(chunks)], chunks)
    return Rewrite(
        text,
        windows=[Window(item, chunk.start, chunk.start + len(chunk.text)) for item, chunk in placed],
        removed=ids[len(chunks) :],
        changed=[item for (item, _, old), chunk in zip(drawers, chunks, strict=False) if old != chunk.text],
    )


def mark_drawers(db: Db, message: int, record: records.Message) -> None:
    """Archiving and rooms. Stores may cut a text differently, so each drawer follows the one that is nearest."""
    clocks = record.clocks
    if not (
        any(not name.startswith("source.") for name in clocks) or any(d.archived for d in record.drawers)
    ):
        return
    starts = [drawer.start for drawer in record.drawers]
    sql = "SELECT id, start, archived, room FROM items WHERE message = ?"
    for item, start, archived, room in rows(db, sql, (message,)):
        after = bisect_right(starts, start)
        theirs = min(record.drawers[max(after - 1, 0) : after + 1], key=lambda each: abs(each.start - start))
        clock = clocks.get(f"archived.{theirs.number}", 0)
        if (clock, theirs.archived) > (stamps.get(db, "item", item, "archived"), archived):
            archive.set_archived(db, [item], archived=theirs.archived)
            stamps.put(db, "item", item, "archived", clock)
        clock = clocks.get(f"room.{theirs.number}", 0)
        if clock and (clock, theirs.room) > (stamps.get(db, "item", item, "room"), room):
            items.set_room(db, [item], theirs.room)
            stamps.put(db, "item", item, "room", clock)


def add_tombstones(db: Db, message: int, kind: Kind, clock: int) -> None:
    sql = """SELECT i.user, m.uid, i.wing, s.name FROM messages m JOIN items i ON i.message = m.id
             LEFT JOIN sessions s ON s.id = i.session WHERE m.id = ? LIMIT 1"""
    if found := one(db, sql, (message,)):
        user, uid, wing, session = found
        tombstones.add(
            db, user, [Tombstone(uid, kind, clock, wing, session and tombstones.session_hash(session))]
        )
