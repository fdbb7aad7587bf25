"""What `fix` and `how` ask of the steps. Each `where` is from `steps.chosen`."""

import re
from collections import defaultdict
from collections.abc import Collection

from msgspec import Struct

from tallboy import normal
from tallboy.words import Outcome, Role, StepKind
from tallboy_daemon.store.access.evidence import all_of
from tallboy_daemon.store.access.filters import FEW, InContext
from tallboy_daemon.store.engine.sql import EACH, Db, Where, array, column, one, rows
from tallboy_daemon.store.tables.steps import error_term, harmless_term

COUNTED = 100
"""A signature's results are counted up to here."""

RECENT = 2000
"""Calls with a purpose's words that are looked at."""

_MATCHING = "keywords CROSS JOIN items i ON i.id = keywords.rowid"
_PURPOSE = re.compile(r"^(?:description|explanation): (.+)", re.MULTILINE)


class Turn(Struct, gc=False):
    message: int
    role: Role
    kind: StepKind | None
    """None unless it is the call of a step."""
    outcome: Outcome | None
    gist: str | None
    result: int | None


class Runs(Struct, gc=False):
    gist: str
    runs: int
    passes: int
    failures: int
    last: int
    call: int
    """The latest."""


def not_in_context(where: Where, known: InContext) -> Where:
    own = "SELECT 1 FROM turns INDEXED BY turns_by_message WHERE message = s.call AND session = ?"
    return (
        where.also(f"s.time <= ? OR NOT EXISTS ({own})", known.since, known.session)
        if known.session
        else where
    )


def frequency(db: Db, signature: str) -> int:
    sql = "SELECT count(*) FROM (SELECT 1 FROM step_terms WHERE term = ? LIMIT ?)"
    return int(one(db, sql, (error_term(signature), COUNTED)))


def is_harmless(db: Db, signature: str) -> bool:
    return bool(one(db, "SELECT 1 FROM step_terms WHERE term = ? LIMIT 1", (harmless_term(signature),)))


def showing(db: Db, where: Where, signature: str, limit: int) -> dict[int, int]:
    """The call of each result with that signature, for those recorded last."""
    sql = f"""SELECT s.result, s.call FROM step_terms e CROSS JOIN steps s INDEXED BY steps_by_result
              ON s.result = e.message WHERE e.term = ? AND s.kind = 'command' AND {where.sql}
              ORDER BY e.message DESC LIMIT ?"""
    return dict(db.execute(sql, (error_term(signature), *where.params, limit)))


def shown(db: Db, results: Collection[int], signatures: Collection[str]) -> dict[int, list[str | None]]:
    """Which of the signatures each result has, with None for each other one."""
    terms, found = {error_term(each): each for each in signatures}, defaultdict(list)
    for result, term in db.execute(
        f"SELECT message, term FROM step_terms WHERE message IN {EACH}", (array(results),)
    ):
        found[result].append(terms.get(term))
    return found


def with_errors(db: Db, results: Collection[int]) -> set[int]:
    """Those with a line like an error that was never seen to be harmless."""
    sql = f"""SELECT DISTINCT message FROM step_terms e WHERE message IN {EACH}
              AND NOT EXISTS (SELECT 1 FROM step_terms WHERE term = ~e.term)"""
    return set(column(db, sql, (array(results),)))


def following(db: Db, session: int, call: int, wing: int, limit: int, *, archived: bool) -> list[Turn]:
    """The prompts, replies and calls after a call, by the same agent and in the same wing."""
    sql = """SELECT t.message, i.role, s.kind, s.outcome, g.text, s.result FROM (
                 SELECT position, message FROM turns WHERE session = ?1 AND (position, message) > (
                     (SELECT position FROM turns WHERE message = ?2 AND session = ?1), ?2)
                 ORDER BY position, message LIMIT ?4) t
             CROSS JOIN messages m ON m.id = t.message
             CROSS JOIN items i ON i.id = (SELECT id FROM items WHERE message = t.message LIMIT 1)
             LEFT JOIN steps s ON s.call = t.message LEFT JOIN gists g ON g.id = s.gist
             WHERE m.subagent = (SELECT subagent FROM messages WHERE id = ?2) AND i.wing = ?3
             AND (s.call NOT NULL OR i.role IN ('user', 'assistant'))
             AND NOT EXISTS (SELECT 1 FROM items WHERE message = t.message AND +archived > ?5)
             ORDER BY t.position, t.message"""
    return [Turn(*row) for row in rows(db, sql, (session, call, wing, limit, archived))]


def drawer_with(db: Db, result: int | None, line: str) -> tuple[int, int]:
    """The drawer that holds the line, or else the first, with the id of its text."""
    sql = """SELECT i.id, i.text FROM items i INDEXED BY items_by_message JOIN texts t ON t.id = i.text
             WHERE i.message = ? ORDER BY instr(t.text, ?) = 0, i.start LIMIT 1"""
    item, text = one(db, sql, (result, line))
    return item, text


def gists_with(db: Db, words: list[tuple[str, ...]]) -> list[int]:
    """Those that hold a spelling of each word, which has only letters and digits. Only `runs` knows the walls."""
    each = " AND ".join("(" + " OR ".join(["text LIKE ?"] * len(spellings)) + ")" for spellings in words)
    patterns = [f"%{spelling}%" for spellings in words for spelling in spellings]
    return column(db, f"SELECT id FROM gists WHERE {each}", patterns)


def runs(db: Db, where: Where, gists: Collection[int], limit: int) -> dict[int, Runs]:
    """Of those that passed most often, then of the latest."""
    sql = f"""SELECT gist, (SELECT text FROM gists WHERE id = gist), runs, passes, failures, last, call FROM (
                  SELECT s.gist, count(*) AS runs, count(*) FILTER (WHERE s.outcome = 'passed') AS passes,
                         count(*) FILTER (WHERE s.outcome = 'failed') AS failures, max(s.time) AS last, s.call
                  FROM steps s INDEXED BY steps_by_gist
                  WHERE s.gist IN {EACH} AND s.gist NOT NULL AND s.outcome IS NOT 'stopped' AND {where.sql}
                  GROUP BY s.gist ORDER BY passes DESC, last DESC LIMIT ?)"""
    return {gist: Runs(*rest) for gist, *rest in rows(db, sql, (array(gists), *where.params, limit))}


def descriptions(db: Db, where: Where, terms: Collection[str], limit: int) -> list[tuple[int, str]]:
    """Of the shortest recent calls that have all the terms: each gist, and what the agent said that it was for."""
    sql = f"""SELECT c.gist, t.text FROM (SELECT * FROM (
                  SELECT s.gist, i.text, i.size, i.id FROM {_MATCHING} CROSS JOIN steps s ON s.call = i.message
                  WHERE keywords MATCH ? AND s.gist NOT NULL AND {where.sql} ORDER BY keywords.rowid DESC LIMIT ?)
              ORDER BY size, id DESC LIMIT ?) c CROSS JOIN texts t ON t.id = c.text"""
    calls = rows(db, sql, (f"{all_of(terms)} AND (description OR explanation)", *where.params, RECENT, limit))
    return [(gist, found[1]) for gist, text in calls if (found := _PURPOSE.search(text))]


def holding(db: Db, where: Where, words: Collection[str], limit: int) -> list[int]:
    """The latest results with an error that have all the words in one drawer."""
    sql = f"""SELECT DISTINCT s.result FROM (
                  SELECT i.message FROM {_MATCHING} WHERE keywords MATCH ? ORDER BY keywords.rowid DESC LIMIT ?) m
              CROSS JOIN steps s INDEXED BY steps_by_result ON s.result = m.message
              WHERE EXISTS (SELECT 1 FROM step_terms WHERE message = s.result) AND {where.sql} LIMIT ?"""
    return column(db, sql, (all_of(map(normal.normalised, words)), FEW, *where.params, limit))
