"""Tool traffic and thinking are packed into frames, and erasure stays provable."""

import random
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import apsw
import pytest
import zstandard

from tallboy.errors import StoreError
from tallboy.words import ROLES, ROOMS, SCOPES
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.sql import column, one, rows
from tallboy_daemon.store.tables import items, texts
from tallboy_daemon.store.tables.items import Chunk, NewItem, Placement
from tallboy_daemon.store.upkeep import frame_checks
from tests.release import stores
from tests.support.remnants import hidden_values, in_files, opened, planted, words_left

AT = Placement(user="default", scope="turns", wing=1)
WORDS = planted("filler", 60)


@pytest.fixture
def db(tmp_path):
    with closing(opening.for_writing(str(tmp_path / "store.db"))) as db:
        db.pragma("synchronous", "off")
        yield db


def add(db, said, at=AT, room="episodic"):
    new = [NewItem(Chunk(text, texts.fnv1a(text), "", room), 0, False, role) for text, role in said]
    return items.add(db, at, new)


def output(chance):
    return " ".join(chance.choices(WORDS, k=chance.randrange(1, 40)))


def record(daemon, session, role, *said):
    daemon("record", session=session, messages=[{"role": role, "text": text} for text in said])


def change(daemon, sql, *params):
    with closing(opening.connect(str(daemon.data / "tallboy.db"), apsw.SQLITE_OPEN_READWRITE)) as db:
        db.pragma("secure_delete", "off")
        db.execute(sql, params)


def test_frames_hold_exactly_the_packed_texts_whatever_comes_and_goes(db, monkeypatch):
    monkeypatch.setattr(items.keywords, "remove", lambda *_: None)  # These items have no message to index.
    chance, live = random.Random(0), {}
    odd = ["", "\0", "ÿ\U0001f600", "x" * 70_000, chance.randbytes(6000).hex()]
    pool = odd * 5 + [output(chance) for _ in range(900)]
    for _ in range(120):
        said = [(text, chance.choice(ROLES)) for text in chance.choices(pool, k=chance.choice([1, 2, 60]))]
        live.update(zip(add(db, said), said, strict=True))
        gone = chance.sample(list(live), chance.randrange(min(len(live), 25)))
        items.remove(db, gone)
        live = {item: each for item, each in live.items() if item not in gone}
    stored = dict(rows(db, "SELECT i.id, t.text FROM items i JOIN texts t ON t.id = i.text"))
    assert stored == {item: text for item, (text, _) in live.items()}
    plain = column(db, "SELECT text FROM stored_texts WHERE text NOT NULL")
    assert {text for text, role in live.values() if role not in texts.PACKED_ROLES} <= set(plain)
    contents = map(zstandard.decompress, column(db, "SELECT data FROM frames"))
    packed = [text.decode() for content in contents for text in content.split(b"\xff") if text]
    assert len(packed) > 50 and sorted(packed + plain) == sorted(set(stored.values()))
    assert not one(db, "SELECT count(*) FROM dbstat WHERE name = 'frames' AND pagetype = 'overflow'")
    assert list(frame_checks.problems(db)) == []
    db.execute("UPDATE stored_texts SET text = text || 'garbled'")
    items.remove(db, live)
    assert one(db, "SELECT count(*) FROM text_hashes") == one(db, "SELECT count(*) FROM frames") == 0


def test_texts_that_come_one_by_one_are_packed_as_tightly_as_a_batch(db):
    chance = random.Random(1)
    said, pages = [(output(chance), "tool_result") for _ in range(1000)], []
    for batches in ([said], [[each] for each in said]):
        db.execute("BEGIN")
        for batch in batches:
            add(db, batch)
        pages.append(one(db, "SELECT count(*) FROM dbstat WHERE name = 'frames'"))
        db.execute("ROLLBACK")
    assert pages[1] <= pages[0] + 1 < sum(len(text) for text, _ in said) / opening.PAGE_BYTES / 4


def test_each_label_of_an_item_reads_back_and_no_trigger_watches_what_cannot_be_written(db):
    for n, role in enumerate([*ROLES, None]):
        labels = (["default", "al"][n % 2], SCOPES[n % len(SCOPES)], role, ROOMS[n % len(ROOMS)])
        at = Placement(user=labels[0], scope=labels[1], wing=1)
        (item,) = add(db, [("same", role)], at, labels[3])
        assert one(db, "SELECT user, scope, role, room FROM items WHERE id = ?", (item,)) == labels
    assert one(db, "SELECT count(*) FROM texts") == 2  # One for each user.
    triggers = " ".join(column(db, "SELECT sql FROM sqlite_schema WHERE type = 'trigger'"))
    watched = set(", ".join(re.findall(r"UPDATE OF ([\w, ]+) ON items", triggers)).split(", "))
    assert "room_code" in watched <= set(column(db, "SELECT name FROM pragma_table_info('items')"))


def test_a_format_1_store_is_packed(tmp_path):
    sql = "SELECT i.id, i.user, scope, role, room, t.id, t.text FROM items i JOIN texts t ON t.id = i.text"
    with closing(apsw.Connection(path := str(stores.unpack(1, tmp_path / "old")))) as old:
        before, sequences = sorted(rows(old, sql)), dict(rows(old, "SELECT * FROM sqlite_sequence"))
    with closing(opening.for_writing(path)) as db:
        assert sorted(rows(db, sql)) == before
        packed = column(db, "SELECT id FROM stored_texts WHERE text IS NULL")
        assert packed and set(packed) == {row[5] for row in before if row[3] in texts.PACKED_ROLES}
        for old_name, name in (("texts", "stored_texts"), ("items", "items")):
            assert column(db, "SELECT seq FROM sqlite_sequence WHERE name = ?", (name,)) == [
                sequences[old_name]
            ]


def scans(daemon, text):
    """The data folder's files that hold it. `verify`, the manual's program and the tests' own scan must agree."""
    manual = (Path(__file__).parents[4] / "docs" / "security.md").read_text()
    command = [sys.executable, "-c", re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0], daemon.data]
    outside = subprocess.run(command, input=text, text=True, capture_output=True, check=True).stdout
    found = {Path(path) for path in outside.splitlines()}
    verified = {Path(path) for path in daemon("verify", absent=text)["found_in"]}
    # While a value is in use, `verify` names the store for it, wherever its page lies.
    assert found <= verified and bool(found) == bool(in_files(daemon, [text.encode()]))
    assert bool(found) == any(path.parent == daemon.data for path in verified)
    return {path.name for path in found}


def test_every_scan_finds_a_text_that_is_left_in_a_frame(daemon, home):
    chance = random.Random(2)
    left = " ".join(WORDS[:3])  # The keyword index does not have it as a whole.
    record(daemon, "kept", "thinking", *(output(chance) for _ in range(5)))
    record(daemon, "gone", "tool_result", f"It printed {left}.")
    backup = daemon("backup", path=str(home / "copy.db"))["path"]
    assert scans(daemon, left) and hidden_values(daemon) == []
    with opened(daemon) as db:
        frame = one(db, "SELECT data FROM frames")
    assert left.encode() not in frame
    daemon("forget", session="gone")
    assert not scans(daemon, left) and len(daemon.all("transcript", session="kept")) == 5
    assert daemon("verify", absent=left)["found_in"] == [backup]

    change(daemon, "UPDATE frames SET data = ?", frame)  # As if the erasure had passed over the frame.
    assert scans(daemon, left)
    assert daemon("verify")["problems"] == ["the frame 1 holds a text that no item has"]
    daemon("reindex")
    assert daemon("verify")["ok"]
    daemon("forget", session="kept")
    assert not scans(daemon, left) and words_left(daemon, WORDS) == set()


@pytest.mark.parametrize("packed", [False, True])
def test_every_scan_finds_a_text_that_is_left_in_the_wal_or_on_a_free_page(daemon, packed):
    left = " ".join(WORDS[:3] * 2)
    value = zstandard.compress(left.encode()) if packed else left.encode()
    assert (left.encode() in value) != packed and not scans(daemon, left)
    change(daemon, "CREATE TABLE lost (data); INSERT INTO lost VALUES (?); DROP TABLE lost", value)
    assert scans(daemon, left) == {"tallboy.db-wal"}
    daemon.restart()
    assert scans(daemon, left) == {"tallboy.db"}


def test_verify_names_a_damaged_frame_and_reindex_makes_the_rest_usable(daemon, home):
    record(daemon, "s", "tool_result", "This one is lost.")
    change(daemon, "UPDATE frames SET data = unhex(replace(hex(data), hex('lost'), hex('last')))")
    record(daemon, "next", "tool_result", "Recording goes on.")
    problems = daemon("verify", absent="never said")["problems"]
    assert "the frame 1 is damaged" in problems and "tallboy.db cannot be searched" in problems[-1]
    with pytest.raises(StoreError, match="the frame 1 is damaged"):
        daemon("export", path=str(home / "refused"))
    with pytest.raises(StoreError, match="the frame 1 is damaged"):
        daemon("search", query="é", exact=True)
    assert daemon("export", path=str(home / "saved"), salvage=True)["lost"] == 1
    daemon("reindex")
    assert sorted((each["text"] for each in daemon.all("list")), reverse=True) == [
        "\ufffd",
        "Recording goes on.",
    ]
    assert "does not match its hash" in daemon("verify")["problems"][0]


def test_status_names_damage_until_verify_finds_none(daemon):
    record(daemon, "s", "tool_result", "This one is lost.")
    garble = "UPDATE frames SET data = unhex(replace(hex(data), hex('{}'), hex('{}')))"
    change(daemon, garble.format("lost", "last"))
    with pytest.raises(StoreError):
        daemon("list")
    assert not daemon("verify")["ok"] and "damaged" in daemon("status")["problems"][0]
    change(daemon, garble.format("last", "lost"))
    assert daemon("verify")["ok"] and daemon("status")["problems"] == []
