"""A search, stage by stage."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import numpy as np

from tallboy.methods.reading import Search
from tallboy.records import Hit
from tallboy_daemon.runtime import times
from tallboy_daemon.search import candidates, exact, ranking, scoring
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.search.query import parse
from tallboy_daemon.search.ranking import Slot, as_hit
from tallboy_daemon.search.scoring import Candidates, Floats
from tallboy_daemon.store.access import filters, reading
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index.vectors import Vectors

FIRST_PAGE = 10
"""The results that copies of a template must not fill."""
MOST_GATHERED = 1600

Hits = dict[int, Hit]
"""In order, by item."""
Read = Callable[[Callable[[Db, Visibility], Any]], Awaitable[Any]]


class Answer(NamedTuple):
    hits: Hits
    degraded: bool
    weak: bool = False


async def search(
    read: Read, cache: SearchCache, params: Search, embedding: Awaitable[Vectors | None], baseline: float = 0
) -> Answer:
    """It reads twice, so that no reader waits for an embedder."""
    grouped = bool(params.group)

    def match(db: Db, visibility: Visibility) -> Lookup:
        selection = filters.select(db, visibility, params, with_shared=not params.strict)
        query = parse(params.query, times.parse(params.now, "now") if params.now else times.now())
        return Lookup(db, cache, selection, query)

    vector, lookup = await asyncio.gather(embedding, read(match))

    def answer(db: Db, visibility: Visibility) -> Answer:
        selection = filters.select(
            db, visibility, params, with_shared=not params.strict
        )  # Walls may have moved.
        wanted = params.limit if grouped else params.limit * 4  # Distinct texts may yet be folded together.
        found, points = scored_candidates(db, selection, lookup, vector, wanted, grouped)
        ranked = ranking.demoted(db, ranking.in_order(db, found, points, grouped))
        slots = (ranking.by_sessions(ranked) if grouped else ranking.by_twins(ranked))[: params.limit]
        hits = _load(db, visibility, slots, with_twins=not grouped)
        scores = {item.id: item.score for slot in slots for item in slot}
        weak = bool(hits) and scoring.is_weak(found, baseline)
        return Answer(_with_tunnelled(db, visibility, selection, params, hits, scores), vector is None, weak)

    answered: Answer = await read(answer)
    return answered


def literally(db: Db, visibility: Visibility, cache: SearchCache, params: Search) -> Hits:
    selection = filters.select(db, visibility, params, with_shared=not params.strict)
    found: dict[int, int] = {}
    for match in exact.find(db, cache, selection, params.query) if params.query else ():
        found.setdefault(match.session if params.group and match.session else -match.item, match.item)
        if len(found) == params.limit:
            break
    hits = {id: as_hit(item, 1.0) for id, item in reading.load(db, visibility, list(found.values())).items()}
    return _with_tunnelled(db, visibility, selection, params, hits, dict.fromkeys(hits, 1.0))


def scored_candidates(
    db: Db, selection: Selection, lookup: Lookup, vector: Vectors | None, wanted: int, by_session: bool
) -> tuple[Candidates, Floats]:
    """With their points. There are at least `wanted` distinct texts, or sessions, if so many match."""
    while (found := candidates.gather(db, selection, lookup, vector, wanted, by_session)).items:
        points = scoring.of_items(found)
        copies = ranking.copies(db, found, points, FIRST_PAGE)
        # Copies of a template may have taken the places of the other candidates, too.
        gathered, copied = max(wanted, candidates.BY_KEYWORD), {found.items[place].text for place in copies}
        if len(copied) < gathered - FIRST_PAGE or gathered >= MOST_GATHERED:
            points[copies] *= ranking.DAMPED
            return found, points
        wanted = 4 * gathered
    return found, np.zeros(0)


def _load(db: Db, visibility: Visibility, slots: list[Slot], *, with_twins: bool) -> Hits:
    items = reading.load(db, visibility, [best.id for best, *_ in slots])
    for best, *others in slots:
        if others and with_twins:
            twins = [other.id for other in others[: reading.MAX_TWINS]]
            items[best.id].twins = list(reading.public_ids(db, visibility, twins).values())
    return {best.id: as_hit(items[best.id], best.score, best.cosine) for best, *_ in slots}


def _with_tunnelled(
    db: Db, visibility: Visibility, selection: Selection, params: Search, hits: Hits, scores: dict[int, float]
) -> Hits:
    """An exact search takes only far ends that hold the text too; a grouped one, one of each session."""
    if params.strict or not (far := ranking.through_tunnels(db, visibility, selection, scores)):
        return hits
    brought: dict[str | int, tuple[int, Hit]] = {}
    for id, item in reading.load(db, visibility, list(far)).items():
        if not params.exact or params.query in item.text:
            hit = as_hit(item, far[id].score, via=far[id].tunnel)
            brought.setdefault(item.session if params.group and item.session else id, (id, hit))
    return dict(
        sorted((hits | dict(brought.values())).items(), key=lambda hit: -hit[1].score)[: params.limit]
    )
