"""Gathers a query's candidates: the best by keyword, the nearest by vector, and those of a time it names."""

from collections import Counter

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy_daemon.recall import matching, periods
from tallboy_daemon.recall.matching import Match
from tallboy_daemon.recall.periods import Period
from tallboy_daemon.store import candidates, postings
from tallboy_daemon.store.candidates import Facts, Outline
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.vectors import Vectors

SCREENED = 2000
"""Keyword matches whose role and time are read."""
BY_KEYWORD = 150
BY_VECTOR = 160
"""Candidates that are scored in full."""
LIFT = 0.4
"""About what a one-word query's keyword is worth in cosine, for choosing candidates by both at once."""
IN_PERIOD = 2000
"""Of a named period's items, how many are compared with the query."""
MAX_PERIODS = 3
PER_SLOT = 50
"""Candidates with the same text or session. More would only crowd others out."""

_ROLES = {None: 1, "user": 1, "assistant": 0.85}
_TRAFFIC = 0.6

Floats = NDArray[np.float64]


class Pool(Struct, kw_only=True):
    """The candidates, and the evidence for each: an array has a value, or a column, for each of `facts`."""

    facts: list[Facts]
    matches: list[Match]
    held: NDArray[np.bool_]
    """A row for each match."""
    cosine: Floats
    """NaN where the item or the query has no vector."""
    timely: Floats
    """From 0 to 1: how near it lies to a time that the query names."""


def role_weight(item: Outline) -> float:
    """What a keyword counts for. Tool traffic is most of what is stored, and must not bury the conversation."""
    return float(_ROLES.get(item.role, _TRAFFIC))


def slot_of(item: Outline, by_session: bool) -> int:
    return (item.session or -item.id) if by_session else item.text


def gather(
    db: Db, selection: Selection, query: str, vector: Vectors | None, wanted: int, now: int, by_session: bool
) -> Pool:
    """Candidates for `wanted` result slots, if there are so many."""
    named = periods.named(query, now)[:MAX_PERIODS]
    finder = _Finder(db, selection, named, wanted, by_session)
    filtered = postings.needs_filter(db, selection)
    matches = matching.match(db, selection, query, filtered=filtered)
    found = finder.by_keyword(sums := matching.sums(matches))
    if not filtered and finder.lacks(found) and not all(each.complete for each in matches):
        # The budget went on items that are archived or someone else's.
        matches = matching.match(db, selection, query, filtered=True)
        found = finder.by_keyword(sums := matching.sums(matches))
    if vector is not None:
        found += finder.by_vector(vector, found, sums * np.float32(LIFT))
    facts, matrix = candidates.facts(db, {*(item.id for item in found), *finder.by_time(vector)})

    ids = np.array([item.id for item in facts], np.int64)
    cosine = np.full(len(facts), np.nan)
    if vector is not None and len(matrix):
        cosine[[item.has_vector for item in facts]] = matrix @ vector
    return Pool(
        facts=facts,
        matches=matches,
        held=np.array([each.holds(ids) for each in matches], bool).reshape(len(matches), len(ids)),
        cosine=cosine,
        timely=periods.closeness(named, np.array([item.time for item in facts], np.int64)),
    )


class _Finder(Struct):
    db: Db
    selection: Selection
    named: list[Period]
    wanted: int
    by_session: bool

    def lacks(self, found: list[Outline]) -> bool:
        slots = set()
        for item in found:
            slots.add(slot_of(item, self.by_session))
            if len(slots) >= self.wanted:
                return False
        return True

    def by_keyword(self, sums: NDArray[np.float32]) -> list[Outline]:
        ids = matching.best_first(sums)
        found, read = list[Outline](), 0
        while read < len(ids) and self.lacks(found):
            end = max(4 * read, SCREENED, self.wanted)
            found += candidates.outlines(self.db, self.selection, ids[read:end].tolist())
            read = end
        timely = periods.closeness(self.named, np.array([item.time for item in found], np.int64))
        scores = sums[[item.id for item in found]] * [role_weight(item) for item in found] * (1 + timely)
        order = np.lexsort((np.array([item.time for item in found]), scores))[::-1]
        return self._spread([found[index] for index in order.tolist()], BY_KEYWORD)

    def by_vector(self, vector: Vectors, others: list[Outline], lift: Vectors) -> list[Outline]:
        limit = max(BY_VECTOR, self.wanted)
        while True:
            near = candidates.by_vector(self.db, self.selection, vector, limit, lift)
            found = candidates.outlines(self.db, self.selection, near)
            if len(near) < limit or limit >= candidates.MAX_NEAREST or not self.lacks(others + found):
                return found
            limit *= 4

    def by_time(self, vector: Vectors | None) -> list[int]:
        found = []
        for period in self.named:
            items = candidates.during(self.db, self.selection, *period.milliseconds(), IN_PERIOD)
            limit = BY_VECTOR // 3
            near = [] if vector is None else candidates.nearest_among(self.db, vector, limit, items)
            found += near or items[:limit]
        return found

    def _spread(self, best_first: list[Outline], size: int) -> list[Outline]:
        """The best `size`, and then the best of further slots until there are enough."""
        kept, taken = list[Outline](), Counter[int]()
        for item in best_first:
            if len(kept) >= size and len(taken) >= self.wanted:
                break
            if taken[slot := slot_of(item, self.by_session)] < (PER_SLOT if len(kept) < size else 1):
                taken[slot] += 1
                kept.append(item)
        return kept
