"""Layers L2 and L3: the memories and drawers that bear on a prompt."""

import heapq
from collections.abc import Collection
from itertools import chain, zip_longest

from msgspec import Struct

from tallboy.words import KINDS, Kind, Layer
from tallboy_daemon.context import conclusions, files, relevance
from tallboy_daemon.context.habits import FEWEST_SESSIONS, Habits
from tallboy_daemon.context.recipient import Pick, Recipient
from tallboy_daemon.context.relevance import MEMORY_LEEWAY, STRONG, Judge, Query, Verdict
from tallboy_daemon.runtime import times
from tallboy_daemon.search import ranking
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.search.query import parse
from tallboy_daemon.search.ranking import Slot
from tallboy_daemon.search.search import scored_candidates
from tallboy_daemon.store.access import evidence, exchanges, story
from tallboy_daemon.store.access.evidence import Candidate
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.sql import Db

MEMORIES, SUMMARIES, DRAWERS, TUNNELLED = 5, 1, 3, 3
"""How many of each at most."""
ENOUGH_MEMORIES = 3
"""With so many memories that answer, a drawer must match strongly."""
JUDGED = 20
FOR_QUESTION, FOR_TASK = 1500, 660
"""The characters that the passages of conversations share. A question needs its answer, a task only where to look."""
SHORTEST, FIRST = 180, 2
"""The least of one passage, and the share of the first."""

ROUTINE = "The prompt is routine, so no conversation is recalled for it."


class Match(Struct):
    """A memory, a document's drawer or an exchange."""

    picks: list[Pick]
    verdict: Verdict
    scores: dict[int, float]
    """Of the items that matched."""
    is_said: bool = False
    """It is of a conversation, and was not stored on purpose."""

    @property
    def score(self) -> float:
        return max(self.scores.values())


class Answers(Struct):
    picks: list[Pick] = []
    """By priority."""
    surplus: int = 0
    """How many more were relevant."""
    left_out: list[Pick] = []
    """Each with why. In each layer the nearest miss is the first."""


def choose(
    db: Db, cache: SearchCache, recipient: Recipient, query: Query, wanted: Collection[Layer], scale: float
) -> Answers:
    chooser = _Chooser(db, cache, recipient, query)
    drawers, memories = chooser.drawers(), chooser.memories()
    brought = _tunnelled(db, recipient, [*memories, *drawers])
    if "L2" in wanted and len(memories) >= ENOUGH_MEMORIES:
        chooser.leave(
            [m for m in drawers if m.verdict.evidence < STRONG], "Memories answer the prompt already."
        )
        drawers = [match for match in drawers if match.verdict.evidence >= STRONG]
    said = [match.picks for match in drawers[: round(DRAWERS * scale)] if match.is_said]
    _share_room(db, said, FOR_QUESTION if query.asks else FOR_TASK)

    answers, groups = Answers(), []
    for found, most in (
        ([match.picks for match in memories], round(MEMORIES * scale)),
        ([match.picks for match in drawers], round(DRAWERS * scale)),
        ([[pick] for pick in brought], round(TUNNELLED * scale)),
    ):
        # Cut before what was served is taken out, or a topic that stays would drain the store turn by turn.
        found = [picks for picks in found if picks[0].layer in wanted]
        best, rest = list(chain(*found[:most])), [picks[-1] for picks in found[most:]]
        new = recipient.unserved([pick.item for pick in (*best, *rest)])
        groups.append([pick for pick in best if pick.item in new])
        answers.surplus += sum(pick.item in new for pick in rest)
        answers.left_out += [p.left("This session was served it already.") for p in best if p.item not in new]
        answers.left_out += [pick.left(f"{most} others matched better.") for pick in rest]
    answers.picks = [pick for pick in chain.from_iterable(zip_longest(*groups)) if pick]
    answers.left_out += [pick for pick in chooser.left_out if pick.layer in wanted]
    return answers


class _Chooser:
    def __init__(self, db: Db, cache: SearchCache, recipient: Recipient, query: Query) -> None:
        self._db, self._cache, self._recipient, self._query = db, cache, recipient, query
        self._judge, self._is_everyday = Judge(db, query), query.is_chore
        self._counts = {kind: evidence.count(db, recipient.selection.wings, kind) for kind in KINDS}
        self.left_out: list[Pick] = []

    def leave(self, matches: list[Match], why: str) -> None:
        self.left_out += [match.picks[-1].left(why) for match in matches]

    def drawers(self) -> list[Match]:
        db, recipient = self._db, self._recipient
        lookup, ranked, slots = self._search("drawer")
        sessions = exchanges.count_sessions(db, recipient.visibility, recipient.selection)
        habits = Habits(lookup, sessions, self._query, ranked) if sessions >= FEWEST_SESSIONS else None
        if habits:
            self._is_everyday = habits.is_everyday
        is_routine = habits.is_routine if habits else self._is_everyday
        finder = conclusions.Finder(db, recipient, self._query, habits or self._judge, self._counts["drawer"])
        found = finder.find([best for best, *_ in slots if best.role], ranked)
        told = conclusions.worth_telling(found) if habits or not is_routine else []
        if missed := next((each for each in found if each not in told), None):
            behind = f"It is too far behind the best match: {missed.verdict}."
            why = ROUTINE if is_routine else behind if missed.verdict.lead >= 0 else _weak(missed.verdict)
            self.left_out.append(Pick(missed.shown.id, "L3", why=why))
        twins = {slot[0].id: slot for slot in slots}
        said = [
            Match(
                conclusions.picks(db, each),
                each.verdict,
                dict.fromkeys([each.shown.id, *(twin.id for twin in twins[each.hit.id])], each.hit.score),
                is_said=True,
            )
            for each in told
        ]
        if said and not self._is_everyday:
            self._add_earlier_work(said, [each.span.session for each in told])
        documents = self._kept(
            [s for s in slots if not s[0].role], "L3", relevance.bar(self._counts["drawer"])
        )
        return list(heapq.merge(said, documents, key=lambda match: -match.score))

    def _add_earlier_work(self, said: list[Match], sessions: list[int]) -> None:
        """The last place goes to the session that worked on the prompt's files, unless it has one."""
        db, recipient = self._db, self._recipient
        edit = files.last_edit(db, recipient.selection.where, recipient.prompt)
        if not edit or edit.session in sessions[:DRAWERS]:
            return
        spans = exchanges.spans(db, [edit.item]).values()
        for item in recipient.unsaid([item for span in spans for item in exchanges.conclusion(db, span)[:1]]):
            above = said[: DRAWERS - 1][-1]
            pick = Pick(item, "L3", opens=True, why="It concludes work on files that the prompt names.")
            said.insert(DRAWERS - 1, Match([pick], above.verdict, {item: above.score}, is_said=True))

    def memories(self) -> list[Match]:
        """After `drawers`, which tells whether the prompt has only everyday words."""
        if not story.has_memories(self._db, self._recipient.select("memory").where):
            return []
        *_, slots = self._search("memory")
        items = [slot[0].id for slot in slots]
        summaries = story.summaries_among(self._db, items)
        # What nobody chose to keep must match well to interrupt routine.
        unreviewed = story.unreviewed_among(self._db, items) if self._is_everyday else set()
        high = relevance.bar(self._counts["drawer"])
        low = relevance.bar(self._counts["memory"]) - MEMORY_LEEWAY
        kept = self._kept([slot for slot in slots if slot[0].id not in summaries | unreviewed], "L2", low)
        promoted = self._kept([slot for slot in slots if slot[0].id in unreviewed], "L2", high)
        said = [] if self._is_everyday else [slot for slot in slots if slot[0].id in summaries]
        return kept + promoted + self._kept(said, "L2", high)[:SUMMARIES]

    def _search(self, kind: Kind) -> tuple[Lookup, list[Candidate], list[Slot]]:
        """All that was scored, and the slots that are worth judging."""
        db, recipient = self._db, self._recipient
        # Memories are ranked apart, since they are few. A filter for drawers would cost more than dropping them.
        selection = recipient.select("memory") if kind == "memory" else recipient.selection
        lookup = Lookup(db, self._cache, selection, parse(self._query.text, times.now()))
        scored = scored_candidates(db, selection, lookup, self._query.vector, JUDGED, by_session=False)
        ranked = ranking.in_order(db, *scored, by_session=False)
        usable = set(recipient.unsaid([each.id for each in ranked]))
        if kind == "drawer":
            usable -= story.memories_among(db, list(usable))
        ranked = ranking.demoted(db, [each for each in ranked if each.id in usable])
        return lookup, ranked, ranking.by_twins(ranked)[:JUDGED]

    def _kept(self, slots: list[Slot], layer: Layer, bar: float) -> list[Match]:
        """Those of the memories or documents that pass."""
        weights, found = self._judge.weigh([slot[0] for slot in slots]), []
        for slot in slots:
            best, verdict = slot[0], Verdict(weights[slot[0].id], bar)
            pick = Pick(best.id, layer, score=best.score, why=f"It matches the prompt: {verdict}.")
            if verdict.lead >= 0:
                found.append(Match([pick], verdict, {each.id: best.score for each in slot}))
            else:
                self.left_out.append(pick.left(_weak(verdict)))
        return found


def _weak(verdict: Verdict) -> str:
    return f"It matches too weakly: {verdict}."


def _share_room(db: Db, said: list[list[Pick]], room: int) -> None:
    """A single passage is told whole. Of several the best gets most, and what a short one leaves goes to the rest."""
    if len(picks := list(chain(*said))) < 2:
        return
    sizes = exchanges.sizes(db, [pick.item for pick in picks])
    shares = dict.fromkeys(sizes, 1) | {said[0][-1].item: FIRST}
    unshared = sum(shares[pick.item] for pick in picks)
    for pick in sorted(picks, key=lambda pick: sizes[pick.item] / shares[pick.item]):
        pick.length = min(max(room * shares[pick.item] // unshared, SHORTEST), pick.length)
        room, unshared = room - min(pick.length, sizes[pick.item]), unshared - shares[pick.item]


def _tunnelled(db: Db, recipient: Recipient, matches: list[Match]) -> list[Pick]:
    scores = {item: score for match in matches for item, score in match.scores.items()}
    far = ranking.through_tunnels(db, recipient.visibility, recipient.selection, scores)
    memories = story.memories_among(db, list(far))
    why = "A tunnel leads to it from a match."
    return [
        Pick(item, "L2" if item in memories else "L3", position=1, score=hit.score, via=hit.tunnel, why=why)
        for item, hit in far.items()
    ]
