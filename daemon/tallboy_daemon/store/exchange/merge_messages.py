"""Merges an export's messages and documents."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import groupby, zip_longest

from msgspec import Struct

from tallboy_daemon.store.access import archive
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.erasure.rewriting import Rewrite
from tallboy_daemon.store.exchange import contents, forgetting, merge_work, records
from tallboy_daemon.store.exchange.contents import Version
from tallboy_daemon.store.exchange.merge import Merge, note_birth
from tallboy_daemon.store.exchange.translation import MessageMatch
from tallboy_daemon.store.tables import (
    documents,
    items,
    messages,
    sessions,
    sources,
    stamps,
    steps,
    text_columns,
    tombstones,
    traces,
    versions,
)
from tallboy_daemon.store.tables.items import Chunk
from tallboy_daemon.store.tables.messages import Change, NewMessage
from tallboy_daemon.store.tables.tombstones import Kind, Tombstone
from tallboy_daemon.store.tables.versions import History
from tallboy_daemon.text import aligning, blanking, tracing
from tallboy_daemon.text.blanking import MARKER, Window
from tallboy_daemon.text.tracing import Trace


class CutMessage(Struct):
    """A cleaned record, whose drawers are those of `new`."""

    record: records.Message
    new: NewMessage

    @property
    def changes(self) -> list[Change]:
        return [(c.path, c.change_type, c.lines_added, c.lines_removed) for c in self.record.changes]

    @property
    def is_blanked(self) -> bool:
        return self.record.is_blanked

    @property
    def version(self) -> Version:
        record = self.record
        edits = record.edits or [max(self.new.time * 1000, 1000)]
        history = contents.history(edits, record.blankings, record.text, blanked=record.blanked)
        return Version(record.text, history, record.trace)


def add_all(db: Db, merge: Merge, cuts: list[CutMessage]) -> None:
    """Most are plain turns that are new here, and those of one log are written together."""
    for place, group in groupby(cuts, _plain_place):
        run = list(group)
        if place and _are_new(db, merge, run):
            _add_new_turns(db, merge, run)
        else:
            for cut in run:
                _add(db, merge, cut)


def _plain_place(cut: CutMessage) -> tuple[str | None, ...] | None:
    record = cut.record
    is_at_home = [(turn.session, turn.wing) for turn in record.turns] == [(record.session, record.wing)]
    if is_at_home and not (record.aliases or record.sightings):
        return record.user, record.wing, record.session, record.source
    return None


def _are_new(db: Db, merge: Merge, run: list[CutMessage]) -> bool:
    """Whether each would simply be inserted. It gives them their uids."""
    first, translation, uids = run[0].record, merge.translation, []
    for cut in run:
        uids += (own := translation.uids(first.user, cut.record.id))
        cut.new.uid = own[0]
    session = sessions.named(db, translation.user(first.user), first.session or "")
    sql = f"""WITH named AS {EACH} SELECT EXISTS (SELECT 1 FROM messages WHERE uid IN named)
              OR EXISTS (SELECT 1 FROM aliases WHERE uid IN named)
              OR EXISTS (SELECT 1 FROM tombstones WHERE uid IN named)
              OR EXISTS (SELECT 1 FROM turns WHERE session = ? AND position IN {EACH} AND +message < ?)"""
    positions = array(cut.record.turns[0].position for cut in run)
    return (
        len({cut.new.uid for cut in run}) == len(run)
        and not one(db, sql, (array(uids), session, positions, merge.first_message))
        and sessions.wing_of(db, session) not in merge.visibility.hidden
        and all(merge.admits(db, cut.record, counted=False) for cut in run)
        and not any(merge.may_have_forgotten(db, cut.record) for cut in run)
    )


def _add_new_turns(db: Db, merge: Merge, run: list[CutMessage]) -> None:
    first, ids = run[0].record, _insert(db, merge, run)
    if first.source:
        sources.add_sightings(db, sources.ensure(db, merge.translation.user(first.user), first.source), ids)
    turns = [(cut.record.turns[0].position, id, cut.new.time) for cut, id in zip(run, ids, strict=True)]
    _add_turns(db, merge, first, first.turns[0], turns)
    for cut, id in zip(run, ids, strict=True):
        note_birth(db, "message", id, cut.record)
    merge_work.add_details(db, merge, [(cut.record, id) for cut, id in zip(run, ids, strict=True)])


def _add(db: Db, merge: Merge, cut: CutMessage) -> None:
    record, translation = cut.record, merge.translation
    user = translation.user(record.user)
    match = translation.message(db, record.user, record.id, record.aliases)
    if cut.is_blanked:
        merge.blanked[record.id] = record.blanked_at
    if not match.message and not _is_kept_out(cut, match) and _find_twin(db, merge, cut):
        match = translation.message(db, record.user, record.id, record.aliases)
    if message := match.message:
        if merge.visibility.hidden and translation.is_hidden(db, messages.drawers(db, [message])[0]):
            return
        if gone := next((kind for kind in _GONE if kind in match.tombstones), None):
            merge.pending[user, gone].messages.add(message)  # It was erased here under another id.
            return
        _revisit(db, merge, cut, match, message)
    elif _is_kept_out(cut, match):
        _keep_out(db, merge, cut, match)
        return
    elif not merge.admits(db, record) or (
        merge.may_have_forgotten(db, record) if record.role else _is_outdated(db, merge, cut)
    ):
        return
    else:
        cut.new.uid = match.uid
        (message,) = _insert(db, merge, [cut])
    for id in (record.id, *record.aliases):
        if match.uid not in (uids := translation.uids(record.user, id)):
            _add_alias(db, uids[0], message)
    note_birth(db, "message", message, record)
    for path in filter(None, [record.source, *record.sightings]):
        if record.role:
            sources.add_sightings(db, sources.ensure(db, user, path), [message])
        else:
            _claim_source(db, merge, cut, message, path)
    for turn in record.turns:
        session = sessions.named(db, user, turn.session)
        if not (session and sessions.positions(db, session, [message])):
            _add_turns(db, merge, record, turn, [(turn.position, message, cut.new.time)])
    merge_work.add_details(db, merge, [(record, message)])


_GONE: tuple[Kind, ...] = ("erased", "compacted")


def _is_kept_out(cut: CutMessage, match: MessageMatch) -> bool:
    """Of a message that is not here. One that was blanked comes in only if it has been blanked as often."""
    blanked_at = cut.record.blanked_at if cut.is_blanked else -1
    return any(
        kind != "skipped_elsewhere" and (kind != "blanked" or clock > blanked_at)
        for kind, clock in match.tombstones.items()
    )


def _keep_out(db: Db, merge: Merge, cut: CutMessage, match: MessageMatch) -> None:
    """Its other ids are erased with it, and a summary that is left of it may quote what was blanked since."""
    record, translation = cut.record, merge.translation
    user, ids = translation.user(record.user), [record.id, *record.aliases]
    for kind in _GONE if record.aliases else ():
        if kind in match.tombstones:
            uids = [translation.uids(record.user, id)[0] for id in ids]
            tombstones.add(db, user, [Tombstone(uid, kind, match.tombstones[kind]) for uid in uids])
    if cut.is_blanked and match.tombstones.get("blanked", -1) < record.blanked_at:
        forgetting.erase_quotations(db, merge, record.user, ids, spared=False)
        tombstones.add(db, user, [Tombstone(match.uid, "blanked", record.blanked_at)])


def _add_alias(db: Db, uid: int, message: int) -> None:
    sql = "INSERT OR IGNORE INTO aliases SELECT ?1, ?2, NULL WHERE NOT EXISTS (SELECT 1 FROM messages WHERE uid = ?1)"
    db.execute(sql, (uid, message))


def _find_twin(db: Db, merge: Merge, cut: CutMessage) -> bool:
    """Gives an alias to the wing's document with this text, or to the turn that was read here under another name."""
    record, translation = cut.record, merge.translation
    user = translation.user(record.user)
    if record.role is None:
        cut.new.digest = documents.digest_of(db, record.text)
        found = [documents.with_digest(db, merge.known_wing(db, user, record.wing), cut.new.digest)]
    elif len(translation.seeds(record.user)) > 1:
        sql = """SELECT t.message FROM sessions s JOIN turns t ON t.session = s.id WHERE s.user = ? AND s.name = ?
                 AND t.position = ? AND (SELECT role FROM items WHERE message = t.message) = ?"""
        there = (m for t in record.turns for m in column(db, sql, (user, t.session, t.position, record.role)))
        found = [
            m for m in there if m < merge.first_message and _are_alike(messages.text(db, m), record.text)
        ]
    else:
        return False
    # Two of the export's own documents may be equal: blanking or a merge of wings can make them so.
    if not (found and 0 < found[0] < merge.first_message and merge.admits(db, record, counted=False)):
        return False
    _add_alias(db, translation.uids(record.user, record.id)[0], found[0])
    return True


def _are_alike(ours: str, theirs: str) -> bool:
    """Equal, but for growth and blanking."""
    pairs = ((ours, theirs), (theirs, ours))
    return (MARKER in ours and MARKER in theirs) or any(
        b.startswith(a) or aligning.covers(a, b) for a, b in pairs
    )


def _insert(db: Db, merge: Merge, run: list[CutMessage]) -> list[int]:
    """They have one placement."""
    ids = messages.add(db, merge.placement(db, run[0].record), [cut.new for cut in run])
    for cut, message in zip(run, ids, strict=True):
        _complete(db, merge, cut, message)
    return ids


def _complete(db: Db, merge: Merge, cut: CutMessage, message: int) -> None:
    record = cut.record
    numbers = [drawer.number for drawer in record.drawers]
    if numbers != list(range(record.numbered)):
        renumbered = zip(numbers, messages.drawers(db, [message]), strict=True)
        db.executemany("UPDATE items SET number = ? WHERE id = ?", renumbered)
        numbered = max(record.numbered, max(numbers) + 1)
        db.execute("UPDATE messages SET numbered = ? WHERE id = ?", (numbered, message))
    _mark_drawers(db, message, record)
    if record.changes:
        messages.set_changes(db, {message: cut.changes})
    if record.role is None:
        versions.add(db, "message", message, cut.version.history)
    if record.blanked:
        _add_tombstones(db, message, "blanked" if cut.is_blanked else "skipped_elsewhere", record.blanked_at)
    if record.trace:
        traces.put(db, "message", message, record.trace)
    merge.note_first_wing(db, "message", message, record)
    merge.tally.messages += 1


def _add_tombstones(db: Db, message: int, kind: Kind, clock: int) -> None:
    sql = """SELECT i.user, m.uid, i.wing, s.name FROM messages m JOIN items i ON i.message = m.id
             LEFT JOIN sessions s ON s.id = i.session WHERE m.id = ? LIMIT 1"""
    if found := one(db, sql, (message,)):
        user, uid, wing, session = found
        tombstones.add(
            db, user, [Tombstone(uid, kind, clock, wing, session and tombstones.session_hash(session))]
        )


def _revisit(db: Db, merge: Merge, cut: CutMessage, match: MessageMatch, message: int) -> None:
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
    _mark_drawers(db, message, record)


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
        _add_tombstones(db, message, "blanked", record.blanked_at if kept == theirs else 0)
    elif plan is None or message in plan.rewrites:
        merge.erase_later(user, partial(_settle_blanked, merge, cut, message))
    else:
        plan.rewrites[message] = _rewrite(db, message, _chunks(merge, cut, text), text)
        traces.put(db, "message", message, left.known_trace)
        plan.retitled.update(filter(None, (sessions.named(db, user, turn.session) for turn in record.turns)))
        clock = max(record.blanked_at, tombstoned.get("blanked", 0)) + (kept != theirs)
        _add_tombstones(db, message, "blanked", clock)
        valid = [tuple(change) for change in changes if None not in change]
        messages.set_changes(db, {message: valid})
        plan.merges.append(lambda db: _mark_drawers(db, message, record))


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
        plan.merges.append(lambda db: _mark_drawers(db, message, record))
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
        _add_tombstones(db, message, "blanked", record.blanked_at)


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
        _add_tombstones(db, message, "blanked", clock)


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


def _mark_drawers(db: Db, message: int, record: records.Message) -> None:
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


def _claim(cut: CutMessage, path: str) -> int:
    return cut.record.clocks.get(f"source.{path}") or cut.version.history.latest


def _holders(db: Db, merge: Merge, record: records.Message, path: str) -> tuple[list[int], int]:
    """The wing's documents of that source, and the source."""
    user = merge.translation.user(record.user)
    source = one(db, "SELECT id FROM sources WHERE path = ? AND user = ?", (path, user))
    return documents.of_source(db, merge.known_wing(db, user, record.wing), source), source


def _has_lost(db: Db, merge: Merge, cut: CutMessage, path: str) -> bool:
    """Whether a store that had it has given the source another text since."""
    record = cut.record
    return any(
        documents.replaces(clocks, [record.id, *record.aliases], _claim(cut, path))
        for clocks in stamps.of(db, "message", _holders(db, merge, record, path)[0]).values()
    )


def _is_outdated(db: Db, merge: Merge, cut: CutMessage) -> bool:
    paths = list(filter(None, [cut.record.source, *cut.record.sightings]))
    return bool(paths) and all(_has_lost(db, merge, cut, path) for path in paths)


def _claim_source(db: Db, merge: Merge, cut: CutMessage, message: int, path: str) -> None:
    """It takes the source only from a document that its own store knew."""
    documents.note_replaced(db, message, cut.record.clocks)
    if _has_lost(db, merge, cut, path):
        sql = "SELECT source FROM sightings WHERE message = ?"
        if others := column(db, sql, (message,)):
            messages.set_source(db, [message], others[0])
        return
    holders, source = _holders(db, merge, cut.record, path)
    for holder in set(holders) - {message}:
        known = documents.replaces(
            cut.record.clocks, documents.ids(db, holder), documents.claim(db, holder, source)
        )
        if known and documents.drop_source(db, holder, source):
            messages.remove(db, [holder])
    source = sources.ensure(db, merge.translation.user(cut.record.user), path)
    sources.add_sightings(db, source, [message])
    field = stamps.source_field(source)
    if (clock := cut.record.clocks.get(f"source.{path}", 0)) > stamps.get(db, "message", message, field):
        stamps.put(db, "message", message, field, clock)


def _add_turns(
    db: Db, merge: Merge, record: records.Message, turn: records.Turn, turns: list[tuple[int, int, int]]
) -> None:
    """To the session of `turn`."""
    user = merge.translation.user(record.user)
    session = sessions.named(db, user, turn.session)
    wing = sessions.wing_of(db, session)
    if wing in merge.visibility.hidden or not merge.is_visible(db, user, turn.wing):
        return
    session = session or sessions.ensure(db, user, turn.session)
    if wing is None:
        wing = merge.wing(db, user, turn.wing) or 0
        sessions.describe(db, session, wing=wing, agent=record.agent, title=None, compacted=None)
    sessions.add_turns(db, session, turns)
    merge.tally.sessions.add((user, turn.session))
