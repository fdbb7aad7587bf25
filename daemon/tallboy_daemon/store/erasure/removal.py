"""Carries out a plan in one transaction, with its tombstones and the note that a scrub is pending."""

import os
from collections.abc import Iterable, Iterator
from functools import cache

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import audit
from tallboy_daemon.store.engine import keys, scrub
from tallboy_daemon.store.engine.sql import EACH, Db, array, column, rows
from tallboy_daemon.store.erasure import by_text, rewriting
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.erasure.receipts import Affected
from tallboy_daemon.store.index import purging
from tallboy_daemon.store.tables import (
    branches,
    feed,
    items,
    leaks,
    memories,
    messages,
    rules,
    stamps,
    steps,
    text_columns,
    tombstones,
    traces,
    versions,
    wings,
)
from tallboy_daemon.store.tables.tombstones import Kind, Tombstone
from tallboy_daemon.text import blanking, tracing
from tallboy_daemon.text.spellings import Spellings


def _tidy(db: Db, plan: Plan, sessions: set[int], sources: list[int]) -> None:
    """Drop the names and counts that nothing refers to any more. `sessions` and `sources` lost something."""
    _drop_sessions(db, sessions)
    branches.trim(db, sessions)
    if plan.everything:
        sources = column(db, "SELECT id FROM sources WHERE user = ?", (plan.visibility.user,))
        _drop_wings(db, plan)
        audit.drop_names(db, plan.visibility)
    _drop_sources(db, sources)
    _drop_counts(db, plan.visibility.user)


def _drop_sessions(db: Db, sessions: set[int]) -> None:
    db.execute(
        f"""DELETE FROM sessions WHERE id IN {EACH} AND messages = 0 AND NOT EXISTS (
                SELECT 1 FROM items INDEXED BY memories_by_session WHERE message IS NULL AND session = sessions.id)""",
        (array(sessions),),
    )


def _drop_sources(db: Db, sources: list[int]) -> None:
    dropped = rows(
        db,
        f"""DELETE FROM sources WHERE id IN {EACH} AND NOT EXISTS (SELECT 1 FROM sightings WHERE source = sources.id)
            AND id NOT IN (SELECT source FROM items WHERE message IS NULL AND source IS NOT NULL) RETURNING path""",
        (array(sources),),
    )
    # While a log exists, the place where reading stopped must stay.
    db.executemany("DELETE FROM logs WHERE path = ?", [row for row in dropped if not os.path.exists(row[0])])
    db.executemany("UPDATE logs SET cursor = json_remove(cursor, '$.state.remote') WHERE path = ?", dropped)


def _drop_counts(db: Db, user: str) -> None:
    db.execute(
        "DELETE FROM tallies WHERE wing AND NOT EXISTS (SELECT 1 FROM items WHERE wing = tallies.wing)"
    )
    db.execute("DELETE FROM tallies WHERE NOT wing AND memories = 0")
    db.execute("DELETE FROM activity WHERE drawers = 0")
    db.execute(
        """UPDATE wings SET exact_refused = 0, near_refused = 0
           WHERE user = ? AND NOT EXISTS (SELECT 1 FROM items WHERE wing = wings.id)""",
        (user,),
    )


def _drop_wings(db: Db, plan: Plan) -> None:
    """A mark stays, or the project would be recorded or served again. So does a wing with a cut-off of its own."""
    user = plan.visibility.user
    db.execute(
        f"UPDATE sessions SET wing = NULL WHERE id IN {EACH} AND messages = 0", (array(plan.sessions),)
    )
    db.execute(
        """DELETE FROM wings WHERE user = ? AND NOT private AND NOT excluded
           AND NOT EXISTS (SELECT 1 FROM items WHERE wing = wings.id)
           AND NOT EXISTS (SELECT 1 FROM sessions WHERE wing = wings.id)
           AND NOT EXISTS (SELECT 1 FROM cutoffs WHERE wing = wings.id)""",
        (user,),
    )


MOST_TRACED = 20_000
"""An erasure of more items drops all of the user's audit queries, rather than look for its words in them."""

_FIRST, _SECOND = (EACH.replace("?", each) for each in ("?1", "?2"))


def carry_out(db: Db, plan: Plan, affected: Affected) -> set[str]:
    """Returns the words of what was erased, which the audit log must not take up again."""
    user = plan.visibility.user
    said = _words(db, plan, affected) if len(affected.items) <= MOST_TRACED else None
    sessions = affected.sessions.union(
        column(db, f"SELECT session FROM items WHERE id IN {EACH} AND session", (array(plan.memories),))
    )
    _add_tombstones(db, plan, affected)
    _drop_queries(db, plan, affected)
    if plan.keeps_derived:
        _pass_on_sources(db, plan)
    with purging.erasing(db, len(affected.items)):
        _remove(db, plan, affected)
    audit.drop_queries(
        db, audit.with_queries(db, plan.visibility) if said is None else audit.quoting(db, user, said)
    )
    _tidy(db, plan, sessions, affected.sources)
    scrub.mark_pending(db)
    if plan.kind != "expired":
        feed.note_erasure(db)
    return said or set()


def _words(db: Db, plan: Plan, affected: Affected) -> set[str]:
    said = set(blanking.words(plan.literal or ""))
    for texts in db.execute(
        f"""SELECT t.text, m.summary, m.tags, m.metadata FROM items i JOIN texts t ON t.id = i.text
            LEFT JOIN memories m ON m.item = i.id WHERE i.id IN {EACH}""",
        (array(affected.items),),
    ):
        said.update(blanking.words(" ".join(filter(None, texts))))
    return said


def _add_tombstones(db: Db, plan: Plan, affected: Affected) -> None:
    user, moment = plan.visibility.user, stamps.tick(db)
    new_tombstones = list(_tombstones(db, user, plan.messages, plan.memories, plan.kind, moment))
    if not plan.merges:
        blanked = list(_tombstones(db, user, plan.rewrites, plan.edited, "blanked", moment))
        for each in blanked:  # It must be later than the last one, which may be another machine's.
            each.clock = max(moment, tombstones.kinds(db, [each.uid]).get("blanked", 0) + 1)
        new_tombstones += blanked
        _note_blankings(db, plan)
    kind: Kind = "expired" if plan.kind == "expired" else "blanked"
    sql = f"SELECT name, wing FROM sessions WHERE id IN {EACH}"
    for name, wing in rows(db, sql, (array({*affected.sessions, *plan.titles} - plan.retitled),)):
        uid = keys.uid(user, keys.TITLE, name)
        new_tombstones.append(Tombstone(uid, kind, moment, wing, tombstones.session_hash(name)))
    tombstones.add(db, user, new_tombstones)
    if not plan.keeps_derived:  # What only expired may be said again, word for word.
        tombstones.add_lineages(db, user, affected.messages)
    if plan.kind == "erased" and not plan.everything:
        tombstones.add_periods(db, user, affected.items)
    for wing, until in plan.cutoffs:
        tombstones.cut_off(db, user, wing, until, turns_only=plan.turns_only)
    if plan.rules:
        new, now = rules.Rules(db, user).new, times.now()
        named = [
            (choice, name, until)
            for choice, wing, until in plan.rules
            for name in (wings.names(db, wing) if wing else [None])
        ]
        rules.add(db, user, [new(*each, now) for each in named])
    if plan.everything:  # Even without one here, so that the identity goes in other stores too.
        stamps.touch(db, "user", [user], "identity")


def _note_blankings(db: Db, plan: Plan) -> None:
    """For the versions that other stores have."""
    literal, edited = plan.literal or "", set(plan.edited)
    sought = Spellings(literal) if plan.any_spelling else literal
    for message, rewrite in plan.rewrites.items():
        if rewrite.spans:
            traces.note_blanking(db, "message", message, messages.text(db, message), rewrite.spans)
    gone = {}
    for item in plan.edited:
        text = memories.content(db, item)[0]
        gone[item] = traces.note_blanking(db, "item", item, text, blanking.occurrences(text, sought))
    # An edit that lost here may have been built on in another store.
    for rival, item in versions.originals(db, array(plan.edited)):
        trace = traces.of(db, "item", item, memories.content(db, item)[0])
        traces.put(db, "item", item, tracing.knowing(trace, gone[rival].forgotten))
        edited.add(item)
    sql = f"SELECT DISTINCT message FROM items WHERE message IN {EACH} AND role IS NULL"
    versions.note_blanking(db, "message", column(db, sql, (array(plan.rewrites),)), len(literal))
    versions.note_blanking(db, "item", edited, len(literal))


def _tombstones(
    db: Db, user: str, messages: Iterable[int], memories: Iterable[int], kind: Kind, moment: int
) -> Iterator[Tombstone]:
    """What is blanked stays, and keeps its aliases. A session's note is as private as the session."""
    sql = f"""SELECT named.uid, coalesce((SELECT id FROM wings WHERE id = s.wing AND private
                                          AND (i.wing IS NULL OR i.scope = 'session')), i.wing), s.name FROM (
                  SELECT uid, (SELECT id FROM items WHERE message = m.id) AS item FROM messages m WHERE id IN {_FIRST}
                  UNION ALL SELECT uid, item FROM memories WHERE item IN {_SECOND}
                  UNION ALL SELECT uid, (SELECT id FROM items WHERE message = a.message) FROM aliases a
                            WHERE ?3 AND message IN {_FIRST}
                  UNION ALL SELECT uid, memory FROM aliases WHERE ?3 AND memory IN {_SECOND}
              ) named CROSS JOIN items i ON i.id = named.item LEFT JOIN sessions s ON s.id = i.session"""
    hashed = cache(tombstones.session_hash)
    for id, wing, session in rows(db, sql, (array(messages), array(memories), kind != "blanked")):
        uid = keys.uid(user, keys.MEMORY, id) if isinstance(id, str) else id
        yield Tombstone(uid, kind, moment, wing, None if session is None else hashed(session))


def _drop_queries(db: Db, plan: Plan, affected: Affected) -> None:
    uids = column(db, f"SELECT uid FROM messages WHERE id IN {EACH}", (array(affected.messages),))
    sql = f"SELECT uid FROM memories WHERE item IN {EACH}"
    ids = {*map(keys.message_id, uids), *column(db, sql, (array(plan.memories | plan.edited),))}
    sessions = column(db, f"SELECT name FROM sessions WHERE id IN {EACH}", (array(affected.sessions),))
    audit.drop_queries(db, plan.queries | audit.concerning(db, plan.visibility.user, sessions, ids))


def _pass_on_sources(db: Db, plan: Plan) -> None:
    """A summary that outlives its turns can still be forgotten by their log."""
    db.execute(
        f"""UPDATE items SET source = quoted.source FROM (
                SELECT o.memory, i.source FROM origins o JOIN items i USING (message) WHERE o.message IN {EACH}) quoted
            WHERE items.id = quoted.memory AND items.source IS NULL""",
        (array(plan.messages),),
    )


def _remove(db: Db, plan: Plan, affected: Affected) -> None:
    changed = array(affected.changed)
    db.execute(f"DELETE FROM tunnels WHERE a IN {EACH} OR b IN {EACH}", (changed, changed))
    items.remove(db, plan.memories)
    messages.remove(db, plan.messages)
    for message, rewrite in plan.rewrites.items():
        rewriting.apply(db, message, rewrite)
    if plan.literal:
        by_text.apply(db, plan, plan.literal)
    elif not plan.merges:
        text_columns.drop_details(db, plan.rewrites)
    for merge in plan.merges:
        merge(db)
    steps.follow_texts(db, plan.rewrites)
    leaks.follow_texts(db, plan.rewrites)
    titles = plan.titles if plan.literal else dict.fromkeys(affected.sessions - plan.retitled)
    db.executemany("UPDATE sessions SET title = ?2 WHERE id = ?1", titles.items())
    if plan.identity is not None:
        db.execute("UPDATE identities SET text = ? WHERE user = ?", (plan.identity, plan.visibility.user))
        db.execute("DELETE FROM identities WHERE text = ''")
