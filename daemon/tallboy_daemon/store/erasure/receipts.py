"""Accounts for a plan, before it is carried out."""

import os
from collections import defaultdict

from msgspec import Struct

from tallboy.paths import STUB_BACKUP_SUFFIX
from tallboy.records import Receipt
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, one
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.tables import backups, messages, teammates

ON_HUB = (
    "the hub: PostgreSQL's dead rows, WAL and backups, and each teammate's copy until their next exchange"
)


class ErasedFrom(Struct, frozen=True):
    """The wing that lost something, for its subscribers."""

    wing: int | None
    name: str | None
    shared: bool


class Affected(Struct, kw_only=True):
    """The items and sessions that a plan touches."""

    removed: list[int]
    changed: list[int]
    messages: list[int]
    sessions: set[int]
    sources: list[int]
    """The logs and documents that all of it came from."""

    @property
    def items(self) -> list[int]:
        return self.removed + self.changed


def affected_by(db: Db, plan: Plan) -> Affected:
    touched = [*plan.messages, *plan.rewrites]
    removed, changed = [*messages.drawers(db, plan.messages), *plan.memories], list(plan.edited)
    for rewrite in plan.rewrites.values():
        removed += rewrite.removed
        changed += rewrite.changed
    sessions = f"SELECT DISTINCT session FROM turns WHERE message IN {EACH}"
    sources = f"SELECT source FROM sightings WHERE message IN {EACH} UNION SELECT source FROM items WHERE id IN {EACH}"
    return Affected(
        removed=removed,
        changed=changed,
        messages=touched,
        sessions=plan.sessions.union(column(db, sessions, (array(touched),))),
        sources=column(db, sources, (array(touched), array(removed + changed))),
    )


def receipt(db: Db, plan: Plan, affected: Affected, *, dry_run: bool) -> Receipt:
    items, memories = array(affected.items), len(plan.memories) + len(plan.edited)
    others = len(plan.titles) + len(plan.queries) + (plan.identity is not None)
    files = _remaining(db, plan, affected) if affected.items or others else []
    sql = f"SELECT count(*) FROM tunnels WHERE a IN {EACH} OR b IN {EACH}"
    return Receipt(
        messages=len(affected.messages),
        drawers=len(affected.items) - memories,
        memories=memories,
        tunnels=one(db, sql, (items, items)),
        others=others,
        other_spellings=plan.other_spellings,
        dry_run=dry_run,
        also_in=_names(db, plan, _independent(db, plan, items) - plan.sessions),
        forks=_names(db, plan, _forks(db, plan, affected)),
        remaining=[*files, ON_HUB] if teammates.has_sent(db) and _was_on_hub(db, plan, affected) else files,
    )


def total(parts: list[Receipt]) -> Receipt:
    first, *rest = parts
    for part in rest:
        for name in ("messages", "drawers", "memories", "tunnels", "others", "other_spellings"):
            setattr(first, name, getattr(first, name) + getattr(part, name))
    return first


def erased_ids(db: Db, affected: Affected) -> dict[ErasedFrom, list[str]]:
    """The public ids, by wing. A session's own notes are not named."""
    found: dict[ErasedFrom, list[str]] = defaultdict(list)
    for wing, name, scope, memory, message, number in db.execute(
        f"""SELECT i.wing, w.name, i.scope, m.uid, g.uid, i.number FROM items i LEFT JOIN wings w ON w.id = i.wing
            LEFT JOIN messages g ON g.id = i.message LEFT JOIN memories m ON m.item = i.id WHERE i.id IN {EACH}""",
        (array(affected.items),),
    ):
        ids = found[ErasedFrom(wing, name, scope == "global")]
        if scope != "session":
            ids.append(memory or keys.drawer_id(message, number))
    return found


def _independent(db: Db, plan: Plan, items: str) -> set[int]:
    """The sessions that keep a drawer with the very text of one that goes."""
    sql = f"""SELECT DISTINCT t.session FROM items i CROSS JOIN turns t USING (message)
              WHERE i.text IN (SELECT text FROM items WHERE id IN {EACH}) AND +i.id NOT IN {EACH}"""
    return plan.also_in.union(column(db, sql, (items, items)))


def _forks(db: Db, plan: Plan, affected: Affected) -> set[int]:
    """The sessions that share a message with those that go; if none goes whole, with the message's own."""
    if plan.sessions:
        return affected.sessions - plan.sessions
    sql = f"""SELECT DISTINCT t.session FROM turns t WHERE t.message IN {EACH}
              AND t.session IS NOT (SELECT session FROM items WHERE message = t.message)"""
    return set(column(db, sql, (array(affected.messages),)))


def _names(db: Db, plan: Plan, sessions: set[int]) -> list[str]:
    where = plan.visibility.sessions().also(f"s.id IN {EACH}", array(sessions))
    sql = f"SELECT s.name FROM sessions s NOT INDEXED WHERE {where.sql} ORDER BY s.name"
    return column(db, sql, where.params)


def _remaining(db: Db, plan: Plan, affected: Affected) -> list[str]:
    """The files that it came from, and those that we wrote for the user to keep, as far as they still exist."""
    origins = column(db, f"SELECT path FROM sources WHERE id IN {EACH}", (array(affected.sources),))
    copies = {path + suffix for path in origins for suffix in ("", STUB_BACKUP_SUFFIX)}
    copies.update(backups.of(db, plan.visibility.user))
    return sorted({path for path in copies if os.path.isabs(path) and os.path.exists(path)})


def _was_on_hub(db: Db, plan: Plan, affected: Affected) -> bool:
    if (plan.rules or plan.literal) and teammates.has_sent_what_expired(db, plan.visibility.user):
        return True
    uids = column(db, f"SELECT uid FROM messages WHERE id IN {EACH}", (array(affected.messages),))
    memories = column(
        db, f"SELECT uid FROM memories WHERE item IN {EACH}", (array(plan.memories | plan.edited),)
    )
    return bool(
        teammates.sent(
            db, None, [*uids, *(keys.uid(plan.visibility.user, keys.MEMORY, id) for id in memories)]
        )
    )
