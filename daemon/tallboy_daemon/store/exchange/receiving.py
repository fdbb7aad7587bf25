"""Writes records to the store: an export's, or a peer's batch together with its erasures and its cursor."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from tallboy.records import Receipt
from tallboy_daemon.store.engine.sql import Db, column
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.exchange import (
    forgetting,
    merge_memories,
    merge_messages,
    merge_rest,
    merge_texts,
    merge_wings,
    records,
    sending,
)
from tallboy_daemon.store.exchange.contents import CutMessage
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.exchange.merge_memories import CutMemory
from tallboy_daemon.store.exchange.sending import Batch
from tallboy_daemon.store.index import vectors
from tallboy_daemon.store.tables import feed, peers, texts
from tallboy_daemon.store.tables.peers import Who

Ready = records.Content | CutMessage | CutMemory
Erase = Callable[[Plan], Receipt]


def _add_tombstone(db: Db, merge: Merge, record: records.Tombstone) -> None:
    held, memories = forgetting.add_tombstone(db, merge, record)
    if merge.is_peer and record.kind == "blanked" and record.trace:
        user = merge.translation.user(record.user)
        for blank, ids in ((merge_texts.blank, held), (merge_memories.blank, memories)):
            for id in ids:
                merge.erase_later(user, partial(blank, merge, record, record.trace, id))


_WRITERS: dict[type, Callable[[Db, Merge, Any], None]] = {
    records.Wing: merge_wings.add,
    CutMemory: merge_memories.add,
    records.Succession: merge_rest.add_succession,
    records.Tunnel: merge_rest.add_tunnel,
    records.Session: merge_rest.add_session,
    records.Identity: merge_rest.add_identity,
    records.Tombstone: _add_tombstone,
    records.Cutoff: merge_rest.add_cutoff,
}


def write(db: Db, merge: Merge, ready: Iterable[Ready]) -> None:
    for kind, group in groupby(ready, type):
        if kind is CutMessage:
            merge_messages.add_all(db, merge, [each for each in group if isinstance(each, CutMessage)])
        else:
            for each in group:
                _WRITERS[kind](db, merge, each)


def merge_batch(db: Db, merge: Merge, ready: Sequence[Ready], erase: Erase) -> None:
    """Each kind of record finds done the erasures that the one before it asked for."""
    write(db, merge, (each for each in ready if isinstance(each, records.Wing)))
    forgetting.queue_rules(merge, forgetting.new_rules(db, merge))
    _settle(db, merge, erase)
    for _, group in groupby((each for each in ready if not isinstance(each, records.Wing)), type):
        write(db, merge, group)
        _settle(db, merge, erase)
    forgetting.account(db, merge)


def _settle(db: Db, merge: Merge, erase: Erase) -> None:
    while merge.pending:
        (user, kind), pending = merge.pending.popitem()
        receipt = erase(forgetting.plan(merge, user, kind, pending, db))
        merge.tally.erased += receipt.messages + receipt.memories


def note_batch(db: Db, who: Who, batch: Batch, merge: Merge | None) -> None:
    """After its records, in their transaction."""
    peer = peers.ensure(db, who)
    if merge:
        feed.note_sent(db, sending.uids(batch.contents, merge.translation.user))
        if batch.space == vectors.space(db):
            adopt_vectors(db, batch.vectors, merge.first_item)
    if peers.received(db, who) != batch.since:  # Another exchange with that peer has gone ahead.
        return
    if batch.restarted:
        feed.offer_again(db, peer)
    peers.note_received(db, peer, batch.cursor)
    if merge:
        new = column(db, "SELECT id FROM messages WHERE id >= ?", (merge.first_message,))
        feed.note_origin(db, peer, "message", new)
        feed.note_origin(db, peer, "memory", (item for item in merge.kept if item >= merge.first_item))


def adopt_vectors(db: Db, offered: dict[int, bytes], first_item: int, user: str | None = None) -> None:
    """By the hash of a text, so one that redaction has changed here gets its own. The backfill indexes them."""
    if not offered:
        return
    sql = """SELECT t.id, t.text FROM items i NOT INDEXED JOIN texts t ON t.id = i.text
             WHERE i.id >= ? AND coalesce(i.user = ?, 1) AND embedded = 0"""
    found = {id: offered.get(texts.fnv1a(text), b"") for id, text in db.execute(sql, (first_item, user))}
    size = vectors.dimension(db)
    vectors.save(db, (), {text: vector for text, vector in found.items() if 0 < len(vector) == size})


def weigh(db: Db, merge: Merge, contents: Sequence[records.Shared]) -> tuple[set[int], set[int]]:
    """What a batch of erasures would take: by its wide rules, and in all. Messages are negative.

    It writes, so its transaction must be rolled back.
    """
    write(db, merge, (each for each in contents if isinstance(each, records.Wing)))
    new = forgetting.new_rules(db, merge)
    wide = [
        forgetting.NewRules(
            each.user, [rule for rule in each.rules if rule.selector != "session"], each.wings
        )
        for each in new
    ]
    forgetting.queue_rules(merge, wide)
    swept = _planned(db, merge)
    forgetting.queue_rules(merge, forgetting.new_rules(db, merge))
    write(db, merge, (each for each in contents if isinstance(each, records.Tombstone)))
    return swept, swept | _planned(db, merge)


def _planned(db: Db, merge: Merge) -> set[int]:
    taken: set[int] = set()
    while merge.pending:
        (user, kind), pending = merge.pending.popitem()
        plan = forgetting.plan(merge, user, kind, pending, db)
        taken |= plan.memories | {-message for message in plan.messages}
    return taken
