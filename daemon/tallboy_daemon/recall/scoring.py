"""Turns a pool's evidence into points, for each item and for each session. docs/search.md explains the sum."""

import numpy as np
from numpy.typing import NDArray

from tallboy_daemon.recall.pool import Floats, Pool, role_weight, slot_of

KEYWORDS = 6
"""The points of a one-word query that is matched in full."""
MEANING = 13
"""The points of a vector equal to the query's."""
TIMELY = 3.5
"""The points for lying in a period that the query names."""

TOGETHER = 0.4
"""The part of a keyword's worth that depends on the item having the query's other terms too."""
LENGTH = 0.15
"""What a keyword loses in a full drawer, and gains in a very short one."""
FULL_BYTES = 800
CONTINUED = 0.8
"""A keyword deep in a long message is more often a passing mention."""
TRIVIAL_BYTES = 30
"""A turn shorter than this, such as "Ack.", lies near every short query."""
NEAREST = 50
BACKGROUND = 0.6
"""The cosine of unrelated texts differs by model, and is taken as this share of that of the `NEAREST`-th."""
TRUSTED = 0.4
"""How far a full keyword match makes up for a low cosine."""

SECOND = 0.3
COVERAGE = 0.6
"""A session's second-best item, and the terms found anywhere in it, against 1 for its best item."""
ANSWERED = 0.5
"""A session is about what its user said: a term that only others used counts this much of its coverage."""


def of_items(pool: Pool) -> Floats:
    sizes = np.array([item.size for item in pool.facts])
    is_turn = np.array([item.role is not None for item in pool.facts])
    prominence = np.array([role_weight(item) for item in pool.facts])
    prominence[is_turn & np.array([item.continues for item in pool.facts])] *= CONTINUED
    prominence /= 1 + LENGTH * (2 * np.minimum(sizes / FULL_BYTES, 1) - 1)
    weights, of_terms = _weights(pool)
    share = of_terms @ pool.held / (of_terms.sum() or 1)
    keywords = (weights @ pool.held) * prominence * (1 - TOGETHER + TOGETHER * share)

    meaning = _meaning(pool.cosine) * np.where(is_turn, np.minimum(sizes / TRIVIAL_BYTES, 1), 1)
    # An item with every term is on the subject. Without a vector, it is taken to be as near as the nearest.
    meaning += (meaning.max() - meaning) * share**3 * np.where(np.isnan(pool.cosine), 1, TRUSTED)
    points: Floats = KEYWORDS * keywords + MEANING * meaning + TIMELY * pool.timely
    return points


def of_sessions(pool: Pool, points: Floats) -> Floats:
    """The items' points, scaled so that each session's best item has the session's."""
    slots, session = np.unique([slot_of(item, True) for item in pool.facts], return_inverse=True)
    best = _greatest(points, session)
    second = _greatest(np.where(points < best[session], points, 0), session)
    # A memory or a document stands alone, and must not lose for lack of company.
    second[slots < 0] = best[slots < 0]
    said = pool.held * np.array([1 if item.role in (None, "user") else ANSWERED for item in pool.facts])
    coverage = KEYWORDS * (_greatest(said.T, session) @ _weights(pool)[0])
    total = best + SECOND * second + COVERAGE * coverage + TIMELY * _greatest(pool.timely, session)
    scaled: Floats = points * (total / (1 + SECOND + COVERAGE) / np.maximum(best, 1e-9))[session]
    return scaled


def _weights(pool: Pool) -> tuple[Floats, Floats]:
    """Of each match, scaled so that queries compare; and the same with 0 for phrases."""
    weights = np.array([each.weight for each in pool.matches])
    of_terms = weights * [not each.is_phrase for each in pool.matches]
    length = np.linalg.norm(of_terms) or 1
    return weights / length, of_terms / length


def _meaning(cosine: Floats) -> Floats:
    """From 0 for an unrelated text, or one without a vector, to 1."""
    nearest = np.sort(cosine[cosine > 0])[-NEAREST:]
    floor = BACKGROUND * nearest[0] * len(nearest) / NEAREST if len(nearest) else 0
    above: Floats = np.fmax(cosine - floor, 0) / (1 - floor)
    return above


def _greatest(values: Floats, groups: NDArray[np.intp]) -> Floats:
    greatest = np.zeros((groups.max() + 1, *values.shape[1:]))
    np.maximum.at(greatest, groups, values)
    return greatest
