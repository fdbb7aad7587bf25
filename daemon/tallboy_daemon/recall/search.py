"""Search: candidates, ranking, then one result slot for each distinct thing."""

import msgspec

from tallboy.methods.reading import Search
from tallboy.records import Hit, Item
from tallboy_daemon import times
from tallboy_daemon.recall.ranking import Ranked, rank
from tallboy_daemon.store import filters, literal, reading
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.vectors import Vectors
from tallboy_daemon.store.visibility import Visibility

MAX_TWINS = 50


def search(db: Db, seen: Visibility, asked: Search, vector: Vectors | None) -> dict[int, Hit]:
    """The hits in order, by item."""
    selection = filters.select(db, seen, asked, with_shared=not asked.strict)
    now = times.parse(asked.now, "now") if asked.now else times.now()
    if asked.exact:
        return _exact(db, seen, selection, asked) if asked.query else {}
    ranked = rank(db, selection, asked.query, vector, wanted=asked.limit * 4, now=now)
    slots = (_by_session(ranked) if asked.group else _by_twins(ranked))[: asked.limit]
    items = reading.load(db, seen, [best.facts.id for best, *_ in slots])
    hits = {}
    for best, *others in slots:
        item = best.facts.id
        if not asked.group:
            twins = reading.public_ids(db, seen, [other.facts.id for other in others[:MAX_TWINS]])
            items[item].twins = list(twins.values())
        hits[item] = as_hit(items[item], best.score, best.similarity)
    return hits


def as_hit(item: Item, score: float, similarity: float | None = None) -> Hit:
    cosine = None if similarity is None else round(min(similarity, 1), 4)
    return Hit(**msgspec.structs.asdict(item), score=score, similarity=cosine)


def _by_session(ranked: list[Ranked]) -> list[list[Ranked]]:
    slots: dict[int, list[Ranked]] = {}
    for each in ranked:
        slots.setdefault(each.facts.session or -each.facts.id, []).append(each)
    return list(slots.values())


def _by_twins(ranked: list[Ranked]) -> list[list[Ranked]]:
    """Identical drawers share a slot, and so do a drawer and those folded into it."""
    slots: list[list[Ranked]] = []
    by_head: dict[int, list[Ranked]] = {}
    by_text: dict[int, list[Ranked]] = {}
    for each in ranked:
        slot = by_head.get(each.facts.head) or by_text.get(each.facts.text)
        if slot is None:
            slots.append(slot := by_head.setdefault(each.facts.head, []))
        by_text.setdefault(each.facts.text, slot)
        slot.append(each)
    return slots


def _exact(db: Db, seen: Visibility, selection: Selection, asked: Search) -> dict[int, Hit]:
    found: dict[int, int] = {}
    for match in literal.find(db, selection, asked.query):
        found.setdefault(match.session if asked.group and match.session else -match.item, match.item)
        if len(found) == asked.limit:
            break
    return {id: as_hit(item, 1.0) for id, item in reading.load(db, seen, list(found.values())).items()}
