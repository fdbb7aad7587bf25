"""Search: ranked candidates, one result slot for each distinct thing, and one hop through the tunnels."""

from tallboy.methods.reading import Search
from tallboy.records import Hit
from tallboy_daemon.runtime import times
from tallboy_daemon.search import slots
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.search.ranking import rank
from tallboy_daemon.search.slots import as_hit
from tallboy_daemon.store.access import filters, literal, reading
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index.vectors import Vectors

RANKED_CHARACTERS = 20_000
"""Only a query's first terms count, and finding those of a megabyte takes seconds."""

Hits = dict[int, Hit]
"""In order, by item."""
ItemScores = dict[int, float]
"""Of every item that a hit stands for."""


def look_up(db: Db, visibility: Visibility, params: Search, cache: SearchCache) -> Lookup:
    return Lookup(db, cache, _select(db, visibility, params), params.query[:RANKED_CHARACTERS])


def ranked(db: Db, visibility: Visibility, params: Search, lookup: Lookup, vector: Vectors | None) -> Hits:
    selection = _select(db, visibility, params)
    now = times.parse(params.now, "now") if params.now else times.now()
    wanted = params.limit if params.group else params.limit * 4  # Distinct texts may yet be folded together.
    found = rank(db, selection, lookup, vector, wanted=wanted, now=now, by_session=bool(params.group))
    found = slots.demoted(db, found)
    taken = (slots.by_session(found) if params.group else slots.by_twins(found))[: params.limit]
    items = reading.load(db, visibility, [best.facts.id for best, *_ in taken])
    hits = {}
    for best, *others in taken:
        item = best.facts.id
        if others and not params.group:
            twins = reading.public_ids(
                db, visibility, [other.facts.id for other in others[: reading.MAX_TWINS]]
            )
            items[item].twins = list(twins.values())
        hits[item] = as_hit(items[item], best.score, best.facts.cosine)
    scores = {each.facts.id: each.score for slot in taken for each in slot}
    return _with_tunnelled(db, visibility, selection, params, hits, scores)


def exact(db: Db, visibility: Visibility, params: Search) -> Hits:
    selection = _select(db, visibility, params)
    found: dict[int, int] = {}
    for match in literal.find(db, selection, params.query) if params.query else ():
        found.setdefault(match.session if params.group and match.session else -match.item, match.item)
        if len(found) == params.limit:
            break
    hits = {id: as_hit(item, 1.0) for id, item in reading.load(db, visibility, list(found.values())).items()}
    return _with_tunnelled(db, visibility, selection, params, hits, dict.fromkeys(hits, 1.0))


def _select(db: Db, visibility: Visibility, params: Search) -> Selection:
    return filters.select(db, visibility, params, with_shared=not params.strict)


def _with_tunnelled(
    db: Db, visibility: Visibility, selection: Selection, params: Search, hits: Hits, scores: ItemScores
) -> Hits:
    if params.strict or not (brought := _tunnelled(db, visibility, selection, params, scores)):
        return hits
    return dict(sorted((hits | brought).items(), key=lambda hit: -hit[1].score)[: params.limit])


def _tunnelled(
    db: Db, visibility: Visibility, selection: Selection, params: Search, scores: ItemScores
) -> Hits:
    """An exact search takes only far ends that hold the text too; a grouped one, one of each session."""
    arrivals = {arrival.item: arrival for arrival in slots.through_tunnels(db, visibility, selection, scores)}
    hits: dict[str | int, tuple[int, Hit]] = {}
    for id, item in reading.load(db, visibility, list(arrivals)).items() if arrivals else ():
        if not params.exact or params.query in item.text:
            hit = as_hit(item, arrivals[id].score, via=arrivals[id].tunnel)
            hits.setdefault(item.session if params.group and item.session else id, (id, hit))
    return dict(hits.values())
