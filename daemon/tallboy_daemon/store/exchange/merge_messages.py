"""Merges messages and documents: finds each one here, or adds it, with its aliases and turns."""

from itertools import groupby

from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.exchange import forgetting, merge_sources, merge_texts, merge_work, records
from tallboy_daemon.store.exchange.contents import CutMessage
from tallboy_daemon.store.exchange.merge import Merge, note_birth
from tallboy_daemon.store.exchange.translation import MessageMatch
from tallboy_daemon.store.tables import (
    documents,
    messages,
    sessions,
    sources,
    tombstones,
    traces,
    versions,
)
from tallboy_daemon.store.tables.tombstones import Kind, Tombstone
from tallboy_daemon.text import aligning
from tallboy_daemon.text.blanking import MARKER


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
        merge_texts.revisit(db, merge, cut, match, message)
    elif _is_kept_out(cut, match):
        _keep_out(db, merge, cut, match)
        return
    elif not merge.admits(db, record) or (
        merge.may_have_forgotten(db, record) if record.role else merge_sources.is_outdated(db, merge, cut)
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
            merge_sources.claim(db, merge, cut, message, path)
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
    merge_texts.mark_drawers(db, message, record)
    if record.changes:
        messages.set_changes(db, {message: cut.changes})
    if record.role is None:
        versions.add(db, "message", message, cut.version.history)
    if record.blanked:
        merge_texts.add_tombstones(
            db, message, "blanked" if cut.is_blanked else "skipped_elsewhere", record.blanked_at
        )
    if record.trace:
        traces.put(db, "message", message, record.trace)
    merge.note_first_wing(db, "message", message, record)
    merge.tally.messages += 1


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
