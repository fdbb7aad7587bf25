"""An exact search reads only the items that the keyword index proposes, and must still find all that a scan does."""

import random
import unicodedata
from contextlib import closing

import apsw
import pytest

from tallboy import paths
from tallboy.methods.reading import Search
from tallboy_daemon.search import exact
from tallboy_daemon.store.access import filters, literal
from tallboy_daemon.store.access.literal import Match
from tallboy_daemon.store.access.visibility import Visibility
from tallboy_daemon.store.cache import SearchCache, characters
from tallboy_daemon.store.cache.vocabulary import Terms
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.engine.database import in_turn
from tallboy_daemon.store.engine.sql import column, rows
from tallboy_daemon.store.index import keywords, terms
from tallboy_daemon.text import stems, words

ROOTS = "hop fil condit rel gener agr control sens a sk x7 tr yy syz oy 11 ᔔ".split()  # noqa: SIM905
ENDINGS = """s es sses ies eed ed ing ped ping y ly ational tional ency ancy izer logy bly ally ently ely ously
    ization ation ator alism iveness fulness ousness ality ivity bility icate ative alize icity ical ful ness al
    ance ence er ic able ible ant ement ment ent ion ou ism ate ity ous ive ize e l ll at iz ab ib
""".split()  # noqa: SIM905
OTHERS = [
    *'  \n_-."*²³™½ßıİſﬁＡｶﾞかйиéΣς数据한하ำก่किம😀\xad\u200d\u0301\u0306\u3099\u1112\u1161\u11ab\u0b92\u0bd7\ue001',
    *("\x1b[31m", "\\e[0m", "getHTTPServer", "3fa9c01", "Straße"),
]


def word(chance):
    return chance.choice(ROOTS) + "".join(chance.choices(ENDINGS, k=chance.randrange(4)))


def text(chance):
    kinds = (lambda: word(chance), lambda: word(chance).title(), *[lambda: chance.choice(OTHERS)] * 3)
    return "".join(chance.choice(kinds)() for _ in range(chance.randint(1, 12)))


def part(chance, whole, longest):
    start = chance.randrange(len(whole))
    return whole[start : start + chance.randint(1, longest)]


def test_the_stem_of_a_word_holds_a_trace_of_each_part_of_it():
    chance, db = random.Random(0), apsw.Connection("")
    db.execute("CREATE VIRTUAL TABLE keywords USING fts5(words, tokenize = 'porter unicode61')")
    said = [word(chance) for _ in range(6000)]
    db.executemany("INSERT INTO keywords (rowid, words) VALUES (?, ?)", enumerate(said))
    for row, stem in rows(db, f"SELECT doc, CAST(term AS BLOB) FROM {keywords.places(db)}"):
        whole = said[row].encode()
        sought = part(chance, b"\n%b\n" % whole, 12)
        found = Terms(batches=[b"\n%b\n" % stem]).holding(stems.traces(sought), 1)
        assert found in ({stem}, None), (whole, sought)


def test_a_short_stem_is_not_taken_for_one_that_lost_a_long_ending():
    held = Terms(batches=[b"\nclass\nemphas\nos\nsize\n"])
    assert held.holding(stems.traces(b"size\n"), 9) == {b"emphas", b"size"}


def test_only_the_unsure_ends_of_a_part_are_left_out():
    for code in range(0xA0, 0x3100):
        letters = unicodedata.ucd_3_2_0.normalize("NFD", chr(code))
        for cut in range(1, len(letters)):
            whole = words.indexed(f"ж{letters}ж")
            assert words.surely_indexed(f"ж{letters[:cut]}") in whole, hex(code)
            assert words.surely_indexed(f"{letters[cut:]}ж") in whole, hex(code)
    assert [*map(words.surely_indexed, ("дом", "Cafés", "数据"))] == ["дом", "Cafes", " 数 据 "]


def test_the_pages_give_the_terms_that_the_index_has():
    """Tiny pages make many segments, and merges that are still under way."""
    chance, db, live = random.Random(0), apsw.Connection(""), {}
    ever = {"all"}
    db.execute(
        """CREATE VIRTUAL TABLE keywords USING fts5(words, content = '', columnsize = 0);
           INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1), ('pgsz', 200)"""
    )
    for step in range(30):
        new = {step * 200 + n: f"all {word(chance) * chance.choice((1, 1, 30))}" for n in range(1, 200)}
        live |= new
        ever.update(token for text in new.values() for *_, token in keywords.unstemmed(db, text.encode()))
        erased = [(row, live.pop(row)) for row in sorted(chance.sample(sorted(live), 60))]
        with db:
            db.executemany("INSERT INTO keywords (rowid, words) VALUES (?, ?)", new.items())
        with db:
            db.executemany("INSERT INTO keywords (keywords, rowid, words) VALUES ('delete', ?, ?)", erased)
        listed = {term.decode() for batch in terms.in_batches(db) for term in batch}
        assert set(column(db, f"SELECT term FROM {keywords.places(db)}")) <= listed <= ever


@pytest.fixture
def find(daemon):
    """In this process, with one cache throughout."""
    cache = SearchCache(in_turn)
    with closing(opening.for_reading(paths.store_file())) as db:

        def find(sought, wing=None):
            with db:
                visibility = Visibility(user="default", owner="default")
                selection = filters.select(db, visibility, Search(query="", wing=wing))
                return [match.item for match in exact.find(db, cache, selection, sought)]

        find.db = db
        yield find


@pytest.mark.parametrize(
    "stages", [exact.STAGES, ((5, 2), (60, 10)), ((0, 1),) * 3], ids=["at once", "in stages", "without clues"]
)
def test_it_finds_what_a_scan_finds(daemon, find, monkeypatch, stages):
    small = {"ENOUGH": 0, "PER_TERM": 1, "PER_TEXT": 1, "ITEMS_SHARED": 8, "TEXTS_SHARED": 70}
    for name, value in {"STAGES": stages, **small}.items():
        monkeypatch.setattr(exact, name, value)
    monkeypatch.setattr(characters, "AT_ONCE", 70)
    chance = random.Random(stages[0][0])
    sql = """SELECT i.id, t.text, w.name FROM items i JOIN texts t ON t.id = i.text JOIN wings w ON w.id = i.wing
             ORDER BY i.time DESC, i.id DESC"""
    for step, count in enumerate((400, 3, 3, 100)):
        said = [
            {"role": role, "text": text(chance) + ".", "time": f"2025-01-{chance.randint(10, 28)}"}
            for role in chance.choices(("tool_result", "assistant"), (3, 1), k=count)
        ]
        daemon("record", session=f"s{step}", wing=f"w{step % 2}", messages=said)
        note = daemon("remember", text=f"{text(chance)} {step}", wing="w0")["id"]
        find("kiln")
        if step % 2:
            daemon("update", id=note, text=f"{text(chance)} {step}.")
        stored = rows(find.db, sql)
        latest = sorted(stored)[-count - 1 :]
        for _ in range(120):
            sought, wing = part(chance, chance.choice(latest)[1], 14), chance.choice((None, "w0"))
            expected = [id for id, whole, name in stored if sought in whole and wing in (None, name)]
            assert find(sought, wing) == expected, sought


def test_it_finds_the_end_of_a_word_that_is_too_long_for_the_index(daemon, find):
    daemon("remember", text="q" * terms.LONGEST + "kiln")
    assert find("kiln") == [1]


def test_a_lone_word_is_found_without_reading_other_texts(daemon, find, monkeypatch):
    fillers = (f"filler {n} — café" for n in range(50))
    daemon.say("s", "Kubernetes getUserById user_id дорога 数据库 fíller ✓", *fillers)
    monkeypatch.setattr(
        literal, "among", lambda db, where, stages, *_: [Match(int(id), 0, 0) for ids in stages for id in ids]
    )
    for sought in ("Kubernetes", "bernet", "UserBy", "user_id", "дорог", "数据", "fíller", "✓"):
        assert find(sought) == [1], sought
    assert find("zq7xj") == []


def test_cores_share_the_reading_of_frames(unstarted):
    daemon = unstarted.patched(
        "from tallboy_daemon.search import exact; exact.STAGES = ((0, 40),);"
        "exact.ITEMS_SHARED = 4; exact.TEXTS_SHARED = 30"
    ).start()
    chance = random.Random(0)
    said = [chance.randbytes(100).hex() + " ?!" * (n % 25 == 0) for n in range(200)]
    daemon("record", session="s", messages=[{"role": "tool_result", "text": each} for each in said])
    assert daemon.found("?!", exact=True) == said[::25][::-1]
