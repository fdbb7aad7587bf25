"""From ranked candidates to result slots: one for each distinct thing, and those that tunnels bring."""

import msgspec
from msgspec import Struct

from tallboy.records import Hit, Item
from tallboy_daemon.search.ranking import Ranked
from tallboy_daemon.store.access import story, tunnels
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db

BEHIND = 0.95
"""Of the score of the item that another must rank behind."""
SUMMARY_WEIGHT = 0.8

Slot = list[Ranked]
"""The best first."""


class TunnelHit(Struct):
    """An item that a tunnel brought."""

    item: int
    score: float
    tunnel: str


def as_hit(item: Item, score: float, similarity: float | None = None, via: str | None = None) -> Hit:
    cosine = None if similarity is None else round(min(similarity, 1), 4)
    return Hit(**msgspec.structs.asdict(item), score=round(score, 4), similarity=cosine, via=via)


def demoted(db: Db, ranked: list[Ranked]) -> list[Ranked]:
    """A superseded memory goes behind its successors, and a summary behind its session's best drawer."""
    memories = [each.facts.id for each in ranked if each.facts.role is None]
    summaries, successors = story.summaries_among(db, memories), story.successors(db, memories)
    if not summaries and not successors:
        return ranked
    by_id = {each.facts.id: each for each in ranked}
    best = {each.facts.session: each.score for each in reversed(ranked) if each.facts.role}
    for summary in map(by_id.__getitem__, summaries):
        summary.score = min(summary.score * SUMMARY_WEIGHT, best.get(summary.facts.session, 1) * BEHIND)
    for old in sorted(successors, key=lambda item: (by_id[item].facts.time, item), reverse=True):
        by_id[old].score = min(by_id[old].score, by_id.get(successors[old], by_id[old]).score * BEHIND)
    return sorted(ranked, key=lambda each: -each.score)


def by_session(ranked: list[Ranked]) -> list[Slot]:
    slots: dict[int, Slot] = {}
    for each in ranked:
        slots.setdefault(each.facts.session or -each.facts.id, []).append(each)
    return list(slots.values())


def by_twins(ranked: list[Ranked]) -> list[Slot]:
    """Identical drawers share a slot, and so do a drawer and those folded into it."""
    slots: list[Slot] = []
    by_head: dict[int, Slot] = {}
    by_text: dict[int, Slot] = {}
    for each in ranked:
        slot = by_head.get(each.facts.head) or by_text.get(each.facts.text)
        if slot is None:
            slots.append(slot := by_head.setdefault(each.facts.head, []))
        by_text.setdefault(each.facts.text, slot)
        slot.append(each)
    return slots


def through_tunnels(
    db: Db, visibility: Visibility, selection: Selection, scores: dict[int, float]
) -> list[TunnelHit]:
    """One hop from the scored items into other wings, the best first."""
    hops = tunnels.hops(db, visibility, selection, scores) if selection.one_wing and scores else []
    best: dict[int, TunnelHit] = {}
    for hop in sorted(hops, key=lambda hop: -scores[hop.near] * hop.weight):
        best.setdefault(hop.far, TunnelHit(hop.far, scores[hop.near] * hop.weight, hop.tunnel))
    return list(best.values())
