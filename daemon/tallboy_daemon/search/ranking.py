"""Puts scored candidates in order, and into result slots: one for each distinct thing."""

import re
from functools import cache
from itertools import combinations

import msgspec
import numpy as np
from msgspec import Struct

from tallboy import normal
from tallboy.records import Hit, Item
from tallboy_daemon.search.scoring import Candidates, Floats, of_sessions, slot_of
from tallboy_daemon.store.access import evidence, story, tunnels
from tallboy_daemon.store.access.evidence import Candidate
from tallboy_daemon.store.access.filters import Selection
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.sql import Db

COMPARED = 10
"""The leading result slots."""
RESTATED_CHARACTERS = 800
RESTATED_WORDS = 0.7
"""The share of the shorter one's words that the other has."""
CLOSE = 0.75
"""The share of the older one's points that the newer must have earned itself."""

_WORD = re.compile(rf"[{normal.UNSPACED}]|(?:[^\W{normal.UNSPACED}]+[{normal.MARKS}]*)+")

SHOWN = 3
"""So many texts of a template keep their points."""
DAMPED = 0.5
"""What the others keep. They differ in something, so each is still a result of its own."""
TEMPLATE_WORDS = 0.75
"""The share of two texts' words that both have, leaving out those with a digit."""
FEWEST_WORDS = 4
TEMPLATE_CHARACTERS = 400

_DIGIT = re.compile("[0-9]")

HALF_SCORE = 6
"""The points that make a score of 0.5."""

BEHIND = 0.95
"""Of the score of the item that another must rank behind."""
SUMMARY_WEIGHT = 0.8

Slot = list[Candidate]
"""The best first."""


def _newer_first(db: Db, found: Candidates, points: Floats, by_session: bool) -> Floats:
    """Of two statements that are nearly the same, the newer holds.

    So it gets the older one's points, unless it lacks a term of the query that the older has.
    """
    leaders: dict[int, int] = {}
    for index in np.argsort(-points, kind="stable").tolist():
        leaders.setdefault(slot_of(found.items[index], by_session), index)
        if len(leaders) == COMPARED:
            break

    @cache
    def said(text: int) -> set[str]:
        return set(
            _WORD.findall(normal.normalised(evidence.text_start(db, text, RESTATED_CHARACTERS)).lower())
        )

    terms = found.held[np.array([not each.is_phrase for each in found.matches], bool)]
    raised = points.copy()
    for ahead, behind in combinations(leaders.values(), 2):
        older, newer = found.items[ahead], found.items[behind]
        if (
            (newer.time, newer.id) > (older.time, older.id)
            and points[behind] >= CLOSE * points[ahead]
            and (terms[:, behind] >= terms[:, ahead]).all()
            and _restates(said(older.text), said(newer.text))
        ):
            raised[behind] = max(raised[behind], raised[ahead])
    return raised


def _restates(one: set[str], other: set[str]) -> bool:
    fewer, more = sorted((len(one), len(other)))
    return len(one & other) >= max(RESTATED_WORDS * fewer, more / 3)


def copies(db: Db, found: Candidates, points: Floats, results: int) -> list[int]:
    """Texts written from one template, such as a nightly job's prompt, must not crowd out all else.

    These are the places of those to be damped, as far down as it takes to find `results` others.
    """
    templates: list[tuple[set[str], list[int]]] = []
    is_copy: dict[int, bool] = {}
    for place in np.argsort(-points, kind="stable").tolist():
        if (text := found.items[place].text) in is_copy:
            continue
        said = evidence.text_start(db, text, TEMPLATE_CHARACTERS).lower().split()
        fixed = {word for word in said if word.isalpha() or not _DIGIT.search(word)}
        alike = next((texts for words, texts in templates if _share_template(words, fixed)), None)
        if alike is None:
            templates.append((fixed, alike := []))
        alike.append(text)
        is_copy[text] = len(alike) > SHOWN
        if not (results := results - (not is_copy[text])):
            break
    return [place for place, item in enumerate(found.items) if is_copy.get(item.text)]


def _share_template(one: set[str], other: set[str]) -> bool:
    both = len(one & other)
    return both >= max(FEWEST_WORDS, TEMPLATE_WORDS * (len(one) + len(other) - both))


def in_order(db: Db, found: Candidates, points: Floats, by_session: bool) -> list[Candidate]:
    """With their scores: the best first, the newer on a tie. With `by_session`, a session's best has its score."""
    if not found.items:
        return []
    points = _newer_first(db, found, of_sessions(found, points) if by_session else points, by_session)
    for item, score in zip(found.items, (points / (points + HALF_SCORE)).round(6).tolist(), strict=True):
        item.score = score
    return sorted(found.items, key=lambda item: (item.score, item.time, item.id), reverse=True)


class TunnelHit(Struct):
    score: float
    tunnel: str


def as_hit(item: Item, score: float, similarity: float | None = None, via: str | None = None) -> Hit:
    cosine = None if similarity is None else round(min(similarity, 1), 4)
    return Hit(**msgspec.structs.asdict(item), score=round(score, 4), similarity=cosine, via=via)


def demoted(db: Db, ranked: list[Candidate]) -> list[Candidate]:
    """A superseded memory goes behind its successors, and a summary behind its session's best drawer."""
    memories = [each.id for each in ranked if each.role is None]
    summaries, successors = story.summaries_among(db, memories), story.successors(db, memories)
    if not summaries and not successors:
        return ranked
    by_id = {each.id: each for each in ranked}
    best = {each.session: each.score for each in reversed(ranked) if each.role}
    for summary in map(by_id.__getitem__, summaries):
        summary.score = min(summary.score * SUMMARY_WEIGHT, best.get(summary.session, 1) * BEHIND)
    for old in sorted(successors, key=lambda item: (by_id[item].time, item), reverse=True):
        by_id[old].score = min(by_id[old].score, by_id.get(successors[old], by_id[old]).score * BEHIND)
    return sorted(ranked, key=lambda each: -each.score)


def by_sessions(ranked: list[Candidate]) -> list[Slot]:
    slots: dict[int, Slot] = {}
    for each in ranked:
        slots.setdefault(slot_of(each, True), []).append(each)
    return list(slots.values())


def by_twins(ranked: list[Candidate]) -> list[Slot]:
    """Identical drawers share a slot, and so do a drawer and those folded into it."""
    slots: list[Slot] = []
    by_head: dict[int, Slot] = {}
    by_text: dict[int, Slot] = {}
    for each in ranked:
        slot = by_head.get(each.head) or by_text.get(each.text)
        if slot is None:
            slots.append(slot := by_head.setdefault(each.head, []))
        by_text.setdefault(each.text, slot)
        slot.append(each)
    return slots


def through_tunnels(
    db: Db, visibility: Visibility, selection: Selection, scores: dict[int, float]
) -> dict[int, TunnelHit]:
    """One hop from the scored items into other wings: by item, the best first."""
    hops = tunnels.hops(db, visibility, selection, scores) if selection.one_wing and scores else []
    best: dict[int, TunnelHit] = {}
    for hop in sorted(hops, key=lambda hop: -scores[hop.near] * hop.weight):
        best.setdefault(hop.far, TunnelHit(scores[hop.near] * hop.weight, hop.tunnel))
    return best
