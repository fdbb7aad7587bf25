"""What a user forgot in the other store is erased here too. What that store only skipped or let expire is not."""

from collections import defaultdict
from functools import partial

import msgspec
from msgspec import Struct

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import derived
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one, rows
from tallboy_daemon.store.erasure import plans
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import merge_rest, records
from tallboy_daemon.store.exchange.merge import Merge, PendingErasure
from tallboy_daemon.store.tables import branches, feed, messages, rules, stamps, tombstones, versions, wings
from tallboy_daemon.store.tables.rules import ANY_WING, Rule, Rules
from tallboy_daemon.store.tables.tombstones import Kind, Tombstone

MOST_AHEAD = 300_000
"""A rule from further in the future would erase what is said after it."""


class NewRules(Struct):
    user: str
    rules: list[Rule]
    wings: dict[int, int]
    """As they were named before the import."""


def plan(merge: Merge, user: str, kind: Kind, pending: PendingErasure, db: Db) -> Plan:
    """Within the erasure's transaction."""
    made = Plan(visibility=msgspec.structs.replace(merge.visibility, user=user), kind=kind)
    for step in pending.steps:
        step(db, made)
    made.messages |= _existing(db, "messages", pending.messages)
    if not made.keeps_derived:
        plans.with_derived(db, made)
    if kind == "unsure":  # Its turns may only have been compacted.
        made.memories -= merge.kept
    made.memories |= _existing(db, "items", pending.memories)
    made.memories.update(versions.rivals(db, array(pending.memories)))
    made.rewrites = {id: each for id, each in made.rewrites.items() if id not in made.messages}
    made.edited -= made.memories
    made.retitled.difference_update(
        column(db, f"SELECT session FROM turns WHERE message IN {EACH}", (array(made.messages),))
    )
    merge.memory_index.clear()
    return made


def _existing(db: Db, table: str, ids: set[int]) -> set[int]:
    return set(column(db, f"SELECT id FROM {table} WHERE id IN {EACH}", (array(ids),)))


def add_tombstone(db: Db, merge: Merge, record: records.Tombstone) -> tuple[list[int], list[int]]:
    """Returns the messages and the memories that it names."""
    if record.ends:
        merge_rest.remove_tunnel(db, merge, record)
        return [], []
    translation, kind = merge.translation, record.kind
    user, match = translation.user(record.user), translation.message(db, record.user, record.id)
    if (kind == "expired" and not merge.is_home) or (kind == "blanked" and "erased" in match.tombstones):
        return [], []
    if kind == "skipped" and not merge.is_home:
        kind = "skipped_elsewhere"
    if kind in ("erased", "blanked") and match.tombstones.get(kind, -1) < record.clock:
        erase_quotations(db, merge, record.user, [record.id], spared=kind == "blanked")
    memories = [item for item, quotes in _memories(db, merge, record.user, [record.id]) if not quotes]
    held = [match.message, *match.doubles] if match.message else []
    if merge.is_peer and kind == "compacted" and not held:
        _erase_old_session(db, merge, record)
    if merge.is_peer and record.branches is not None and (titled := _titled(db, merge, record)):
        _blank_session(db, merge, record, titled)
    if not (items := memories or messages.drawers(db, held)):
        wing = wings.named(db, user, record.wing) if record.wing else None
        session = keys.uid_of(record.session) if record.session else None
        tombstones.add(db, user, [Tombstone(match.uid, kind, record.clock, wing, session)])
        merge.tally.unmatched |= bool(translation.new_seeds) and kind in ("erased", "blanked", "unsure")
    elif translation.is_hidden(db, items[0]):
        merge.tally.walled = True
    elif kind in ("erased", "compacted", "skipped") or (kind == "unsure" and translation.is_this_store):
        merge.pending[user, kind].memories.update(memories)
        merge.pending[user, kind].messages.update(held)
    elif kind == "unsure":
        merge.tally.unsure += 1
    elif kind == "blanked" and match.tombstones.get(kind, -1) < record.clock and held and not record.trace:
        # The other store has since let it go, and with it the places of its markers.
        merge.unblanked[held[0]] = keys.message_id(match.uid)
    return held, memories


def _titled(db: Db, merge: Merge, record: records.Tombstone) -> int | None:
    """The session whose title it names."""
    user, seeds = merge.translation.user(record.user), merge.translation.seeds(record.user)
    if user not in merge.titles:
        found = rows(db, "SELECT name, id FROM sessions WHERE user = ?", (user,))
        merge.titles[user] = {keys.uid(seed, keys.TITLE, name): id for name, id in found for seed in seeds}
    return merge.titles[user].get(keys.uid_of(record.id))


def _blank_session(db: Db, merge: Merge, record: records.Tombstone, session: int) -> None:
    """Nothing says which part of the title was forgotten, so all of it goes."""
    title, kept = one(db, "SELECT title FROM sessions WHERE id = ?", (session,)), record.branches or ()
    gone = [
        (session, name)
        for since, name in branches.of(db, session)
        if since * 1000 < record.clock and times.to_datetime(since) not in kept
    ]

    def blank(db: Db, _: Plan) -> None:
        branches.remove(db, gone)
        db.execute("UPDATE sessions SET title = NULL WHERE id = ? AND ?", (session, record.in_details))

    if gone or (title and record.in_details):
        merge.erase_later(merge.translation.user(record.user), blank)


def _erase_old_session(db: Db, merge: Merge, record: records.Tombstone) -> None:
    """Under another name, format 1's tombstones of its turns name nothing here. That of its title does."""
    user = merge.translation.user(record.user)
    if len(merge.translation.seeds(record.user)) > 1 and (session := _titled(db, merge, record)):
        old = plans.of_turns(
            db, Visibility(user=user, owner=user), session=session, before=record.clock // 1000
        )
        merge.pending[user, "compacted"].messages |= old.messages


def erase_quotations(db: Db, merge: Merge, theirs: str, ids: list[str], *, spared: bool) -> None:
    """The summaries of a message, which may have outlived it. With `spared`, not those that the export holds."""
    for item, quotes in _memories(db, merge, theirs, ids):
        if quotes and not (spared and item in merge.kept) and not merge.translation.is_hidden(db, item):
            merge.pending[merge.translation.user(theirs), "erased"].memories.add(item)


def _memories(db: Db, merge: Merge, theirs: str, ids: list[str]) -> list[tuple[int, bool]]:
    """The memories that tombstones with these ids name, each with whether it only quotes what they name."""
    translation = merge.translation
    if theirs not in merge.memory_index:
        index = merge.memory_index[theirs] = defaultdict(list)
        owned = "CROSS JOIN items i ON i.id = item WHERE user = ?"
        sql = f"SELECT uid, item, metadata, scope FROM memories {owned}"
        for id, item, metadata, scope in rows(db, sql, (translation.user(theirs),)):
            for uid in translation.memory_tombstones(theirs, id):
                index[uid].append((item, False))
            for quoted in derived.quoted(id, msgspec.json.decode(metadata)) if scope != "global" else ():
                for uid in {keys.uid_of(quoted), *translation.uids(theirs, quoted)[:1]}:
                    index[uid].append((item, True))
        sql = f"SELECT uid, item FROM (SELECT uid, memory AS item FROM aliases WHERE memory NOT NULL) {owned}"
        for uid, item in rows(db, sql, (translation.user(theirs),)):
            index[uid].append((item, False))
    named = merge.memory_index[theirs]
    return [each for id in ids for uid in translation.uids(theirs, id) for each in named.get(uid, ())]


def new_rules(db: Db, merge: Merge) -> list[NewRules]:
    """Those that are to be applied. One's own rules never reach another person's items, nor an import into a wing.

    Nor does an import erase a history that it had never met: at first contact, a rule reaches only a session.
    The others are noted as outlived by all that is here. Peers have a preview for that.
    """
    translation, offered = merge.translation, defaultdict(list)
    for each in merge.header.rules:
        if translation.is_same_person(each.user) and not merge.is_redirected:
            wing = translation.hashed(each.wing) if each.wing else ANY_WING
            before, made = times.from_datetime(each.before), times.from_datetime(each.made)
            rule = Rule(each.selector, translation.hashed(each.name), wing, min(before, made + 1), made)
            offered[translation.user(each.user)].append(rule)
    if translation.new_seeds:
        sql = "SELECT 1 FROM tombstones WHERE user = ? AND kind IN ('erased', 'blanked', 'unsure') LIMIT 1"
        merge.tally.unmatched |= bool(one(db, sql, (merge.visibility.user,)))
    found = []
    for user, theirs in offered.items():
        own = Rules(db, user)
        new, places = set(theirs).difference(own.all), own.wings(db)
        early = {rule for rule in new if rule.made > times.now() + MOST_AHEAD}
        unasked = translation.is_first_contact and not merge.is_peer
        strange = {rule for rule in new - early if unasked and rule.selector != "session"}
        for (whose, theirs_name), name in merge.renamed.items():
            if whose == user:
                places[own.wing(theirs_name)] = places[own.wing(name)]
        merge.spared.update(_selected(db, own, NewRules(user, [*early, *strange], places)))
        rules.add(db, user, strange)
        # Nor may they erase at this store's peers.
        feed.withhold(db, "rule", (rule.made for rule in strange))
        if new := new - early - strange:
            found.append(NewRules(user, list(new), places))
    return found


def queue_rules(merge: Merge, found: list[NewRules]) -> None:
    for each in found:
        merge.erase_later(each.user, partial(_apply_rules, merge, each))


def _apply_rules(merge: Merge, new: NewRules, db: Db, made: Plan) -> None:
    sql = f"SELECT id, message, wing FROM items WHERE id IN {EACH}"
    walled = False
    for item, message, wing in rows(db, sql, (array(_selected(db, Rules(db, new.user), new)),)):
        if wing in merge.visibility.hidden:
            walled = merge.tally.walled = True
        else:
            (made.messages if message else made.memories).add(message or item)
    if not walled:  # Or what is behind the wall would count as born later.
        rules.add(db, new.user, new.rules)
    for rule in new.rules if merge.is_peer else ():  # An export has its cut-offs with it.
        if rule.selector == "all" and (rule.wing == ANY_WING or rule.wing in new.wings):
            made.cutoffs.append((new.wings.get(rule.wing), rule.before))


def _selected(db: Db, own: Rules, new: NewRules) -> set[int]:
    """The items that match one of the new rules, and were born by then."""
    born_later = f"""SELECT id FROM items i WHERE id IN {EACH} AND EXISTS (
        SELECT 1 FROM stamps s WHERE subject = iif(message IS NULL, 'item', 'message')
        AND s.id = coalesce(message, i.id) AND field = '{stamps.BORN}' AND clock / 1000 > ?)"""
    selected: set[int] = set()
    for rule in new.rules:
        matches = own.matches(db, rule, new.wings)
        matches.difference_update(column(db, born_later, (array(matches), rule.made)))
        for outlived in own.all:
            if matches and outlived.made >= rule.made:
                matches -= own.matches(db, outlived, new.wings)
        selected |= matches
    return selected


def account(db: Db, merge: Merge) -> None:
    """At the end, count what a forgetting could not reach."""
    sql = f"SELECT count(DISTINCT coalesce(-message, id)) FROM items WHERE id IN {EACH}"
    merge.tally.spared += one(db, sql, (array(merge.spared),))
    merge.tally.unaligned.update(
        merge.unblanked[id] for id in _existing(db, "messages", set(merge.unblanked))
    )
