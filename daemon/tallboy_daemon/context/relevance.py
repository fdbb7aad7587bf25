"""Decides whether a candidate bears on a prompt at all. Ranking only says which candidate is best.

The evidence is absolute: the cosine, and the share of the prompt's terms that the item holds, each weighted by
its rarity. docs/benchmarks.md says how the figures were calibrated.
"""

import math
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations
from statistics import fmean

from msgspec import Struct

from tallboy_daemon.embedding.backfill import Embeddings
from tallboy_daemon.embedding.model_files import REPOSITORY
from tallboy_daemon.search.query import pairs
from tallboy_daemon.store.access import evidence
from tallboy_daemon.store.access.evidence import Candidate
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.index.vectors import Vectors

STRONG = 0.8
MEMORY_LEEWAY = 0.07
"""A memory is short and was kept on purpose, so it needs less evidence."""
SHARE_WEIGHT = 0.4
TELLING = 0.8
"""Terms count in full once their rarities add up to this; one common word proves little."""
WORDS_ALONE, WORKINGS = 0.1, 0.3
"""Taken from the share when it must stand against a low cosine, and when it is of tool traffic or thinking."""
IMAGINED_ITEMS = 100
"""Added to the store's, so that a word is not taken for common because a store of three notes has it twice."""
QUESTION = 500
"""Characters. A longer prompt sets out a task, whatever it asks on the way."""

_QUESTION_MARK = re.compile(r"\?(?!\w)|[？؟]")
_REQUEST = re.compile(r"\b(?:can|could|would|will) you (?!remind|tell|explain|recall)", re.IGNORECASE)
_CONVERSATION = (None, "user", "assistant")


class Query(Struct, frozen=True):
    text: str
    terms: list[str]
    vector: Vectors | None
    baseline: float
    """The cosine that the embedder gives to unrelated texts."""
    is_chore: bool

    @property
    def asks(self) -> bool:
        """For an answer, and not politely for work."""
        text = self.text
        return len(text) <= QUESTION and bool(_QUESTION_MARK.search(text)) and not _REQUEST.search(text)

    def above_chance(self, cosine: float) -> float:
        return (cosine - self.baseline) / (1 - self.baseline)


class Verdict(Struct, frozen=True):
    evidence: float
    bar: float

    @property
    def lead(self) -> float:
        return self.evidence - self.bar

    def __str__(self) -> str:
        return f"evidence {self.evidence:.2f}, bar {self.bar:.2f}"


def bar(items: int, growth: float = 0.045) -> float:
    """The least evidence. The more items there are to choose from, the better the best chance match is."""
    return min(0.39 + growth * math.log10(max(items, 1)), 0.6)


class Judge:
    """For memories and documents, and for conversations until there are enough for `Habits`."""

    def __init__(self, db: Db, query: Query) -> None:
        self._db, self._query, self._weights = db, query, dict[int, float]()

    @cached_property
    def _rarities(self) -> list[float]:
        total, counts = evidence.frequencies(self._db, self._query.terms)
        total += IMAGINED_ITEMS
        return [max(math.log(total / max(count, 1), total), 0.01) for count in counts]

    def weigh(self, ranked: Sequence[Candidate]) -> dict[int, float]:
        query = self._query
        sought, weigh = (
            (pairs(query.text), self._for_chore) if query.is_chore else (query.terms, self._for_subject)
        )
        if new := {each.id: each for each in ranked if each.id not in self._weights}:
            held = evidence.held(self._db, sought, list(new))
            self._weights |= {item: weigh(each, held[item]) for item, each in new.items()}
        return {each.id: self._weights[each.id] for each in ranked}

    def conclusions_bar(self, items: int) -> float:
        return bar(items)

    def weigh_conclusion(self, drawers: Sequence[Candidate], hits: Sequence[Candidate]) -> float:
        return max(self.weigh(drawers).values())

    def _for_chore(self, candidate: Candidate, phrases_held: list[bool]) -> float:
        """Single words prove nothing: "the marathon run" does not bear on "run the tests"."""
        if candidate.cosine is None:
            return float(any(phrases_held))
        return self._query.above_chance(candidate.cosine)

    def _for_subject(self, candidate: Candidate, held: list[bool]) -> float:
        rarity = sum(rarity for rarity, has in zip(self._rarities, held, strict=True) if has)
        share = rarity / max(sum(self._rarities), TELLING)
        if candidate.cosine is None:
            return share if candidate.role in _CONVERSATION else share - WORKINGS
        cosine = self._query.above_chance(candidate.cosine)
        return max(cosine + SHARE_WEIGHT * share, share - WORDS_ALONE if rarity >= TELLING else 0)


UNRELATED = (
    "Simmer the lentils for twenty minutes, then add salt.",
    "Why does the compiler reject this generic function?",
    "Her flight to Nairobi leaves on Thursday evening.",
    "Interest rates rose again last quarter.",
    "Glaciers carve deep valleys over thousands of years.",
)
HIGHEST = 0.9


class Baseline:
    """The cosine that an embedder gives to unrelated texts: about 0 for the default model, but 0.5 for some."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        # Relevance was calibrated on the default model as it is.
        is_default = (embeddings.status.provider, embeddings.status.model) == ("onnx", REPOSITORY)
        self._cosine = 0.0 if is_default else None

    @property
    def known(self) -> float:
        """Without asking the embedder; 0 until it has been measured."""
        return self._cosine or 0

    async def cosine(self) -> float | None:
        """Measured once. None while the embedder does not answer."""
        if self._cosine is None:
            vectors = []
            for text in UNRELATED:
                if (vector := await self._embeddings.query(text)) is None:
                    return None
                vectors.append(vector)
            self._cosine = min(max(fmean(float(a @ b) for a, b in combinations(vectors, 2)), 0), HIGHEST)
        return self._cosine
