"""Layers L2 and L3: the memories and drawers that bear on a prompt."""

import math
from collections.abc import Collection
from itertools import chain, zip_longest

from msgspec import Struct

from tallboy.words import KINDS, Kind, Layer
from tallboy_daemon.context import relevance
from tallboy_daemon.context.recipient import PART, WHOLE, Pick, Recipient
from tallboy_daemon.context.relevance import MEMORY_LEEWAY, STRONG, Judge, Query
from tallboy_daemon.runtime import times
from tallboy_daemon.search import ranking
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.search.query import parse
from tallboy_daemon.search.ranking import Slot
from tallboy_daemon.search.search import scored_candidates
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access import evidence, story
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.sql import Db

MEMORIES, SUMMARIES, DRAWERS, TUNNELLED = 5, 1, 3, 3
"""How many of each at most."""
ENOUGH_MEMORIES = 3
"""With so many memories that answer, a drawer must match strongly."""
JUDGED = 20
MARGIN = 0.25
"""Of evidence. A conversation's drawer that is further behind the best one is not worth its tokens."""


class Match(Struct):
    slot: Slot
    evidence: float
    is_said: bool
    """It is a conversation's drawer or summary, and was not stored on purpose."""

    @property
    def item(self) -> int:
        return self.slot[0].id


def choose(
    db: Db, cache: SearchCache, recipient: Recipient, query: Query, wanted: Collection[Layer], scale: float
) -> tuple[list[Pick], int]:
    """The picks by priority, and how many more were relevant."""
    judge = Judge(db, query)
    memories, drawers = (_matches(db, cache, recipient, query, judge, kind) for kind in ("memory", "drawer"))
    brought = _tunnelled(db, recipient, [*memories, *drawers])
    memories = [m for m in memories if not m.is_said] + [m for m in memories if m.is_said][:SUMMARIES]
    if "L2" in wanted and len(memories) >= ENOUGH_MEMORIES:
        drawers = [match for match in drawers if match.evidence >= STRONG]
    remembered = [Pick(match.item, "L2", score=match.slot[0].score) for match in memories]

    groups, surplus = [], 0
    for picks, most in (
        (remembered, MEMORIES),
        (_passages(db, recipient, drawers), DRAWERS),
        (brought, TUNNELLED),
    ):
        picks = [pick for pick in picks if pick.layer in wanted]
        # Cut before what was served is taken out, or a topic that stays would drain the store turn by turn.
        best = recipient.unserved([pick.item for pick in picks[: round(most * scale)]])
        groups.append([pick for pick in picks if pick.item in best])
        surplus += len(recipient.unserved([pick.item for pick in picks])) - len(best)
    return [pick for pick in chain.from_iterable(zip_longest(*groups)) if pick], surplus


def _matches(
    db: Db, cache: SearchCache, recipient: Recipient, query: Query, judge: Judge, kind: Kind
) -> list[Match]:
    # Memories are ranked apart, since they are few. A filter for drawers would cost more than dropping them.
    selection = recipient.select("memory") if kind == "memory" else recipient.selection
    if kind == "memory" and not story.has_memories(db, selection.where):
        return []
    lookup = Lookup(db, cache, selection, parse(query.text, times.now()))
    scored = scored_candidates(db, selection, lookup, query.vector, JUDGED, by_session=False)
    ranked = ranking.in_order(db, *scored, by_session=False)
    usable = set(recipient.unsaid([each.id for each in ranked]))
    if kind == "drawer":
        usable -= story.memories_among(db, list(usable))
    found = ranking.by_twins(ranking.demoted(db, [each for each in ranked if each.id in usable]))[:JUDGED]
    weights = judge.weigh([best for best, *_ in found])
    summaries = story.summaries_among(db, list(weights))
    matches = [Match(s, weights[s[0].id], s[0].role is not None or s[0].id in summaries) for s in found]
    of_drawers, of_memories = (evidence.count(db, selection.wings, each) for each in KINDS)
    said_bar = math.inf if query.is_chore else relevance.bar(of_drawers)
    kept_bar = relevance.bar(of_drawers) if kind == "drawer" else relevance.bar(of_memories) - MEMORY_LEEWAY
    return [match for match in matches if match.evidence >= (said_bar if match.is_said else kept_bar)]


def _passages(db: Db, recipient: Recipient, drawers: list[Match]) -> list[Pick]:
    """The best and all documents whole, the rest in part. A question comes with the answer that it got."""
    strongest = max((match.evidence for match in drawers), default=0)
    picks: dict[int, Pick] = {}
    for match in drawers:
        if match.is_said and match.evidence < strongest - MARGIN:
            continue
        is_first = not picks
        length = WHOLE if is_first or not match.is_said or match.evidence == strongest else PART
        picks.setdefault(match.item, Pick(match.item, "L3", length))
        reply = story.reply(db, recipient.selection.where, match.item) if is_first else None
        if reply and has_subjects(reply.text, 1):
            picks[reply.item] = Pick(reply.item, "L3")
    return list(picks.values())


def _tunnelled(db: Db, recipient: Recipient, matches: list[Match]) -> list[Pick]:
    scores = {each.id: match.slot[0].score for match in matches for each in match.slot}
    far = ranking.through_tunnels(db, recipient.visibility, recipient.selection, scores)
    memories = story.memories_among(db, list(far))
    return [
        Pick(item, "L2" if item in memories else "L3", position=1, score=hit.score, via=hit.tunnel)
        for item, hit in far.items()
    ]
