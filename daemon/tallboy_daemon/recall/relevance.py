"""Decides whether a candidate bears on a prompt at all. Ranking only says which candidate is best."""

import math
from collections.abc import Sequence

from msgspec import Struct

from tallboy_daemon.recall.ranking import Ranked
from tallboy_daemon.recall.substance import telling
from tallboy_daemon.store import evidence
from tallboy_daemon.store.sql import Db

RELEVANT = 0.55
STRONG = 0.8


class Prompt(Struct, frozen=True):
    terms: list[str]
    rarities: list[float]
    """From 0 for a term that every item holds to 1 for one that hardly any does."""


def weigh(db: Db, query: str) -> Prompt:
    terms = telling(query)
    total, counts = evidence.frequencies(db, terms)
    total += 100
    return Prompt(terms, [math.log(total / max(count, 1)) / math.log(total) for count in counts])


def judge(db: Db, prompt: Prompt, ranked: Sequence[Ranked]) -> dict[int, float]:
    held = evidence.held(db, prompt.terms, [each.facts.id for each in ranked])
    found = {}
    for each in ranked:
        mass = sum(rarity for rarity, has in zip(prompt.rarities, held[each.facts.id], strict=True) if has)
        share = mass / sum(prompt.rarities)
        found[each.facts.id] = share if each.similarity is None else each.similarity + 0.4 * share
    return found
