"""Of two statements that are nearly the same, the newer is the one that holds."""

import re
from functools import cache
from itertools import combinations

import numpy as np

from tallboy import normal
from tallboy_daemon.search.pool import Candidates, Floats, slot_of
from tallboy_daemon.store.access import candidates
from tallboy_daemon.store.engine.sql import Db

COMPARED = 10
"""The leading result slots."""
CHARACTERS = 800
SAME_WORDS = 0.7
"""The share of the shorter one's words that the other has."""
CLOSE = 0.75
"""The share of the older one's points that the newer must have earned itself."""

_WORD = re.compile(rf"[{normal.UNSPACED}]|(?:[^\W{normal.UNSPACED}]+[{normal.MARKS}]*)+")


def newer_first(db: Db, pool: Candidates, points: Floats, by_session: bool) -> Floats:
    """Gives a restatement the points of what it restates, unless it lacks a term of the query that the older has."""
    leaders: dict[int, int] = {}
    for index in np.argsort(-points, kind="stable").tolist():
        leaders.setdefault(slot_of(pool.facts[index], by_session), index)
        if len(leaders) == COMPARED:
            break

    @cache
    def said(text: int) -> set[str]:
        return set(_WORD.findall(normal.normalised(candidates.beginning(db, text, CHARACTERS)).lower()))

    terms = pool.held[np.array([not each.is_phrase for each in pool.matches], bool)]
    raised = points.copy()
    for ahead, behind in combinations(leaders.values(), 2):
        older, newer = pool.facts[ahead], pool.facts[behind]
        if (
            (newer.time, newer.id) > (older.time, older.id)
            and points[behind] >= CLOSE * points[ahead]
            and (terms[:, behind] >= terms[:, ahead]).all()
            and _alike(said(older.text), said(newer.text))
        ):
            raised[behind] = max(raised[behind], raised[ahead])
    return raised


def _alike(one: set[str], other: set[str]) -> bool:
    fewer, more = sorted((len(one), len(other)))
    return len(one & other) >= max(SAME_WORDS * fewer, more / 3)
