"""Search: ranked candidates, one result slot for each distinct thing, and one hop through the tunnels."""

from tallboy.methods.reading import Search
from tallboy.records import Hit
from tallboy_daemon import times
from tallboy_daemon.recall import slots
from tallboy_daemon.recall.matching import Lookup
from tallboy_daemon.recall.ranking import rank
from tallboy_daemon.recall.slots import as_hit
from tallboy_daemon.store import filters, literal, reading
from tallboy_daemon.store.catalogue import Catalogue
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.vectors import Vectors
from tallboy_daemon.store.visibility import Visibility

RANKED_CHARACTERS = 20_000
"""Only a query's first terms count, and finding those of a megabyte takes seconds."""

Hits = dict[int, Hit]
"""In order, by item."""
Scores = dict[int, float]
"""Of every item that a hit stands for."""


def look_up(db: Db, seen: Visibility, asked: Search, catalogue: Catalogue) -> Lookup:
    return Lookup(db, catalogue, _select(db, seen, asked), asked.query[:RANKED_CHARACTERS])


def ranked(db: Db, seen: Visibility, asked: Search, lookup: Lookup, vector: Vectors | None) -> Hits:
    selection = _select(db, seen, asked)
    now = times.parse(asked.now, "now") if asked.now else times.now()
    wanted = asked.limit if asked.group else asked.limit * 4  # Distinct texts may yet be folded together.
    found = rank(db, selection, lookup, vector, wanted=wanted, now=now, by_session=bool(asked.group))
    found = slots.demoted(db, found)
    taken = (slots.by_session(found) if asked.group else slots.by_twins(found))[: asked.limit]
    items = reading.load(db, seen, [best.facts.id for best, *_ in taken])
    hits = {}
    for best, *others in taken:
        item = best.facts.id
        if others and not asked.group:
            twins = reading.public_ids(db, seen, [other.facts.id for other in others[: reading.MAX_TWINS]])
            items[item].twins = list(twins.values())
        hits[item] = as_hit(items[item], best.score, best.facts.cosine)
    scores = {each.facts.id: each.score for slot in taken for each in slot}
    return _with_tunnelled(db, seen, selection, asked, hits, scores)


def exact(db: Db, seen: Visibility, asked: Search) -> Hits:
    selection = _select(db, seen, asked)
    found: dict[int, int] = {}
    for match in literal.find(db, selection, asked.query) if asked.query else ():
        found.setdefault(match.session if asked.group and match.session else -match.item, match.item)
        if len(found) == asked.limit:
            break
    hits = {id: as_hit(item, 1.0) for id, item in reading.load(db, seen, list(found.values())).items()}
    return _with_tunnelled(db, seen, selection, asked, hits, dict.fromkeys(hits, 1.0))


def _select(db: Db, seen: Visibility, asked: Search) -> Selection:
    return filters.select(db, seen, asked, with_shared=not asked.strict)


def _with_tunnelled(
    db: Db, seen: Visibility, selection: Selection, asked: Search, hits: Hits, scores: Scores
) -> Hits:
    if asked.strict or not (brought := _tunnelled(db, seen, selection, asked, scores)):
        return hits
    return dict(sorted((hits | brought).items(), key=lambda hit: -hit[1].score)[: asked.limit])


def _tunnelled(db: Db, seen: Visibility, selection: Selection, asked: Search, scores: Scores) -> Hits:
    """An exact search takes only far ends that hold the text too; a grouped one, one of each session."""
    arrivals = {arrival.item: arrival for arrival in slots.through_tunnels(db, seen, selection, scores)}
    hits: dict[str | int, tuple[int, Hit]] = {}
    for id, item in reading.load(db, seen, list(arrivals)).items() if arrivals else ():
        if not asked.exact or asked.query in item.text:
            hit = as_hit(item, arrivals[id].score, via=arrivals[id].tunnel)
            hits.setdefault(item.session if asked.group and item.session else id, (id, hit))
    return dict(hits.values())
