"""Chooses the items of a context's layers."""

from collections.abc import Collection

from msgspec import Struct

from tallboy.words import Layer
from tallboy_daemon import times
from tallboy_daemon.recall import relevance, slots
from tallboy_daemon.recall.listener import Listener
from tallboy_daemon.recall.ranking import rank
from tallboy_daemon.recall.relevance import RELEVANT, STRONG, Prompt
from tallboy_daemon.recall.substance import has_subjects
from tallboy_daemon.store import story
from tallboy_daemon.store.filters import Selection
from tallboy_daemon.store.sql import Db
from tallboy_daemon.store.vectors import Vectors

PINNED, SALIENT, SESSIONS, MEMORIES, DRAWERS, TUNNELLED = 20, 5, 2, 5, 3, 2
"""How many of each a context takes at most."""
ENOUGH_MEMORIES = 3
"""With so many memories that answer, a drawer must match strongly."""
JUDGED = 30
BRIEF, WHOLE = 300, 800
"""The most characters of an item."""


class Query(Struct, frozen=True):
    text: str
    vector: Vectors | None


class Pick(Struct):
    item: int
    layer: Layer
    length: int = WHOLE
    position: int = 0
    score: float = 0
    evidence: float = 0
    via: str | None = None


def essentials(db: Db, listener: Listener, scale: float) -> tuple[list[Pick], list[Pick]]:
    """L1: the pinned memories; then the most salient others, and where the latest sessions left off.

    They are chosen before what was served is taken out, or each turn would bring the next most salient.
    """
    where = listener.selection.where
    pinned = story.salient(db, where, round(PINNED * scale), pinned=True)
    salient = story.salient(db, where, round(SALIENT * scale), pinned=False)
    # Told once: a session that runs beside this one would otherwise have news on every turn.
    endings = [] if listener.served else _endings(db, listener)
    recent = listener.unheard([*salient[:2], *endings, *salient[2:]])
    order = [*pinned, *salient, *endings]
    return (
        [Pick(item, "L1", WHOLE, order.index(item)) for item in listener.unheard(pinned)],
        [Pick(item, "L1", BRIEF, order.index(item)) for item in recent],
    )


def _endings(db: Db, listener: Listener) -> list[int]:
    """Of the latest session its subject and its last answer; of the one before, either."""
    where, found = listener.selection.where, list[list[int]]()
    for session in story.latest_sessions(db, listener.seen, listener.selection, SESSIONS * 3):
        remarks = [r for r in story.last_remarks(db, where, session, 30) if has_subjects(r.text, 2)]
        last = {remark.role: remark.item for remark in reversed(remarks)}
        subject = story.summary(db, where, session) or last.get("user")
        if told := [item for item in (subject, last.get("assistant")) if item]:
            found.append(told[:1] if found else told)
        if len(found) == SESSIONS:
            break
    return [item for told in found for item in told]


def answers(
    db: Db, listener: Listener, query: Query, wanted: Collection[Layer], scale: float
) -> tuple[list[Pick], int]:
    """L2 and L3 by priority, and how many more were relevant."""
    prompt, of_memories = relevance.weigh(db, query.text), listener.select("memory")
    memories = []
    if story.has_memories(db, of_memories.where):
        memories = _relevant(db, listener, of_memories, query, prompt, "L2")
    drawers = _relevant(db, listener, listener.selection, query, prompt, "L3")
    brought = _tunnelled(db, listener, [*memories, *drawers])
    if "L2" in wanted and sum(not pick.via for pick, _ in memories) >= ENOUGH_MEMORIES:
        drawers = [slot for slot in drawers if slot[0].evidence >= STRONG]

    groups, surplus = [], 0
    for found, most in (
        ([p for p, _ in memories], MEMORIES),
        ([p for p, _ in drawers], DRAWERS),
        (brought, TUNNELLED),
    ):
        unheard = listener.unheard([pick.item for pick in found])
        fresh = [pick for pick in found if pick.layer in wanted and pick.item in unheard]
        groups.append(fresh[: round(most * scale)])
        surplus += len(fresh) - len(groups[-1])
    in_turn = sorted((n, g) for g, group in enumerate(groups) for n in range(len(group)))
    return [groups[g][n] for n, g in in_turn], surplus


def _relevant(
    db: Db, listener: Listener, selection: Selection, query: Query, prompt: Prompt, layer: Layer
) -> list[tuple[Pick, list[int]]]:
    """Each with the items that share its slot."""
    ranked = rank(db, selection, query.text, query.vector, wanted=JUDGED, now=times.now())
    ids = [each.facts.id for each in ranked]
    usable = listener.unsaid(ids)
    memories = story.memories_among(db, ids)
    ranked = [r for r in ranked if r.facts.id in usable and (r.facts.id in memories) == (layer == "L2")]
    found = slots.by_twins(slots.demoted(db, ranked))[:JUDGED]
    evidence = relevance.judge(db, prompt, [best for best, *_ in found])
    return [
        (Pick(id, layer, score=slot[0].score, evidence=evidence[id]), [each.facts.id for each in slot])
        for slot in found
        if evidence[id := slot[0].facts.id] >= RELEVANT
    ]


def _tunnelled(db: Db, listener: Listener, found: list[tuple[Pick, list[int]]]) -> list[Pick]:
    scores = {item: pick.score for pick, slot in found for item in slot}
    arrivals = slots.through_tunnels(db, listener.seen, listener.selection, scores)
    memories = story.memories_among(db, [arrival.item for arrival in arrivals])
    return [
        Pick(a.item, "L2" if a.item in memories else "L3", position=1, score=a.score, via=a.tunnel)
        for a in arrivals
    ]
