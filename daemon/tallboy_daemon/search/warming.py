"""Fills the search cache when the daemon starts, which spares the first searches the wait."""

from collections import Counter
from functools import partial

from tallboy_daemon.search.query import STOP_WORDS
from tallboy_daemon.store.access import evidence
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.sql import Db

SAMPLED = 400
COMMON = 50_000
"""A word in so many items takes some five milliseconds to look up."""
MOST_WORDS = 100


async def warm(store: Store, cache: SearchCache) -> None:
    """In many short reads, since an erasure waits for each."""
    await store.read(cache.load)
    await store.read(lambda db: cache.vocabulary.at(db, cache.columns.at(db).version))
    for word in await store.read(partial(_commonest, cache)):
        await store.read(partial(_look_up, cache, word))


def _commonest(cache: SearchCache, db: Db) -> list[str]:
    if (newest := cache.columns.at(db).version.newest) < COMMON:
        return []
    sample = range(newest, 0, -(newest // SAMPLED or 1))
    said = Counter(word for words in evidence.words_in(db, sample) for word in words - STOP_WORDS)
    return [word for word, count in said.most_common(MOST_WORDS) if count * newest >= COMMON * len(sample)]


def _look_up(cache: SearchCache, word: str, db: Db) -> None:
    cache.postings.holding(db, cache.columns.at(db).version, [evidence.phrase(word)])
