"""Scores the candidates of a query by the sum of their standardised keyword and vector scores."""

import numpy as np
from msgspec import Struct

from tallboy_daemon.recall.terms import terms
from tallboy_daemon.store import candidates, vectors
from tallboy_daemon.store.candidates import Facts
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.vectors import Vectors

CANDIDATES = 200
TOOL_WEIGHT = 0.7
"""Tool traffic is most of what is stored, and must not bury the conversation."""


class Ranked(Struct):
    facts: Facts
    score: float
    """From 0 to 1."""
    similarity: float | None


def rank(
    db: Db, selection: Selection, query: str, vector: Vectors | None, *, wanted: int, now: int
) -> list[Ranked]:
    """At least `wanted` candidates if there are so many: the best first, the newer on a tie."""
    limit = max(CANDIDATES, wanted)
    keyword = candidates.by_keyword(db, selection, terms(query), limit)
    near = candidates.by_vector(db, selection, vector, limit) if vector is not None else []
    if not (found := candidates.facts(db, {*keyword, *near})):
        return []
    similarity: dict[int, float] = {}
    if vector is not None and (embedded := {facts.id: facts.vector for facts in found if facts.vector}):
        similarity = dict(
            zip(embedded, (vectors.matrix(list(embedded.values())) @ vector).tolist(), strict=True)
        )
    by_words = np.array([keyword.get(facts.id, 0.0) for facts in found])
    by_meaning = np.array([max(similarity.get(facts.id, 0.0), 0) for facts in found])
    weights = np.array([TOOL_WEIGHT if facts.role in ("tool_call", "tool_result") else 1 for facts in found])
    total = weights * (by_words / (np.sqrt(np.mean(by_words**2)) or 1) + by_meaning / 0.1)
    ranked = [
        Ranked(facts, round(score / (score + 4), 4), similarity.get(facts.id))
        for facts, score in zip(found, total.tolist(), strict=True)
    ]
    return sorted(ranked, key=lambda r: (-r.score, -r.facts.time, -r.facts.id))
