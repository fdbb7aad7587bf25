"""What the search cache keeps must never differ from what the store says."""

import socket
from contextlib import closing

import apsw
import numpy as np
import pytest

from tallboy import paths
from tallboy.errors import StoreError
from tallboy.filters import DECLARED
from tallboy.methods.base import Filtered, Method
from tallboy.methods.memories import Context
from tallboy.methods.reading import List, Search, Sessions
from tallboy.words import MEMORY_TYPES
from tallboy_cli.commands.browse import list_items, sessions
from tallboy_cli.commands.search import search
from tallboy_daemon.context.recipient import Recipient
from tallboy_daemon.store.access import filters
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache, columns, postings
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.database import in_turn
from tallboy_daemon.store.engine.revisions import BLOCK, Version
from tallboy_daemon.store.engine.sql import column
from tallboy_daemon.store.index import keywords

OWNER = Visibility(user="default", owner="default")
SOUGHT = ["kiln", "glaze", f"kiln AND {keywords.wing_token(2)}"]
FILTERS = [
    {},
    {"wing": "a"},
    {"wing": "b", "role": "user"},
    {"wing": "unknown"},
    {"room": "emotional"},
    {"kind": "memory"},
    {"kind": "drawer"},
    {"agent": "pi"},
    {"branch": "main"},
    {"machine": socket.gethostname()},
    {"machine": "elsewhere"},
    {"scope": "user"},
    {"type": MEMORY_TYPES[0]},
    {"session": "short"},
    {"source": "recipes"},
    {"since": "2025-02-02"},
    {"until": "2025-02-02"},
    {"tag": "pots"},
    {"contains": "yard"},
    {"archived": True},
    {"since": "2025-02-01", "until": "2025-02-01"},
]


def changes(daemon):
    """Yields after each kind of change."""
    daemon.say("long", *(f"kiln log {n}" for n in range(BLOCK + 50)), role="tool_result", wing="a")
    yield
    said = [
        {"role": "user", "text": text, "time": "2025-02-01T12:00:00Z"}
        for text in ("I love C++", "kiln glaze")
    ]
    daemon("record", session="short", messages=said, wing="b", agent="pi")
    daemon.say("theirs", "a guest's kiln", user="guest", wing="a")
    yield
    note = daemon("remember", text="The kiln is in the shed.")["id"]
    daemon("chunk", text="A glaze recipe.", wing="a", source="recipes")
    yield
    daemon("update", id=note, tags=["pots", "glaze"])
    yield
    daemon("update", id=note, text="It has moved to the yard, behind the bins.", room="emotional")
    yield
    (drawer,) = (hit["id"] for hit in daemon("search", query="kiln glaze", exact=True)["hits"])
    daemon("archive", ids=[drawer])
    yield
    daemon("restore", ids=[drawer])
    yield
    daemon("merge_wings", wing="a", into="b")
    yield
    daemon("forget", text="kiln glaze")
    yield
    daemon("reindex")
    yield
    daemon("forget", session="long")
    daemon.say("later", "the kiln again", wing="b")
    yield


def view(db, cache, query):
    with db:
        held = cache.columns.at(db)
        everything = np.ones(len(held.wing), bool)
        return [
            *(getattr(held, name).copy() for name in held.__struct_fields__[1:]),
            *cache.postings.holding(db, held.version, SOUGHT),
            cache.signs.cosines(db, held.version, query, everything),
        ]


@pytest.fixture
def db(embedding_daemon):
    with closing(opening.for_reading(paths.store_file())) as db:
        yield db


def test_no_filter_is_left_out():
    assert set(DECLARED) == {*filters.FILTERS, "wing", "archived"}, (
        "declare it in shared/tallboy/filters.py, and give its SQL in store/access/filters.py"
    )
    for declared, command in ((Search, search), (List, list_items), (Sessions, sessions)):
        assert set(DECLARED) <= set(declared.__struct_fields__) & {option.name for option in command.params}
    assert set(Filtered.__struct_fields__) == {*Method.__struct_fields__, *DECLARED}
    with_arrays = {name for name, each in filters.FILTERS.items() if each.array}
    assert with_arrays <= {name for given in FILTERS for name in given}, "add a sample to `FILTERS` here"


def test_a_filters_option_takes_a_value_that_begins_with_a_hyphen():
    given = list_items.make_context("list", ["--contains", "--force", "--archived"]).params
    assert (given["contains"], given["archived"], given["tag"]) == ("--force", True, None)


def test_only_the_changed_blocks_are_read_again():
    older = Version(3, 5000, {0: 1, 1: 2})
    assert older.since(older) == []
    assert Version(3, 5002, older.blocks).since(older) == [range(5001, 5003)]
    assert Version(6, 6000, {0: 1, 1: 3, 2: 1, 4: 1}).since(older) == [range(1024, 3072), range(4096, 6001)]


def test_a_kept_cache_follows_every_change(embedding_daemon, db, monkeypatch):
    monkeypatch.setattr(postings, "KEPT_FROM", 0)
    kept, query = SearchCache(in_turn), np.random.default_rng(0).normal(size=384).astype(np.float32)
    for _ in changes(embedding_daemon):
        embedding_daemon("sync", embeddings=True)
        np.testing.assert_equal(view(db, kept, query), view(db, SearchCache(in_turn), query))
        for given in FILTERS:
            selection = filters.select(db, OWNER, Search(query="", **given), with_shared=True)
            where = selection.where
            expected = column(db, f"SELECT id FROM items i WHERE {where.sql} ORDER BY id", where.params)
            assert (
                np.flatnonzero(columns.filter_mask(db, kept.columns.at(db), selection)).tolist() == expected
            ), given
        assert not column(
            db, "SELECT 1 FROM items i JOIN texts t ON t.id = i.text WHERE size <> octet_length(t.text)"
        )


def test_an_older_snapshot_neither_sees_nor_undoes_what_came_later(daemon, monkeypatch):
    monkeypatch.setattr(postings, "KEPT_FROM", 0)
    cache = SearchCache(in_turn)

    def holding(db):
        return cache.postings.holding(db, cache.columns.at(db).version, SOUGHT[:1])[0].tolist()

    daemon.say("s", "one kiln")
    with (
        closing(opening.for_reading(paths.store_file())) as old,
        closing(opening.for_reading(old.filename)) as new,
    ):
        old.execute("BEGIN")
        assert holding(old) == [1]
        note = daemon("remember", text="another kiln")["id"]
        assert (holding(new), holding(old), holding(new)) == ([1, 2], [1], [1, 2])
        daemon("update", id=note, text="an oven")
        daemon.say("s", "a third kiln")
        assert (holding(new), holding(old), holding(new)) == ([1, 3], [1], [1, 3])


def test_what_an_agent_has_before_its_eyes_is_left_out_before_any_cut(daemon, home):
    daemon.say("mine", "said here")
    daemon.say("earlier", "said before")
    for name in ("loaded.md", "other.md"):
        daemon("chunk", text=f"written in {name}", source=str(home / name))
    visibility = Visibility(user="default", owner="default", session=1)
    with closing(opening.for_reading(paths.store_file())) as db:
        selection = Recipient(db, visibility, Context(loaded=[str(home / "loaded.md")]), []).selection
        assert np.flatnonzero(
            columns.filter_mask(db, SearchCache(in_turn).columns.at(db), selection)
        ).tolist() == [
            2,
            4,
        ]


def test_a_damaged_vector_index_names_its_remedy(embedding_daemon):
    embedding_daemon("remember", text="The kiln is in the shed.")
    embedding_daemon("sync", embeddings=True)
    with closing(opening.connect(paths.store_file(), apsw.SQLITE_OPEN_READWRITE)) as db:
        db.execute("UPDATE vector_bits_vector_chunks00 SET vectors = substr(vectors, 1, 9)")
    with pytest.raises(StoreError, match="tallboy reindex"):
        embedding_daemon.found("oven")
    embedding_daemon("reindex")
    assert embedding_daemon.found("oven") == ["The kiln is in the shed."]
