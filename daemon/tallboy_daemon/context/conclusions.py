"""Finds the exchanges that bear on a prompt, and gives how each ended rather than the question or the narration."""

from itertools import chain

from msgspec import Struct

from tallboy_daemon.context import relevance
from tallboy_daemon.context.habits import Habits
from tallboy_daemon.context.recipient import Pick, Recipient
from tallboy_daemon.context.relevance import Judge, Query, Verdict
from tallboy_daemon.search.ranking import HALF_SCORE
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access import evidence, exchanges
from tallboy_daemon.store.access.evidence import Candidate
from tallboy_daemon.store.access.exchanges import Span
from tallboy_daemon.store.engine.sql import Db

EXCHANGES = 8
"""So many are weighed."""
OPENING = 2
"""The points that a conclusion's first drawer is ahead of its others. An agent states the result first."""
HITS = (0.2, 0.1)
"""What an exchange's two best hits count for, beside the passage that would be told."""
LEEWAY, MARGIN = 0.05, 0.25
"""Of evidence. Once one exchange passes, others may fall so far short of the bar, and so far behind it."""
CLOSE = 0.9
"""The share of the best exchange's points that a later one needs to be taken for the last word on the subject."""
APART = 0.2
"""A hit with so much more evidence than the conclusion says something that it does not."""
READ = 800
"""Characters of a drawer."""


class Exchange(Struct, kw_only=True):
    span: Span
    hit: Candidate
    answer: Candidate | None
    """The drawer of its conclusion that bears most on the prompt."""
    hit_adds: bool
    """The hit says something that the answer does not."""
    points: float
    verdict: Verdict

    @property
    def shown(self) -> Candidate:
        return self.answer or self.hit


class Finder(Struct):
    db: Db
    recipient: Recipient
    query: Query
    judge: Judge | Habits
    items: int
    """How many were searched."""

    def find(self, hits: list[Candidate], ranked: list[Candidate]) -> list[Exchange]:
        """The exchanges of the hits, the best first. `ranked` is all that the search scored."""
        spans = exchanges.spans(self.db, [each.id for each in hits])
        groups: dict[Span, list[Candidate]] = {}
        for each in hits:
            if (span := spans.get(each.id)) and (span in groups or len(groups) < EXCHANGES):
                groups.setdefault(span, []).append(each)
        conclusions = self._conclusions(list(groups), {each.id: each for each in ranked})
        weights = self.judge.weigh(list(chain(*groups.values(), *conclusions.values())))
        found = [self._weighed(span, group, conclusions[span], weights) for span, group in groups.items()]
        return sorted(found, key=lambda each: -each.points)

    def _conclusions(self, spans: list[Span], known: dict[int, Candidate]) -> dict[Span, list[Candidate]]:
        items = {span: exchanges.conclusion(self.db, span) for span in spans}
        allowed = self.recipient.unsaid([item for drawers in items.values() for item in drawers]).keys()
        read = evidence.candidates(self.db, self.recipient.selection, allowed - known, self.query.vector)
        usable = {item: known[item] for item in allowed & known} | {each.id: each for each in read}
        return {span: [usable[item] for item in items[span] if item in usable] for span in spans}

    def _weighed(
        self, span: Span, hits: list[Candidate], conclusion: list[Candidate], weights: dict[int, float]
    ) -> Exchange:
        verdicts = [Verdict(weights[each.id], relevance.bar(self.items)) for each in hits]
        if conclusion:
            weight = self.judge.weigh_conclusion(conclusion, hits)
            verdicts.append(Verdict(weight, self.judge.conclusions_bar(self.items)))
        worth = [(_points(each) + OPENING * (each is conclusion[0]), each) for each in conclusion]
        points, answer = max(worth, key=lambda pair: pair[0], default=(_points(hits[0]), None))
        return Exchange(
            span=span,
            hit=hits[0],
            answer=answer,
            hit_adds=bool(answer and verdicts[0].lead >= 0 and self._adds(hits[0], answer, weights)),
            points=points + sum(share * _points(each) for share, each in zip(HITS, hits, strict=False)),
            verdict=max(verdicts, key=lambda each: each.lead),
        )

    def _adds(self, hit: Candidate, answer: Candidate, weights: dict[int, float]) -> bool:
        """A user's statement, such as a correction, is told readily; a question or narration only at need."""
        gap = weights[hit.id] - weights[answer.id]
        if hit.role == "user" and not evidence.text_start(self.db, hit.text, READ).rstrip().endswith(
            ("?", "？")
        ):
            return gap > 0
        return gap > APART and weights[answer.id] < self.judge.conclusions_bar(self.items)


def _points(drawer: Candidate) -> float:
    """Those that the search gave it."""
    return HALF_SCORE * drawer.score / (1 - drawer.score)


def worth_telling(found: list[Exchange]) -> list[Exchange]:
    """By priority. The last word on a subject comes second at worst, since it may reverse the best match."""
    lead = max((each.verdict.lead for each in found), default=-1)
    if lead < 0:
        return []
    passing = [each for each in found if each.verdict.lead >= max(-LEEWAY, lead - MARGIN)]
    best = passing[0]
    close = [best, *(each for each in passing if each.points >= CLOSE * best.points)]
    last = max(close, key=lambda each: each.shown.time)
    return sorted(passing, key=lambda each: (each is not best, each is not last))


def picks(db: Db, exchange: Exchange) -> list[Pick]:
    verdict, answer = exchange.verdict, exchange.answer
    matching = Pick(exchange.hit.id, "L3", why=f"It matches the prompt: {verdict}.")
    if not answer:
        return [matching]
    concluding = Pick(answer.id, "L3", opens=True, why=f"It concludes an exchange that matches: {verdict}.")
    if not exchange.hit_adds:
        return [concluding]
    is_empty = not has_subjects(evidence.text_start(db, answer.text, READ), 1)  # Such as "Understood."
    return [matching] if is_empty else [matching, concluding]
