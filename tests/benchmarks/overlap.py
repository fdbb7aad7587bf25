"""How much of an exhaustive search's top ten the bounded one finds, on a store that `scale` kept.

Run: python -m tests.benchmarks.overlap FOLDER
"""

import argparse
import asyncio
import contextlib
from unittest.mock import patch

import apsw

from tallboy.methods.reading import Search
from tallboy.settings import Embedding
from tallboy_daemon.embedding import providers
from tallboy_daemon.search import candidates
from tallboy_daemon.search.search import search
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.database import in_turn
from tests.benchmarks.corpus import WINGS, Corpus
from tests.benchmarks.harness import report

UNBOUNDED = 10**9
VISIBILITY = Visibility(user="default", owner="default")


@contextlib.contextmanager
def exhaustive():
    """Every item that holds a term or has a vector is scored in full."""
    limits = dict.fromkeys(("SCREENED", "BY_KEYWORD", "BY_VECTOR"), UNBOUNDED)
    with patch.multiple(candidates, **limits):
        yield


def hits(db, cache, params, vector):
    async def read(work):
        with db:
            return work(db, VISIBILITY)

    return asyncio.run(search(read, cache, params, asyncio.sleep(0, vector)))[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--queries", type=int, default=60)
    arguments = parser.parse_args()
    db = opening.connect(f"{arguments.folder}/data/tallboy.db", apsw.SQLITE_OPEN_READONLY)
    embedder, cache = providers.create(Embedding()), SearchCache(in_turn)
    embedder.load(lambda _: None)
    for name, one_wing in (("one wing", True), ("all wings", False)):
        shared = total = 0
        for number, query in enumerate(Corpus().queries(arguments.queries)):
            params = Search(query=query, wing=f"w{number % WINGS}" if one_wing else None)
            vector = embedder.embed_query(query)
            bounded = hits(db, cache, params, vector).values()
            with exhaustive():
                best = hits(db, cache, params, vector).values()
            # An item that ties with the tenth is as right as it is.
            least = min(hit.score for hit in best)
            texts = {hit.text for hit in best}
            shared += sum(hit.text in texts or hit.score == least for hit in bounded)
            total += len(best)
        report(f"top-10 overlap with an exhaustive search, {name}", f"{shared / total:.1%}")


if __name__ == "__main__":
    main()
