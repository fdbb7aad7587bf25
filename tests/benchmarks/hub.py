"""`search --team` as an ordinary member, at each of the sizes given: python -m tests.benchmarks.hub 100000 1000000

The drawers are invented, and loaded with COPY before the indexes are built. Their words follow Zipf's law, and a third
of each drawer's are those of its topic. The share that is conversation has a vector near its topic's. A query is a
few words of some drawer, with a vector near that drawer's.
It is timed from connecting to the hits, without the embedder.
"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tallboy.methods.reading import Search
from tallboy.settings import Hub
from tallboy.words import ROLES
from tallboy_daemon.hub import admin, remote, searching
from tallboy_daemon.search import matching, query
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.index import vectors
from tests.support.postgres import Postgres

WORDS, VOCABULARY, TOPICS, TOPIC_WORDS = 45, 60_000, 2000, 40
DIMENSION, LATENT, CONVERSATION = 384, 48, 0.35
WINGS, AUTHORS, GRANTED = 20, 50, {"wide": 16, "narrow": 1}
QUERIES, COMPARED, AT_ONCE = 200, 30, 20_000
SERVER = {
    "shared_buffers": "1GB",
    "maintenance_work_mem": "1GB",
    "max_wal_size": "4GB",
    "wal_level": "minimal",
}
SERVER |= {"max_wal_senders": 0, "autovacuum": "off"}
SPACE = f"invented/{DIMENSION}"


class Corpus:
    def __init__(self, size):
        self.size, self.random = size, (random := np.random.default_rng(1))
        syllables = [consonant + vowel for consonant in "bdfgkmnprvz" for vowel in "aou"]
        spelt = [
            "".join(syllables[n // 33**place % 33] for place in range(4)) + "k" for n in range(VOCABULARY)
        ]
        self.vocabulary = np.array(spelt, object)
        self.topic, self.wing = random.integers(TOPICS, size=size), random.integers(WINGS, size=size)
        self.is_talk = random.random(size) < CONVERSATION
        self.words, self.vectors = np.empty((size, WORDS), np.uint16), np.zeros((size, DIMENSION), np.int8)
        topical = random.integers(500, VOCABULARY, size=(TOPICS, TOPIC_WORDS))
        self._centres = random.standard_normal((TOPICS, LATENT), np.float32)
        self._spread = random.standard_normal((LATENT, DIMENSION), np.float32) / np.float32(LATENT**0.5)
        for start in range(0, size, AT_ONCE):
            part = slice(start, start + AT_ONCE)
            topics, talk = self.topic[part], start + np.flatnonzero(self.is_talk[part])
            # The commonest ranks are the stop words, which no index holds.
            self.words[part] = 20 * (VOCABULARY / 20) ** random.random((len(topics), WORDS)) - 1
            chosen = random.integers(TOPIC_WORDS, size=(len(topics), WORDS // 3))
            self.words[part, : WORDS // 3] = topical[topics[:, None], chosen]
            latent = self._centres[self.topic[talk]] + random.standard_normal((len(talk), LATENT), np.float32)
            made = latent @ self._spread + 0.5 * random.standard_normal((len(talk), DIMENSION), np.float32)
            self.vectors[talk] = np.round(made * 127 / np.abs(made).max(axis=1, keepdims=True))

    def text(self, drawer):
        return " ".join(self.vocabulary[self.words[drawer]])

    def queries(self, wings):
        """Each has words of its drawer's topic and others, which may be common."""
        for drawer in self.random.choice(np.flatnonzero(self.is_talk & (self.wing < wings)), QUERIES):
            words = np.unique(
                self.random.choice(self.words[drawer], self.random.integers(2, 7), replace=False)
            )
            aside = self.random.standard_normal(LATENT, np.float32) @ self._spread
            vector = vectors.matrix([self.vectors[drawer].tobytes()])[0] + aside / np.linalg.norm(aside)
            yield words, (vector / np.linalg.norm(vector)).astype(np.float32)

    def exhaustive(self, words, vector, wings):
        """The texts of the best ten, when every drawer that the member may read gets its points."""
        readable = np.flatnonzero(self.wing < wings)
        held = np.array([(self.words == word).any(axis=1)[readable] for word in words])
        terms = searching.terms_of(query.parse(" ".join(self.vocabulary[words]), 0))
        weights = [
            term.weight * matching.idf(row.sum(), len(readable))
            for term, row in zip(terms, held, strict=True)
        ]
        cosine, is_talk = np.full(len(readable), np.nan), self.is_talk[readable]
        for part in np.array_split(np.flatnonzero(is_talk), 20):
            cosine[part] = vectors.matrix(list(self.vectors[readable[part]])) @ vector
        roles = np.where(is_talk, ROLES.index("assistant"), ROLES.index("tool_call"))
        size, none = np.full(len(readable), len(self.text(0))), np.zeros(len(readable), bool)
        points = searching.points(weights, held, cosine, size, roles, none, none)
        return {self.text(drawer) for drawer in readable[np.lexsort((readable, points))[-10:]]}


def _rows(corpus, start):
    """As lines for COPY: a message, and its one drawer."""
    entries, drawers = [], []
    for n in range(start, min(start + AT_ONCE, corpus.size)):
        text, wing, role = (
            corpus.text(n),
            f"w{corpus.wing[n]}",
            "assistant" if corpus.is_talk[n] else "tool_call",
        )
        session = f"{n // 100:036x}"
        record = {"record": "message", "user": "author", "id": f"{n:016x}", "wing": wing, "session": session}
        record |= {"agent": "claude-code", "role": role, "time": "2026-01-01T00:00:00.000000Z", "text": text}
        record |= {
            "drawers": [[0, 0, len(text), "episodic", False]],
            "numbered": 1,
            "turns": [[session, wing, 10**15]],
        }
        entries.append(
            f"{n}\t{n}\t{n}\t{wing}\tm{n % AUTHORS}\tmessage\t{json.dumps(record, separators=(',', ':'))}\n"
        )
        vector = corpus.vectors[n]
        embedded = (
            f"{remote.signs(vector)}\t\\\\x{vector.tobytes().hex()}" if corpus.is_talk[n] else "\\N\t\\N"
        )
        # No word has an ending, so the text is its own tsvector.
        drawers.append(f"{n}\t{n}\t0\t{len(text)}\tf\t{wing}\tdrawer\t{role}\tepisodic\t{text}\t{embedded}\n")
    return "".join(entries), "".join(drawers)


def load(server, database, corpus):
    server.sql("postgres", "postgres", f"CREATE DATABASE {database}")
    url = server.url("postgres", database)
    asyncio.run(admin.init(url))
    with server.connect("postgres", database) as hub:
        hub.execute("INSERT INTO tallboy.wings SELECT 'w' || n FROM generate_series(0, %s) n", (WINGS - 1,))
        hub.execute("UPDATE tallboy.about SET space = %s", (SPACE,))
        sql = "SELECT indexname, indexdef FROM pg_indexes WHERE schemaname = 'tallboy' AND indexname LIKE '%_by_%'"
        indexes = dict(hub.execute(sql).fetchall())
        hub.execute("SET session_replication_role = replica")
        hub.execute("; ".join(f"DROP INDEX tallboy.{name}" for name in indexes))
        for start in range(0, corpus.size, AT_ONCE):
            tables = ("entries (id, key, seq, wing, author, kind, record)", "drawers")
            for table, lines in zip(tables, _rows(corpus, start), strict=True):
                with hub.cursor().copy(f"COPY tallboy.{table} FROM STDIN") as copy:
                    copy.write(lines)
        for definition in indexes.values():
            hub.execute(definition)
        hub.execute("VACUUM ANALYZE")
        sql = "SELECT pg_total_relation_size('tallboy.entries') + pg_total_relation_size('tallboy.drawers')"
        stored = hub.execute(sql).fetchone()[0]
        indexed = hub.execute("SELECT pg_indexes_size('tallboy.drawers')").fetchone()[0]
    for role, wings in GRANTED.items():
        for wing in range(wings):
            asyncio.run(admin.grant(url, role, f"w{wing}", writes=False))
    return stored, indexed


async def measure(url, corpus, wings, folder):
    store, visibility = Store(str(folder / "tallboy.db")), Visibility(user="default", owner="default")
    await store.write(lambda db: vectors.use_space(db, "invented", DIMENSION))
    asked, milliseconds, found = list(corpus.queries(wings)), [], []
    for words, vector in asked:
        params, began = Search(query=" ".join(corpus.vocabulary[words]), team=True), time.perf_counter()
        answer = await searching.search(store, visibility, Hub(url=url), params, vector)
        milliseconds.append(1000 * (time.perf_counter() - began))
        assert len(answer.hits) == 10 and not answer.degraded
        found.append({hit.text for hit in answer.hits})
    store.close()
    overlaps = [
        len(hits & corpus.exhaustive(*each, wings))
        for each, hits in zip(asked[:COMPARED], found, strict=False)
    ]
    return (*np.percentile(milliseconds, [50, 95]), np.mean(overlaps))


def main(sizes):
    with Postgres(**SERVER) as server, tempfile.TemporaryDirectory() as folder:
        for role in GRANTED:
            server.sql("postgres", "postgres", f"CREATE ROLE {role} LOGIN")
        for size in sizes:
            began, corpus = time.perf_counter(), Corpus(size)
            stored, indexed = load(server, f"hub{size}", corpus)
            print(
                f"{size:,} drawers of {len(corpus.text(0))} characters, loaded in {time.perf_counter() - began:.0f} s: "
                f"{stored / size:.0f} bytes a drawer, {indexed / size:.0f} of them in the search's indexes",
                flush=True,
            )
            for role, wings in GRANTED.items():
                p50, p95, overlap = asyncio.run(
                    measure(server.url(role, f"hub{size}"), corpus, wings, Path(folder))
                )
                print(
                    f"  reading {wings} of {WINGS} wings: p50 {p50:.0f} ms, p95 {p95:.0f} ms, "
                    f"{overlap:.1f} of the exhaustive top ten",
                    flush=True,
                )
            server.sql("postgres", "postgres", f"DROP DATABASE hub{size}")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100_000])
