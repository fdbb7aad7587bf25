"""Turns the candidates' evidence into points, by item and by session. docs/search.md explains the sum."""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tallboy.words import ROLES
from tallboy_daemon.search import periods
from tallboy_daemon.search.matching import Match
from tallboy_daemon.search.periods import Period
from tallboy_daemon.store.access.evidence import Candidate
from tallboy_daemon.store.cache.columns import NO_ROLE, Columns
from tallboy_daemon.store.engine.sql import Ids

Floats = NDArray[np.float64]

KEYWORDS = 6
"""The points of a one-word query that is matched in full."""
MEANING = 13
"""The points of a vector equal to the query's."""
TIMELY = 3.5
"""The points for lying in a period that the query names."""

BY_ROLE = {None: 1, "user": 1, "assistant": 0.85}
TRAFFIC = 0.6
"""What a keyword counts for. Tool traffic is most of what is stored, and must not bury the conversation."""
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
USUAL_MEANING = 0.5
"""Of the nearest item, for a guess made before it is known."""

FAIR_SHARE = 0.5
SEVERAL_TERMS, FAIR_FOR_SEVERAL = 3, 0.3
"""A long question has words that no answer holds, so several terms together need a smaller share."""
FAIR_NEARNESS = 0.4
"""A hit with less of the query's terms is weak, unless its cosine and its share together reach this."""
SHARE_WEIGHT = 0.4

SECOND = 0.3
COVERAGE = 0.6
"""A session's second-best item, and the terms found anywhere in it, against 1 for its best item."""
ANSWERED = 0.5
"""A session is about what its user said: a term that only others used counts this much of its coverage."""

Scores = NDArray[np.float32]

_ROLE_WEIGHTS = np.array([BY_ROLE.get(role, TRAFFIC) for role in (*ROLES, None)], np.float32)


class Candidates(Struct, kw_only=True):
    """Each array has a value, or a column, for each of `items`."""

    items: list[Candidate]
    ids: Ids
    columns: Columns
    matches: list[Match]
    held: NDArray[np.bool_]
    """A row for each match."""
    cosine: Floats
    """NaN where the item or the query has no vector."""
    timely: Floats
    """From 0 to 1: how near it lies to a time that the query names."""


def slot_of(item: Candidate, by_session: bool) -> int:
    return (item.session or -item.id) if by_session else item.text


def keyword_sums(matches: list[Match], items: int) -> Scores:
    """Indexed by item, the weight of what it matches."""
    sums = np.zeros(items, np.float32)
    for each, weight in zip(matches, _weights(matches)[0], strict=True):
        np.add.at(sums, each.items, np.float32(weight))
    return sums


def estimate(
    columns: Columns, matches: list[Match], items: Ids, sums: Scores, cosines: Scores, named: list[Period]
) -> Scores:
    """About the points that `of_items` would give, less what a cosine adds. `sums` and `cosines` are by item."""
    weight = sums.take(items)
    share = np.minimum(weight / np.float32(_weights(matches)[1].sum() or 1), 1)
    points: Scores = _for_keywords(columns, items, weight, share)
    trust = TRUSTED + np.float32(1 - TRUSTED) * np.isnan(cosines.take(items))
    points += MEANING * USUAL_MEANING * share * share * share * trust
    if named:
        points += TIMELY * periods.closeness(named, columns.time.take(items))
    return points


def _for_keywords(columns: Columns, items: Ids, weight: NDArray[Any], share: NDArray[Any]) -> NDArray[Any]:
    """The points for matching so much `weight`, which is this `share` of the query's terms."""
    roles = columns.role.take(items)
    continued = columns.continues.take(items) & (roles != NO_ROLE)
    fullness = np.minimum(columns.size.take(items) / np.float32(FULL_BYTES), 1)
    weights = _ROLE_WEIGHTS.take(roles) * (1 - np.float32(1 - CONTINUED) * continued)
    prominence = weights / (1 + LENGTH * (2 * fullness - 1))
    points: NDArray[Any] = KEYWORDS * weight * prominence * (1 - TOGETHER + TOGETHER * share)
    return points


def shares(found: Candidates) -> Floats:
    """How much of the query's terms each holds, the rarer counting more."""
    of_terms = _weights(found.matches)[1]
    held: Floats = of_terms @ found.held / (of_terms.sum() or 1)
    return held


def is_weak(found: Candidates, baseline: float) -> bool:
    """Points only order the candidates. This says that none is good; `baseline` is the cosine of unrelated texts."""
    share, nearness = shares(found), (found.cosine - baseline) / (1 - baseline)
    terms = np.array([not each.is_phrase for each in found.matches], int) @ found.held
    fair = np.where(terms >= SEVERAL_TERMS, FAIR_FOR_SEVERAL, FAIR_SHARE)
    return not ((share >= fair) | (nearness + SHARE_WEIGHT * share >= FAIR_NEARNESS)).any()


def of_items(found: Candidates) -> Floats:
    sizes, is_turn = found.columns.size[found.ids], found.columns.role[found.ids] != NO_ROLE
    weights, share = _weights(found.matches)[0], shares(found)
    keywords = _for_keywords(found.columns, found.ids, weights @ found.held, share)

    meaning = _meaning(found.cosine) * np.where(is_turn, np.minimum(sizes / TRIVIAL_BYTES, 1), 1)
    # An item with every term is on the subject. Without a vector, it is taken to be as near as the nearest.
    meaning += (meaning.max() - meaning) * share**3 * np.where(np.isnan(found.cosine), 1, TRUSTED)
    points: Floats = keywords + MEANING * meaning + TIMELY * found.timely
    return points


def of_sessions(found: Candidates, points: Floats) -> Floats:
    """The items' points, scaled so that each session's best item has the session's."""
    slots, session = np.unique([slot_of(item, True) for item in found.items], return_inverse=True)
    best = _greatest(points, session)
    second = _greatest(np.where(points < best[session], points, 0), session)
    # A memory or a document stands alone, and must not lose for lack of company.
    second[slots < 0] = best[slots < 0]
    said = found.held * np.array([1 if item.role in (None, "user") else ANSWERED for item in found.items])
    coverage = KEYWORDS * (_greatest(said.T, session) @ _weights(found.matches)[0])
    total = best + SECOND * second + COVERAGE * coverage + TIMELY * _greatest(found.timely, session)
    scaled: Floats = points * (total / (1 + SECOND + COVERAGE) / np.maximum(best, 1e-9))[session]
    return scaled


def _weights(matches: list[Match]) -> tuple[Floats, Floats]:
    """Of each match, scaled so that queries compare; and the same with 0 for phrases."""
    weights = np.array([each.weight for each in matches])
    of_terms = weights * [not each.is_phrase for each in matches]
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
