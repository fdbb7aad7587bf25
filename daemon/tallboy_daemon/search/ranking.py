"""From a query to its candidates in order: gather, score, and put restatements first."""

from msgspec import Struct

from tallboy_daemon.search import restatements, scoring, templates
from tallboy_daemon.search.candidates import BY_KEYWORD, gather
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.store.access.candidates import Candidate
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index.vectors import Vectors

HALF_SCORE = 6
"""The points that make a score of 0.5."""
FIRST_PAGE = 10
"""The results that copies of a template must not fill."""
MOST_GATHERED = 1600


class Ranked(Struct, gc=False):
    facts: Candidate
    score: float
    """From 0 to 1."""


def rank(
    db: Db,
    selection: Selection,
    lookup: Lookup,
    vector: Vectors | None,
    *,
    wanted: int,
    now: int,
    by_session: bool = False,
) -> list[Ranked]:
    """The best first, the newer on a tie. There are at least `wanted` distinct texts, if so many match.

    With `by_session` there are so many sessions, and the best item of each has its session's score.
    """
    while True:
        pool = gather(db, selection, lookup, vector, wanted, now, by_session)
        if not pool.facts:
            return []
        points = scoring.of_items(pool)
        copies = templates.copies(db, pool, points, FIRST_PAGE)
        # Copies may have taken the places of the other candidates, too.
        gathered = max(wanted, BY_KEYWORD)
        if (
            len({pool.facts[place].text for place in copies}) < gathered - FIRST_PAGE
            or gathered >= MOST_GATHERED
        ):
            break
        wanted = 4 * gathered
    points[copies] *= templates.DAMPED
    if by_session:
        points = scoring.of_sessions(pool, points)
    points = restatements.newer_first(db, pool, points, by_session)
    scores = (points / (points + HALF_SCORE)).round(6)
    ranked = map(Ranked, pool.facts, scores.tolist())
    return sorted(ranked, key=lambda each: (each.score, each.facts.time, each.facts.id), reverse=True)
