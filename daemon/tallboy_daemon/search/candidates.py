"""Gathers a query's candidates: the best by keyword, the nearest by vector, and those of a time it names."""

import numpy as np
from msgspec import Struct

from tallboy_daemon.search import periods, scoring
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.search.scoring import Candidates, Scores, slot_of
from tallboy_daemon.store.access import evidence
from tallboy_daemon.store.access.evidence import Candidate
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.cache.columns import Columns
from tallboy_daemon.store.engine.sql import Db, Ids
from tallboy_daemon.store.index.vectors import Vectors

SCREENED = 2000
"""So many keyword matches at least are weighed by their columns."""
BY_KEYWORD = 100
BY_VECTOR = 70
BY_BOTH = 160
BY_TIME = 50
"""Candidates that are scored in full."""
SHORTLISTED = 4000
"""So many items with a vector are weighed by their columns: the nearest, once `LIFT` is added for their keywords."""
LIFT = 0.4
"""About what a one-word query's keyword is worth in cosine."""
SLOPE = 10
"""About the points that a cosine is worth which is only estimated."""
IN_PERIOD = 2000
"""Of a named period's items, how many are compared with the query."""


def gather(
    db: Db, selection: Selection, lookup: Lookup, vector: Vectors | None, wanted: int, by_session: bool
) -> Candidates:
    """Candidates for `wanted` result slots, if there are so many."""
    columns, matches, named = lookup.columns, lookup.matches, lookup.query.periods
    collector = _Collector(db, selection, columns, vector, wanted, by_session)
    sums = scoring.keyword_sums(matches, len(lookup.selected))
    cosines = lookup.cache.signs.cosines(db, columns.version, vector, lookup.selected)

    def estimate(items: Ids) -> Scores:
        return scoring.estimate(columns, matches, items, sums, cosines, named)

    def by_keyword(least: float) -> bool:
        matched = np.flatnonzero(sums > least)
        return collector.fill(matched, estimate(matched), BY_KEYWORD)

    least = 0 if named else _least_weight(sums)
    if not by_keyword(least) and least:
        by_keyword(0)
    if len(embedded := np.flatnonzero(~np.isnan(cosines))):
        near = cosines.take(embedded)
        collector.take(collector.best(embedded, near, BY_VECTOR))
        lifted = near + np.float32(LIFT) * sums.take(embedded)
        leading = embedded[_leading(lifted, max(SHORTLISTED, wanted))]
        collector.fill(leading, estimate(leading) + SLOPE * cosines.take(leading), BY_BOTH)
    for period in named:
        items = evidence.during(db, selection, *period.milliseconds(), IN_PERIOD)
        items = items[items < len(cosines)]  # Some may have come since the lookup.
        collector.take(collector.best(items, np.fmax(cosines.take(items), -1), BY_TIME))

    taken, ids = list(collector.taken.values()), np.array(list(collector.taken), np.int64)
    return Candidates(
        items=taken,
        ids=ids,
        columns=columns,
        matches=matches,
        held=np.array([each.holds(ids) for each in matches], bool).reshape(len(matches), len(ids)),
        cosine=np.array([item.cosine for item in taken], float),
        timely=periods.closeness(named, columns.time[ids]),
    )


def _least_weight(sums: Scores) -> float:
    """Items that match less than this are too far behind too many others; most have only a common word."""
    least = float(sums.max())
    for _ in range(8):
        if np.count_nonzero(sums > (least := least * 0.7)) >= SCREENED:
            return least * 0.6
    return 0


def _leading(scores: Scores, count: int) -> Ids:
    """The places of the `count` highest, and of any that tie with them."""
    return np.flatnonzero(
        scores >= (np.partition(scores, -count)[-count] if len(scores) > count else -np.inf)
    )


class _Collector(Struct):
    db: Db
    selection: Selection
    columns: Columns
    vector: Vectors | None
    wanted: int
    by_session: bool
    taken: dict[int, Candidate] = {}

    def best(self, items: Ids, scores: Scores, count: int) -> list[int]:
        """In order, the newer on a tie."""
        leading = _leading(scores, count)
        items, scores = items.take(leading), scores.take(leading)
        order = np.lexsort((items, self.columns.time.take(items), scores))
        best: list[int] = items.take(order[: -count - 1 : -1]).tolist()
        return best

    def take(self, items: list[int]) -> None:
        self.taken |= self._read([item for item in items if item not in self.taken])

    def fill(self, items: Ids, scores: Scores, count: int) -> bool:
        """Take the best `count`, and say whether there are enough result slots.

        If repeats or one long session leave too few, the best of further ones are added.
        """
        self.take(tried := self.best(items, scores, count := max(count, self.wanted)))
        slots = {slot_of(item, self.by_session) for item in self.taken.values()}
        while len(slots) < self.wanted and len(tried) == count:
            untried = ~np.isin(items, tried)
            if self.by_session:
                untried &= ~np.isin(self.columns.session.take(items), list(slots))
            items, scores, count = items[untried], scores[untried], 4 * count
            found = self._read(tried := self.best(items, scores, count))
            for item in filter(None, map(found.get, tried)):
                if len(slots) < 2 * self.wanted and (slot := slot_of(item, self.by_session)) not in slots:
                    slots.add(slot)
                    self.taken[item.id] = item
        return len(slots) >= self.wanted

    def _read(self, items: list[int]) -> dict[int, Candidate]:
        return {item.id: item for item in evidence.candidates(self.db, self.selection, items, self.vector)}
