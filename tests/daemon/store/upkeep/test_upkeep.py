import re
import shutil
import threading
from contextlib import closing

import apsw
import pytest

from tallboy import Client
from tallboy.errors import Forbidden, StoreError
from tallboy.methods.transfer import Backup, Verify
from tallboy_daemon.store.engine import opening
from tests.support import remnants
from tests.support.transfer import LONG, empty, export, fill, texts, view

MENDABLE = {
    "INSERT INTO keywords (keywords) VALUES ('delete-all')": "items that the keyword index lacks",
    "INSERT INTO keywords (rowid, words) VALUES (9999, '\ue001 ghost')": "keyword index that belong to no item",
    "INSERT INTO keywords (rowid, words) VALUES (1, 'ghost')": "does not hold the words",
    "UPDATE memories SET summary = 'never indexed'": "does not hold the words",
    "UPDATE keywords_data SET block = zeroblob(length(block)) WHERE id > 10": "keyword",
    "UPDATE tallies SET drawers = drawers + 1": "the counts of items are wrong",
    "UPDATE tallies SET repeats = repeats + 1": "the counts of exact duplicates are wrong",
    "DELETE FROM activity": "the counts by day are wrong",
    "UPDATE sessions SET messages = 99": "wrong count of messages",
    "INSERT INTO stored_texts (text) VALUES ('left behind')": "texts that no item uses",
    "INSERT INTO text_hashes VALUES (0, 9999)": "hashes of no text",
    "DELETE FROM vector_bits WHERE rowid = 1": "vector is missing, or wrong",
    "UPDATE vectors SET vector = zeroblob(384)": "vector is missing, or wrong",
    "INSERT INTO vector_bits (rowid, bits) VALUES (9999, vec_bit(zeroblob(48)))": "vector index that belong",
    "DELETE FROM vectors": "vector is missing, or wrong",
}
LASTING = {
    "UPDATE stored_texts SET text = replace(text, 'cone ten', 'cone two')": "the message [0-9a-f]{16} does not match",
    "UPDATE stored_texts SET text = CAST(x'ff00fe' AS TEXT) WHERE text = 'for everyone'": (
        "the text of [0-9a-f-]{36} does not"
    ),
    "DELETE FROM items WHERE id = (SELECT max(id) FROM items WHERE start = 700 AND role NOT NULL)": "does not match",
    "DELETE FROM stored_texts WHERE text = 'glaze is green'": "items without their text: 1",
    "DELETE FROM sources": "rows of sightings that refer to missing sources",
}


def damage(daemon, sql):
    with closing(opening.connect(str(daemon.data / "tallboy.db"), apsw.SQLITE_OPEN_READWRITE)) as db:
        db.execute(sql)


def found_by_meaning(daemon):
    hits = daemon("search", query="colour", kind="memory", preview=True)["hits"]
    return {hit["id"]: hit["similarity"] for hit in hits}


def test_verify_finds_each_damage_to_an_index_and_reindex_mends_it(embedding_daemon, home):
    daemon = embedding_daemon
    fill(daemon, home)
    daemon.say("twice", "the same", "the same")
    daemon("sync", embeddings=True)
    stats, hits = daemon("stats"), found_by_meaning(daemon)
    assert daemon("verify") == {"ok": True, "problems": [], "messages": 10, "found_in": None}
    for sql, problem in MENDABLE.items():
        damage(daemon, sql)
        result = daemon("verify")
        assert not result["ok"] and problem in " ".join(result["problems"]), sql
        daemon("reindex")
        assert daemon("verify")["problems"] == [], sql
    daemon("reindex", embeddings=True)
    daemon("sync", embeddings=True)
    assert daemon("stats")["exact_duplicates"] == stats["exact_duplicates"] > 0
    assert daemon("stats")["near_duplicates"] > 0 and daemon("verify")["ok"]
    assert found_by_meaning(daemon) == hits != {}


def test_verify_finds_damaged_text_which_reindex_does_not_hide(daemon, home):
    fill(daemon, home)
    for sql, problem in LASTING.items():
        before = daemon("verify")["problems"]
        damage(daemon, sql)
        assert [
            new for new in daemon("verify")["problems"] if new not in before and re.search(problem, new)
        ], sql
    daemon("reindex")
    assert "does not match its hash" in " ".join(daemon("verify")["problems"])
    for method in ("verify", "reindex"):
        with pytest.raises(Forbidden):
            daemon(method, user="alice")


def test_a_store_with_ruined_pages_fails_and_its_backup_restores_it(daemon, home):
    fill(daemon, home)
    before, store = view(daemon), daemon.data / "tallboy.db"
    daemon("backup", path="~/copy.db")
    with pytest.raises(Forbidden):
        daemon("backup", path="~/hers.db", user="alice")
    with remnants.opened(daemon) as db:
        page = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'stored_texts'").get
    daemon.stop()
    with store.open("r+b") as file:
        file.seek((page - 1) * opening.PAGE_BYTES)
        file.write(b"\xff" * opening.PAGE_BYTES)
    result = daemon.start()("verify")
    assert not result["ok"] and result["problems"][0].startswith(("SQLite: ", "the database cannot be read"))

    daemon.stop(kill=True)
    for file in daemon.data.glob("tallboy.db*"):
        shutil.move(file, home)
    shutil.copy(home / "copy.db", store)
    daemon.start()("sync")
    assert view(daemon) == before and daemon("verify")["ok"]


def test_backup_and_verify_go_with_writing_and_erasing(daemon, home):
    words = remnants.planted(3, 6)
    daemon.say("bulk", *(f"{number} {LONG}" for number in range(100)))

    def copy_and_check():
        with Client(timeout=120) as client:
            for number in range(3):
                client.call(Backup(path=str(home / f"{number}.db")))
                sound.append(client.call(Verify()).ok)

    sound, other = [], threading.Thread(target=copy_and_check)
    other.start()
    for word in words:
        daemon.say("s", word)
        daemon("forget", text=word)
        assert not remnants.in_files(daemon, [word.encode()])
    other.join()
    assert sound == [True] * 3
    daemon.stop()
    shutil.copy(home / "1.db", daemon.data / "tallboy.db")
    assert daemon.start()("verify")["ok"] and daemon("stats")["drawers"] >= 500


def test_salvage_saves_what_ruined_pages_have_left(daemon, home):
    said = {f"{number} {'word ' * 100}" for number in range(600)}
    daemon.say("s", *said)
    daemon("remember", text="a note")
    daemon.stop()
    store = daemon.data / "tallboy.db"
    data = bytearray(store.read_bytes())
    with closing(apsw.Connection(str(store))) as db:
        uid = db.execute("SELECT uid FROM messages WHERE id = 500").get.to_bytes(8, signed=True)
    for held in (b"300 word word", uid):  # A page of texts, and one of messages or their index.
        start = data.rindex(held) // opening.PAGE_BYTES * opening.PAGE_BYTES
        data[start : start + opening.PAGE_BYTES] = b"\xff" * opening.PAGE_BYTES
    store.write_bytes(data)
    with pytest.raises(StoreError, match="--salvage"):
        export(daemon.start(), home)
    result = daemon("export", path="~/out.jsonl", all_users=True, salvage=True)
    empty(daemon)
    saved = daemon("import", path=result["path"])["messages"]
    assert 300 < saved < 600 and saved + result["lost"] >= 600
    assert set(texts(daemon)) - said == {"a note"} and daemon("verify")["ok"]
