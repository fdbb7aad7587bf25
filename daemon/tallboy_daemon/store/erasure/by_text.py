"""Erasing a literal text, wherever it stands. It scans the texts and trusts no index."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from tallboy_daemon.store.access import audit
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one
from tallboy_daemon.store.erasure import plans, rewriting
from tallboy_daemon.store.erasure.plans import Plan
from tallboy_daemon.store.tables import branches, memories, messages, text_columns
from tallboy_daemon.text import blanking
from tallboy_daemon.text.spellings import Spellings

_FIELDS = """SELECT i.id, t.text, m.summary, m.tags, m.metadata
             FROM memories m CROSS JOIN items i ON i.id = m.item JOIN texts t ON t.id = i.text"""


def plan(
    db: Db, visibility: Visibility, literal: str, wing: str | None, size: int, *, any_spelling: bool = False
) -> Plan:
    made = Plan(visibility=visibility, literal=literal, any_spelling=any_spelling)
    spellings = Spellings(literal)
    sought = spellings if any_spelling else literal

    def blanked(value: Any) -> Any:
        """Counts the place, if another spelling is left in it."""
        left = blanking.without(value, sought)
        made.other_spellings += not any_spelling and blanking.without(left, spellings) != left
        return left

    within = visibility.own_wing(db, wing) if wing else None
    for message, its_wing, said in _messages(db, plans.erasable(db, visibility, None), spellings):
        if wing is not None and its_wing != within:
            if blanking.without(said, sought) != said:
                made.also_in.update(column(db, "SELECT session FROM turns WHERE message = ?", (message,)))
        elif blanked(said) != said:
            text, windows = rewriting.layout(db, message)
            made.rewrites[message] = rewriting.work_out(
                text, windows, blanking.occurrences(text, sought), size
            )
    made = plans.with_derived(db, made)
    where = plans.erasable(db, visibility, wing)
    for item, *stored in db.execute(f"{_FIELDS} WHERE {where.sql}", where.params):
        if item not in made.memories and (fields := memories.decoded(*stored)) != blanked(fields):
            made.edited.add(item)
    made.titles = dict(_titles(db, made, plans.own_sessions(db, visibility, wing), literal, blanked))
    own = plans.own_sessions(db, visibility, wing)
    sql = f"SELECT DISTINCT s.id, b.name, s.title FROM branches b JOIN sessions s ON s.id = b.session WHERE {own.sql}"
    for session, branch, title in db.execute(sql, own.params):
        if blanked(branch) != branch:
            made.branches.append((session, branch))
            made.titles.setdefault(session, title)  # The title's tombstone keeps the branch from coming back.
    identity = one(db, "SELECT text FROM identities WHERE user = ?", (visibility.user,))
    if wing is None and (left := blanked(identity)) != identity:
        made.identity = left
    folded = " ".join(literal.lower().split())
    made.queries = {
        entry
        for entry, query in audit.queries(db, visibility)
        if folded in query.lower()
        or spellings.find(query)
        or (query.endswith("…") and blanking.breaks_off_in(query.lower(), folded))
    }
    return made


def apply(db: Db, made: Plan, literal: str) -> None:
    """Blank it in memories and in the details of messages, and drop the branches that hold it."""
    sought = Spellings(literal) if made.any_spelling else literal
    for item in made.edited:
        memories.edit(db, item, blanking.without(memories.content(db, item), sought))
    branches.remove(db, made.branches)
    text_columns.edit_details(db, made.rewrites, lambda detail: blanking.without(detail, sought))


def _messages(db: Db, where: Where, spellings: Spellings) -> Iterator[tuple[int, int, list[str]]]:
    """Each message that has some spelling of it: its wing, and its text with those details that do."""
    details = defaultdict(list)
    for message, detail in text_columns.details(db):
        if blanking.occurrences(detail, spellings):
            details[message].append(detail)
    # Whole messages, since an escaped spelling may be longer than the overlap of two drawers.
    sql = f"""SELECT i.message, i.wing, i.start, t.text
              FROM items i INDEXED BY items_by_message CROSS JOIN texts t ON t.id = i.text
              WHERE i.message IS NOT NULL AND {where.sql} ORDER BY i.message, i.start"""
    for (message, wing), drawers in groupby(db.execute(sql, where.params), key=itemgetter(0, 1)):
        text = messages.joined(drawer[2:] for drawer in drawers)
        if message in details or spellings.literal in text or spellings.find(text):
            yield message, wing, [text, *details.get(message, ())]


def _titles(
    db: Db, made: Plan, where: Where, literal: str, blanked: Callable[[str], str]
) -> Iterator[tuple[int, str | None]]:
    """A title is made from its session, so it may also quote only a part. Then it goes altogether."""
    touched = set(column(db, f"SELECT session FROM turns WHERE message IN {EACH}", (array(made.rewrites),)))
    said = set(blanking.words(literal))
    sql = (
        f"SELECT s.id, s.title FROM sessions s WHERE s.title IS NOT NULL AND ({where.sql} OR s.id IN {EACH})"
    )
    for session, title in db.execute(sql, (*where.params, array(touched))):
        if (left := blanked(title)) != title:
            yield session, left
        elif session in touched and (
            said.intersection(blanking.words(title)) or blanking.breaks_off_in(title, literal)
        ):
            yield session, None
