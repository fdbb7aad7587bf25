"""Judges a prompt by the habits of the sessions before it, which works in any language.

A word that was said in `n` of `N` sessions tells log(N / n) about which of them is meant. "Commit and push" tells
next to nothing, in whatever language the user says it every day.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tallboy.words import ROLES
from tallboy_daemon.context.relevance import SHARE_WEIGHT, WORKINGS, Query, bar
from tallboy_daemon.search.matching import Lookup
from tallboy_daemon.search.substance import has_subjects
from tallboy_daemon.store.access.evidence import Candidate

FEWEST_SESSIONS = 15
"""Fewer show no habits."""
SINGLES_OUT, TELLING = 1.4, 5.0
"""A prompt has a subject once its words tell this many times what singles out one session, or this much."""
CONVINCING = 13.0
"""The words that a passage shares with the prompt count in full once they tell this much."""
GROWTH = 0.01
"""Of a conclusion's bar. With routine ruled out, a prompt is like a conclusion only by its subject."""
RARE = 2
"""A word that at most so many sessions said is a subject by itself, if it is half of what a prompt tells."""
SAME, AGAIN = 0.62, 2
"""A question in everyday words is routine if the user said something this near to it in so many sessions."""

_TALK = ("user", "assistant")
_IS_TALK = np.array([role in _TALK for role in (*ROLES, None)])


class Habits:
    """Stands in for `Judge` where there are enough sessions."""

    def __init__(self, lookup: Lookup, sessions: int, query: Query, ranked: Sequence[Candidate]) -> None:
        self._query, self._terms = query, [each for each in lookup.matches if not each.is_phrase]
        columns = lookup.columns
        talk = (term.items[_IS_TALK.take(columns.role.take(term.items))] for term in self._terms)
        said_in = np.array([np.count_nonzero(np.bincount(columns.session.take(items))) for items in talk])
        self._tells = np.maximum(np.log((sessions + 1) / (np.maximum(said_in, 1) + 0.5)), 0)
        self._is_rare = said_in <= RARE
        needed = min(SINGLES_OUT * math.log(sessions), TELLING)
        self.is_routine = self.is_everyday = bool(self._tells[said_in > 0].sum() < needed)
        if self.is_routine and _asks_about_something(query):
            # A project's main subjects are in most of its sessions, and are what people ask about.
            self.is_routine = _sessions_that_asked(query, ranked) >= AGAIN

    def weigh(self, drawers: Sequence[Candidate]) -> dict[int, float]:
        held = self._held(drawers)
        return {each.id: self._evidence(each, held[:, n]) for n, each in enumerate(drawers)}

    def conclusions_bar(self, items: int) -> float:
        return bar(items, GROWTH)

    def weigh_conclusion(self, drawers: Sequence[Candidate], hits: Sequence[Candidate]) -> float:
        """Its meaning must be near the prompt's. The words may have been said on the way to it."""
        nearest = max(drawers, key=lambda each: each.cosine or 0)
        company = hits if nearest.cosine is not None else [each for each in hits if each.role in _TALK]
        return self._evidence(nearest, self._held([*drawers, *company]).sum(axis=1) > 0)

    def _held(self, drawers: Sequence[Candidate]) -> NDArray[np.bool_]:
        """A row for each term."""
        ids = np.array([each.id for each in drawers], np.int64)
        return np.array([term.holds(ids) for term in self._terms], bool).reshape(len(self._terms), len(ids))

    def _evidence(self, drawer: Candidate, held: NDArray[np.bool_]) -> float:
        told, whole = float(self._tells @ held), float(self._tells.sum()) or 1
        # Some tool's output has any few everyday words, so a question in them is answered only by meaning.
        needs_rare_word = self.is_routine or (self.is_everyday and drawer.cosine is None)
        if needs_rare_word and self._tells @ (held & self._is_rare) < whole / 2:
            return 0
        if drawer.cosine is not None:
            return self._query.above_chance(drawer.cosine) + SHARE_WEIGHT * min(told / CONVINCING, 1)
        return min(told / min(whole, CONVINCING), 1) if drawer.role in _TALK else told / whole - WORKINGS


def _asks_about_something(query: Query) -> bool:
    """Not "why did that fail?", which is about the session at hand. Only a vector tells if it was asked before."""
    return query.asks and query.vector is not None and not query.is_chore and has_subjects(query.text, 2)


def _sessions_that_asked(query: Query, ranked: Sequence[Candidate]) -> int:
    prompts = (each for each in ranked if each.role == "user")
    return len({each.session for each in prompts if query.above_chance(each.cosine or 0) >= SAME})
