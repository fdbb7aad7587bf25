"""Finds where the sessions that serve another have quoted what it is about to lose."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from tallboy_daemon.store.access import automatic
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, rows
from tallboy_daemon.store.tables import messages, tombstones
from tallboy_daemon.text import blanking

RUN = 6
"""So many words in a row are a quotation, however the rest was shortened or escaped."""
FEWEST = 3
"""Fewer words than this may stand in an unrelated session by chance."""


def of(db: Db, allowed: Where, erased: Collection[int], rewritten: Mapping[int, str]) -> set[int]:
    """The messages that must go too. `rewritten` gives what is left of those that stay in part."""
    found: set[int] = set()
    losing = {*erased, *rewritten}
    while losing:
        quoting = _observed(db, allowed, losing, rewritten)
        for parent in _parents(db, losing):
            turns = set(column(db, "SELECT message FROM turns WHERE session = ?", (parent,)))
            if turns.issubset(erased):
                family = automatic.with_descendants(db, [parent]) - {parent}
                quoting.update(message for message, _ in _said_in(db, allowed, family))
            said = _said_in(db, allowed, _children(db, parent))
            if unsure := [each for each in said if each[0] not in quoting]:
                quoting |= _quoting(db, unsure, turns & losing, rewritten)
        losing = quoting.difference(found, erased, rewritten)
        found |= losing
    return found


def _observed(db: Db, allowed: Where, losing: set[int], rewritten: Mapping[int, str]) -> set[int]:
    """An observer's log does not name the session that it watches, so any that ran meanwhile is searched."""
    sql = f"""WITH p AS MATERIALIZED (SELECT user, started, ended FROM sessions WHERE automatic IS NOT 1
                  AND id IN (SELECT session FROM turns WHERE message IN {EACH}))
              SELECT id FROM sessions o WHERE automatic AND parent IS NULL AND EXISTS (
                  SELECT 1 FROM p WHERE p.user = o.user AND o.ended >= p.started AND o.started <= p.ended + ?)"""
    observers = column(db, sql, (array(losing), tombstones.OBSERVED_WITHIN))
    said = [each for each in _said_in(db, allowed, observers) if each[0] not in losing]
    return _quoting(db, said, losing, rewritten, fewest=FEWEST) if said else set()


def _parents(db: Db, losing: set[int]) -> list[int]:
    sql = f"""SELECT id FROM sessions p WHERE id IN (SELECT session FROM turns WHERE message IN {EACH})
              AND EXISTS (SELECT 1 FROM sessions c WHERE c.parent = p.name AND c.user = p.user)"""
    return column(db, sql, (array(losing),))


def _children(db: Db, parent: int) -> list[int]:
    sql = (
        "SELECT c.id FROM sessions p JOIN sessions c ON c.parent = p.name AND c.user = p.user WHERE p.id = ?"
    )
    return column(db, sql, (parent,))


def _said_in(db: Db, allowed: Where, sessions: Collection[int]) -> list[tuple[int, str]]:
    """With its role, each message that the sessions do not merely share with another."""
    sql = f"""SELECT DISTINCT i.message, i.role FROM turns t CROSS JOIN items i ON i.message = t.message
              WHERE t.session IN {EACH} AND +i.session = t.session AND {allowed.sql}"""
    return rows(db, sql, (array(sessions), *allowed.params))


def _quoting(
    db: Db, said: list[tuple[int, str]], losing: Iterable[int], rewritten: Mapping[int, str], fewest: int = 1
) -> set[int]:
    runs, short = set[int](), set[str]()
    for message in losing:
        text = messages.text(db, message)
        if (left := rewritten.get(message)) is not None:
            removed = (_runs(blanking.words(part)) for part in _removed(text, left))
            runs |= set().union(*removed) - _runs(blanking.words(left))
        elif len(words := blanking.words(text)) >= RUN:
            runs |= _runs(words)
        elif len(words) >= fewest:
            short.add(f" {' '.join(words)} ")
    found = set()
    for message, role in said:
        words = blanking.words(messages.text(db, message))
        line = f" {' '.join(words)} "
        # Anyone may say a few words again, so within a longer text they count only in a brief.
        if line in short or (role == "brief" and any(each in line for each in short)) or runs & _runs(words):
            found.add(message)
    return found


def _removed(text: str, left: str) -> Iterator[str]:
    """What the markers stand for. The words around one are not forgotten, so they make no quotation."""
    first, *others = left.split(blanking.MARKER)
    at = len(first)
    for number, kept in enumerate(others, 1):
        if (end := (text.rfind if number == len(others) else text.find)(kept, at)) < 0:
            return  # Another store's version, which differs in more than markers.
        yield text[at:end]
        at = end + len(kept)


def _runs(words: list[str]) -> set[int]:
    return set(map(hash, zip(*(words[start:] for start in range(RUN)), strict=False)))
