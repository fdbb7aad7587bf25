"""The store's own remnants: stale cells, the index's page keys, the WAL, and a crash before they are gone."""

import asyncio
import os
import random
import shutil
import threading
from contextlib import closing
from functools import partial

import apsw
import pytest

from tallboy.errors import StoreError
from tallboy.settings import Settings
from tallboy_daemon.privacy import eraser
from tallboy_daemon.privacy.audit_log import AuditLog
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.store.engine import scrub, wal
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.engine.opening import PAGE_BYTES
from tests.support.daemon import eventually
from tests.support.embedding_server import EmbeddingServer
from tests.support.remnants import decoded, opened, planted, words_left


def test_many_erasures_leave_no_term_or_page_key_and_a_sound_index(on_each_route):
    """Erasing in rounds makes SQLite rebalance pages, and the index delete term by term, then merge."""
    daemon = on_each_route.start()
    chance, words = random.Random(1), iter(planted("many", 23_000))
    for batch in range(4):
        texts = [" ".join(next(words) for _ in range(chance.randint(1, 40))) for _ in range(250)]
        daemon.say(f"s{batch}", *texts)
    said = {item["id"]: item["text"].split() for item in daemon.all("list", limit=1000)}
    for size in (*[49] * 6, 500, 49):
        chosen = chance.sample(sorted(said), size)
        assert daemon("forget", ids=chosen)["drawers"] == size
        assert words_left(daemon, [word for id in chosen for word in said.pop(id)]) == set()
        with opened(daemon) as db:
            assert db.pragma("integrity_check") == "ok"
            find = "SELECT count(*) FROM keywords WHERE keywords MATCH ?"
            assert all(db.execute(find, (kept[-1],)).get == 1 for kept in said.values())


def test_a_merge_that_would_keep_deleted_terms_is_noticed(unstarted):
    """Once the deletions are as large as the index, FTS5 merges the two on a level where it keeps their terms."""
    always = "from tallboy_daemon.store.index import purging\npurging.MERGED_BEYOND = 0"
    daemon, words = unstarted.patched(always).start(), planted("merge", 3000)
    daemon.say("s", *words)
    said = [(item["id"], item["text"]) for item in daemon.all("list", limit=1000)]
    for size in (1500, 600, 300, 300, 290):
        chosen, said = dict(said[:size]), said[size:]
        daemon("forget", ids=list(chosen))
        assert words_left(daemon, chosen.values()) == set()
    assert all(daemon.found(word, exact=True) == daemon.found(word) == [word] for _, word in said)


@pytest.mark.parametrize("tested", [True, False])
async def test_the_middle_of_a_page_is_zeroed_and_not_written_back_from_the_cache(home, monkeypatch, tested):
    """Only some versions of SQLite leave a copy there, so the test puts one there itself."""
    version = apsw.sqlite_lib_version().rpartition(".")[0]
    monkeypatch.setattr(scrub, "TESTED_SQLITE", {version} if tested else set())
    assert scrub.may_edit_internals() == tested
    file, remnant = home / "store.db", b"zqremnant"
    store = Store(str(file))
    page = await store.read(
        lambda db: db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'identities'").get
    )
    store.close()
    with file.open("r+b") as pages:
        pages.seek(page * PAGE_BYTES - PAGE_BYTES // 2)
        pages.write(remnant)
    store = Store(str(file))
    try:
        await store.write(lambda db: db.execute("INSERT INTO identities VALUES ('al', 'first')"))
        assert remnant in decoded((home / "store.db-wal").read_bytes())
        assert await store.maintain(lambda db: scrub.attempt(db, 1000))
        await store.write(lambda db: db.execute("INSERT INTO identities VALUES ('alice', 'second')"))
        assert await store.read(lambda db: db.pragma("integrity_check")) == "ok"
        assert remnant not in decoded(file.read_bytes()) + decoded((home / "store.db-wal").read_bytes())
    finally:
        store.close()


def leave_remnant(store, table):
    """In the gap of that table's page, with the seal intact. The next write to the page takes it along."""
    with closing(apsw.Connection(str(store))) as db:
        page = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)).get
    before = store.stat()
    with store.open("r+b") as pages:
        pages.seek(page * PAGE_BYTES - PAGE_BYTES // 2)
        pages.write(f"zq-{table}".encode())
    os.utime(store, ns=(before.st_atime_ns, before.st_mtime_ns))


def while_locked(other, work, *arguments):
    other.execute("BEGIN IMMEDIATE")
    result = work(*arguments)
    other.execute("ROLLBACK")
    return result


@pytest.mark.parametrize(
    "then",
    [
        "nothing",
        "checkpoints",
        "a blocked checkpoint",
        "a held lock",
        "a restart",
        "a kill",
        "another program",
    ],
)
async def test_a_page_that_was_written_long_before_an_erasure_is_scrubbed(home, monkeypatch, then):
    """And no other page is read, unless another program has written the file."""
    monkeypatch.setattr(scrub, "may_edit_internals", lambda: True)
    monkeypatch.setattr(wal, "CHECKPOINT_PAGES", 1 if "checkpoint" in then else 1000)
    file = home / "store.db"

    def write(table, *row):
        return store.write(lambda db: db.execute(f"INSERT INTO {table} VALUES (?, ?)", row))

    store = Store(str(file))
    await write("meta", "a", 1)
    store.close()
    leave_remnant(file, "identities")
    leave_remnant(file, "copies")
    store = Store(str(file))
    await write("meta", "b", 1)
    with closing(apsw.Connection(str(file))) as other:
        if then == "a blocked checkpoint":
            other.execute("BEGIN; SELECT count(*) FROM meta").fetchall()
        await write("identities", "al", "first")
        assert b"zq-identities" in decoded((home / "store.db-wal").read_bytes())
        if then == "another program":
            other.pragma("wal_checkpoint", "truncate")
        if then == "a held lock":  # SQLite moves every page, and still answers that it was busy.
            with monkeypatch.context() as patch:
                patch.setattr(wal, "checkpoint", partial(while_locked, other, wal.checkpoint))
                await store.maintain(lambda db: scrub.checkpoint(db, 1))
    if then == "a kill":
        for ending in ("", "-wal"):
            shutil.copy2(f"{file}{ending}", home / f"killed.db{ending}")
        file = home / "killed.db"
    if then in ("a restart", "a kill"):
        store.close()
        store = Store(str(file))
    await write("meta", "c", 1)
    await write("meta", "d", 1)
    assert await store.maintain(lambda db: scrub.attempt(db, 1000))
    assert await store.read(lambda db: db.pragma("integrity_check")) == "ok"
    store.close()
    assert b"zq-identities" not in decoded(file.read_bytes())
    assert (b"zq-copies" in decoded(file.read_bytes())) == (then != "another program")


def test_a_copy_between_the_cells_of_a_page_goes_too(daemon):
    """An upgrade or another program's VACUUM leaves some there, as it moves rows."""
    (word,), store = planted("between", 1), daemon.data / "tallboy.db"
    daemon.say("s", word)
    daemon.stop()
    with closing(apsw.Connection(str(store))) as db:
        db.pragma("secure_delete", "off")
        rows = [(name, f"before {word} after" if name in "bd" else name) for name in "abcde"]
        db.executemany("INSERT INTO identities VALUES (?, ?)", rows)
        db.execute("DELETE FROM identities WHERE length(text) > 1")
    assert store.read_bytes().count(f"{word} after".encode()) == 2
    daemon.start()("forget", session="s")
    assert words_left(daemon, [word]) == set() and daemon("verify")["ok"]
    assert daemon("identity", user="c")["text"] == "c"


async def test_a_page_with_a_garbled_header_keeps_its_text(home):
    file, said = home / "store.db", "the only copy " * 60
    store = Store(str(file))
    await store.write(lambda db: db.execute("INSERT INTO identities VALUES ('al', ?)", (said,)))
    store.close()
    data = bytearray(file.read_bytes())
    data[data.index(said.encode()) // PAGE_BYTES * PAGE_BYTES + 5] |= 2  # Where its cells are said to begin.
    file.write_bytes(data)
    store = Store(str(file))
    await store.write(scrub.mark_pending)
    store.close()
    assert said.encode() in file.read_bytes()


def test_a_crash_before_the_scrub_is_finished_at_the_next_start(daemon):
    words = planted("crash", 50)
    daemon.say("s", *words)
    with opened(daemon) as db, opened(daemon) as watching:
        with db:  # This reader keeps the erasure from finishing.
            db.execute("SELECT count(*) FROM items").fetchall()
            client = threading.Thread(
                target=pytest.raises, args=(Exception, daemon, "forget"), kwargs={"session": "s"}
            )
            client.start()
            eventually(lambda: scrub.is_pending(watching))
            daemon.process.kill()
            client.join()
        daemon.stop()
        assert b"".join(decoded(file.read_bytes()) for file in daemon.data.glob("*.db*")).count(
            words[0].encode()
        )
        daemon.start()
        eventually(lambda: not scrub.is_pending(watching))
    assert words_left(daemon, words) == set()


async def test_a_reader_that_never_lets_go_is_reported_and_outwaited(home, monkeypatch):
    monkeypatch.setattr(eraser, "WAITS_MS", (1, 1))
    store, settings = Store(str(home / "store.db")), Settings()
    erasing = eraser.Eraser(store, settings, Events(), AuditLog(store, settings), lambda: None)
    reader = apsw.Connection(store.path)
    try:
        with reader:
            reader.execute("SELECT count(*) FROM items").fetchall()
            with pytest.raises(StoreError, match="bytes are still in"):
                await erasing.erase_turns("default", before=0)
        finishing = asyncio.create_task(erasing.keep_finishing())
        while await store.read(scrub.is_pending):
            assert not finishing.done()
        finishing.cancel()
    finally:
        reader.close()
        store.close()


def test_an_embedding_in_flight_brings_nothing_back(unstarted):
    (word,), asked, go_on = planted("flight", 1), threading.Event(), threading.Event()

    def hold(texts):
        if word in texts[0]:
            asked.set()
            go_on.wait(60)

    with EmbeddingServer() as server:
        server.override = hold
        daemon = unstarted.start(f'[embedding]\nprovider = "openai"\nmodel = "m"\nurl = "{server.url}/v1"\n')
        daemon.say("s", word)
        assert asked.wait(60)
        daemon("forget", session="s")
        daemon.say("t", "a tool's output", role="tool_result")
        go_on.set()
        daemon("sync", embeddings=True)
    with opened(daemon) as db:
        assert db.execute("SELECT count(*) FROM vectors UNION SELECT count(*) FROM vector_bits").get == 0
    assert words_left(daemon, [word]) == set()
