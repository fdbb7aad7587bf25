"""Merges an export's memories."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec import Struct

from tallboy.words import MemoryType
from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import archive, derived
from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db, array, one
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import contents, records
from tallboy_daemon.store.exchange.contents import Version
from tallboy_daemon.store.exchange.merge import Merge, note_birth
from tallboy_daemon.store.exchange.translation import PROMOTED_ID
from tallboy_daemon.store.tables import items, memories, stamps, texts, tombstones, traces, versions
from tallboy_daemon.store.tables.items import Chunk, Placement
from tallboy_daemon.store.tables.memories import NewMemory
from tallboy_daemon.store.tables.tombstones import Tombstone
from tallboy_daemon.text.blanking import MARKER
from tallboy_daemon.text.tracing import Trace

_TYPE = "SELECT type FROM memories WHERE item = ?"


class CutMemory(Struct):
    record: records.Memory
    new: NewMemory

    @property
    def version(self) -> Version:
        record, content = self.record, self.new.content
        return Version(
            content,
            contents.history(
                record.edits, record.blankings, content, blanked=record.blanked, lost=record.lost_edits
            ),
            record.trace,
        )


def add(db: Db, merge: Merge, cut: CutMemory) -> None:
    record, translation = cut.record, merge.translation
    user = translation.user(record.user)
    match = translation.memory(db, record.user, record.id, record.aliases)
    item, origins = match.item, _origins(db, merge, record)
    if item and translation.is_hidden(db, item):
        return
    if item and "erased" in match.tombstones:  # Under another id.
        merge.pending[user, "erased"].memories.add(item)
        return
    if origins is None or not (item or (not match.tombstoned and merge.admits(db, record))):
        return
    cut.new.uid, cut.new.origins = match.uid, origins
    if not item and len(origins) < len(record.origins) and merge.may_have_forgotten(db, record):
        return
    if item := item or _same_promotion(db, merge, cut):
        _settle(merge, cut, item, db)
    else:
        item = _insert(db, merge, cut)
    own = one(db, "SELECT uid FROM memories WHERE item = ?", (item,))
    names = [translation.uids(record.user, alias)[0] for alias in record.aliases]
    names += translation.memory_tombstones(record.user, record.id)[:1] if own != record.id else []
    others = set(names).difference(keys.uids(db, user, keys.MEMORY, own))
    db.executemany("INSERT OR IGNORE INTO aliases VALUES (?, NULL, ?)", [(uid, item) for uid in others])
    note_birth(db, "item", item, record)
    _mark(db, item, record)
    merge.kept.add(item)
    merge.memory_index.clear()


def _origins(db: Db, merge: Merge, record: records.Memory) -> list[int] | None:
    """The messages that it quotes; None if it may quote what was forgotten here, or never recorded."""
    found = []
    for id in {*record.origins, *derived.quoted(record.id, record.metadata)}:
        match = merge.translation.message(db, record.user, id)
        tombstoned, heeded = match.tombstones, record.heeds.get(id, merge.blanked.get(id, -1))
        # Format 1 noted a compacted turn as it did a forgotten one.
        unsure = "unsure" in tombstoned and id in record.origins and (not match.message or heeded < 0)
        skipped = "skipped" in tombstoned and not match.message
        if "erased" in tombstoned or unsure or skipped or tombstoned.get("blanked", -1) > heeded:
            return None
        found += [match.message] if match.message else []
    return found


def _same_promotion(db: Db, merge: Merge, cut: CutMemory) -> int | None:
    """Of a sentence that was said twice, each store promotes the one that it read first."""
    if not PROMOTED_ID.fullmatch(cut.record.id):
        return None
    user, chunk = merge.translation.user(cut.record.user), cut.new.chunk
    sql = f"""SELECT i.id FROM texts t CROSS JOIN items i INDEXED BY items_by_text ON i.text = t.id
             JOIN memories m ON m.item = i.id AND m.uid GLOB 'said-*'
             WHERE {texts.WITH_HASH} AND t.text = ? AND i.wing = ? AND i.id < ?"""
    same: int | None = one(
        db, sql, (chunk.hash, chunk.text, merge.known_wing(db, user, cut.record.wing), merge.first_item)
    )
    return same


def _insert(db: Db, merge: Merge, cut: CutMemory) -> int:
    record, new, version = cut.record, cut.new, cut.version
    original = versions.rival_of(record.id)
    if original and (current := merge.translation.memory(db, record.user, original).item):
        version = _with_blankings_of(version, _stored(db, current))
        text, new.summary, new.tags, new.metadata = version.content
        new.chunk = Chunk(text, texts.fnv1a(text), "", record.room)
    item = memories.add(db, merge.placement(db, record), new)
    used = times.from_datetime(record.used or record.time)
    db.execute("UPDATE memories SET used = ? WHERE item = ?", (used, item))
    _note(db, item, version.history)
    traces.put(db, "item", item, version.known_trace)
    merge.note_first_wing(db, "id", item, record)
    merge.tally.memories += 1
    return item


def _stored(db: Db, item: int) -> Version:
    user, uid = one(db, "SELECT user, uid FROM memories JOIN items ON id = item WHERE id = ?", (item,))
    content, history = memories.content(db, item), versions.of(db, "item", item)
    unsure = MARKER in str(content) and "unsure" in tombstones.kinds_of(db, user, keys.MEMORY, uid)
    return Version(
        content,
        contents.history(history.edits, history.blankings, content, blanked=unsure, lost=history.lost),
        traces.stored(db, "item", [item]).get(item),
    )


def _with_blankings_of(rival: Version, current: Version) -> Version:
    blankings = rival.history.blankings | current.history.blankings
    left, _ = contents.without_blanked(rival, current)
    return Version(left.content, versions.History(rival.history.edits, blankings), left.known_trace)


def _note(db: Db, item: int, history: versions.History) -> None:
    versions.add(db, "item", item, history)
    if blankings := history.blankings:
        user, uid, wing = one(
            db, "SELECT user, uid, wing FROM memories JOIN items ON id = item WHERE id = ?", (item,)
        )
        tombstones.add(
            db, user, [Tombstone(keys.uid(user, keys.MEMORY, uid), "blanked", max(blankings), wing)]
        )


def _settle(merge: Merge, cut: CutMemory, item: int, db: Db, plan: Plan | None = None) -> None:
    if not (found := one(db, "SELECT uid, type FROM memories WHERE item = ?", (item,))):
        return
    (uid, own_type), ours, theirs = found, _stored(db, item), cut.version
    if ours.history.has_same_events(theirs.history) and ours.content == theirs.content:
        memories.add_origins(db, item, cut.new.origins)
        return
    if _is_being_edited(db, plan, item) if plan else contents.erases(ours, theirs):
        merge.erase_later(merge.translation.user(cut.record.user), partial(_settle, merge, cut, item))
        return
    settled = contents.settle(ours, theirs)
    type, rival_type = (cut.new.type, own_type) if settled.is_theirs else (own_type, cut.new.type)
    _edit(db, plan, item, ours.content, settled.content, type)
    if settled.is_theirs and uid.startswith(SUMMARY_PREFIX):
        db.execute("UPDATE items SET time = ? WHERE id = ?", (cut.new.time, item))
        db.execute("DELETE FROM origins WHERE memory = ?", (item,))
        memories.add_origins(db, item, cut.new.origins)
    _note(db, item, ours.history)
    _note(db, item, theirs.history)
    traces.put(db, "item", item, settled.trace)
    loser, winner = (ours, theirs) if settled.is_theirs else (theirs, ours)
    versions.add(db, "item", item, versions.History(lost=loser.history.edits - winner.history.edits))
    if plan:
        _blank_rivals(db, plan, item, Version(settled.content, versions.of(db, "item", item), settled.trace))
    if settled.rival and not uid.startswith(SUMMARY_PREFIX):  # Nobody wrote that, and it can be made again.
        _keep_rival(db, merge, item, settled.rival, rival_type)
    if not settled.certain:
        merge.tally.unaligned.add(uid)


def _is_being_edited(db: Db, plan: Plan, item: int) -> bool:
    """Then what is stored is out of date until the plan has been carried out."""
    return not plan.edited.isdisjoint([item, *versions.rivals(db, array([item]))])


def _blank_rivals(db: Db, plan: Plan, item: int, current: Version) -> None:
    for each in versions.rivals(db, array([item])):
        rival = _stored(db, each)
        _replace(db, plan, each, rival, _with_blankings_of(rival, current))


def _replace(db: Db, plan: Plan, item: int, old: Version, new: Version) -> None:
    _edit(db, plan, item, old.content, new.content, one(db, _TYPE, (item,)))
    _note(db, item, new.history)
    traces.put(db, "item", item, new.known_trace)


def blank(merge: Merge, record: records.Tombstone, trace: Trace, item: int, db: Db, plan: Plan) -> None:
    """By the spans alone."""
    if not (uid := one(db, "SELECT uid FROM memories WHERE item = ?", (item,))):
        return
    if _is_being_edited(db, plan, item):
        merge.erase_later(plan.visibility.user, partial(blank, merge, record, trace, item))
        return
    ours, theirs = _stored(db, item), versions.History(blankings=record.blankings)
    if not (lengths := theirs.unknown_to(ours.history)):
        return
    left, whole = contents.without_spans(ours, trace, lengths)
    if not (whole and trace.first == ours.trace.first) or record.in_details:
        merge.tally.unaligned.add(uid)
    if trace.first == ours.trace.first and not record.in_details:  # Or its record may yet do better.
        left.history = versions.History(ours.history.edits, ours.history.blankings | record.blankings)
    _replace(db, plan, item, ours, left)
    _blank_rivals(db, plan, item, left)


def _edit(db: Db, plan: Plan | None, item: int, old: Any, new: Any, type: MemoryType) -> None:
    """In an erasure, only once that has noted what goes."""

    def edit(db: Db) -> None:
        if one(db, _TYPE, (item,)):  # The same erasure may have taken it.
            memories.edit(db, item, new, type)

    if plan and old != new:
        plan.edited.add(item)
        plan.merges.append(edit)
    elif old != new or type != one(db, _TYPE, (item,)):
        edit(db)


def _keep_rival(db: Db, merge: Merge, item: int, rival: Version, type: MemoryType) -> None:
    """As a superseded memory, under an id on which all stores agree."""
    sql = """SELECT uid, room, time, user, scope, wing, session, source
             FROM memories JOIN items ON id = item WHERE id = ?"""
    uid, room, time, user, scope, wing, session, source = one(db, sql, (item,))
    id, (text, summary, tags, metadata) = versions.rival_id(uid, rival.history.latest), rival.content
    if memories.named(db, id) or tombstones.is_tombstoned(db, user, keys.MEMORY, id):
        return
    chunk = Chunk(text, texts.fnv1a(text), "", room)
    new = NewMemory(chunk=chunk, type=type, summary=summary, tags=tags, metadata=metadata, uid=id, time=time)
    kept = memories.add(db, Placement(user=user, scope=scope, wing=wing, session=session, source=source), new)
    memories.supersede(db, kept, item)
    _note(db, kept, rival.history)
    traces.put(db, "item", kept, rival.known_trace)
    merge.tally.rivals += 1


def _mark(db: Db, item: int, record: records.Memory) -> None:
    """Each field alone: the latest change wins."""
    sql = "SELECT archived, pinned, room FROM memories JOIN items ON id = item WHERE id = ?"
    archived, pinned, room = one(db, sql, (item,))
    clocks = stamps.of(db, "item", [item])[item]
    fields: dict[str, tuple[Any, Any, Callable[[], object]]] = {
        "archived": (
            archived,
            record.archived,
            lambda: archive.set_archived(db, [item], archived=record.archived),
        ),
        "pinned": (pinned, record.pinned, lambda: memories.pin(db, item, record.pinned)),
        "room": (room, record.room, lambda: items.set_room(db, [item], record.room)),
    }
    for field, (ours, theirs, change) in fields.items():
        clock = record.clocks.get(field, 0)
        if (clock, theirs) > (clocks.get(field, 0), ours) and (clock or field != "room"):
            if theirs != ours:
                change()
            stamps.put(db, "item", item, field, clock)
