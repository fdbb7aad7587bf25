"""How much of an exhaustive search's top ten the bounded one finds, on a store that `scale` kept.

Run: python -m tests.benchmarks.overlap FOLDER
"""

import argparse
import contextlib
from unittest.mock import patch

import apsw

from tallboy.methods.reading import Search
from tallboy.settings import Embedding
from tallboy_daemon.embedding import providers
from tallboy_daemon.recall import matching, pool
from tallboy_daemon.recall.search import search
from tallboy_daemon.store import candidates, opening
from tallboy_daemon.store.sql import column
from tallboy_daemon.store.visibility import Visibility
from tests.benchmarks.corpus import WINGS, Corpus
from tests.benchmarks.harness import report

UNBOUNDED = 10**9


@contextlib.contextmanager
def exhaustive():
    """Every item that holds a term or has a vector is scored in full."""

    def every_vector(db, selection, *_):
        where = selection.where.also("i.embedded = 1")
        return column(db, f"SELECT i.id FROM items i WHERE {where.sql}", where.params)

    limits = dict.fromkeys(("SCREENED", "BY_KEYWORD", "BY_VECTOR", "PER_SLOT"), UNBOUNDED)
    with (
        patch.multiple(pool, **limits),
        patch.object(matching, "POSTINGS_BUDGET", UNBOUNDED),
        patch.object(candidates, "by_vector", every_vector),
    ):
        yield


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--queries", type=int, default=60)
    arguments = parser.parse_args()
    db = opening.connect(f"{arguments.folder}/data/tallboy.db", apsw.SQLITE_OPEN_READONLY)
    embedder, seen = providers.create(Embedding()), Visibility(user="default", owner="default")
    embedder.load(lambda _: None)
    for name, one_wing in (("one wing", True), ("all wings", False)):
        shared = total = 0
        for number, query in enumerate(Corpus().queries(arguments.queries)):
            asked = Search(query=query, wing=f"w{number % WINGS}" if one_wing else None)
            vector = embedder.embed_query(query)
            bounded = search(db, seen, asked, vector).values()
            with exhaustive():
                best = search(db, seen, asked, vector).values()
            # An item that ties with the tenth is as right as it is.
            least = min(hit.score for hit in best)
            texts = {hit.text for hit in best}
            shared += sum(hit.text in texts or hit.score == least for hit in bounded)
            total += len(best)
        report(f"top-10 overlap with an exhaustive search, {name}", f"{shared / total:.1%}")


if __name__ == "__main__":
    main()
