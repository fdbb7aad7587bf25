"""Which kinds of absence erase in another store, and how far."""

import json
from datetime import UTC, datetime

import pytest

from tallboy_daemon.text import aligning
from tests.support.claude import claude_log, said
from tests.support.daemon import eventually
from tests.support.logs import write_log
from tests.support.transfer import lines_of, texts

DEAF = "[recording]\nauto_record = false\n"
F = "[forgotten]"


def test_a_pause_or_an_expiry_erases_nothing_elsewhere(stores, home):
    archive, brief = stores.start(), stores.start("[recording]\nretention_days = 1\nscan_seconds = 1\n")
    paused = stores.start()
    clone = stores.start(copy_of=paused)
    paused("pause")
    claude_log(home, "old", said("the shuttle sticks"))
    claude_log(home, "new", said("said now") | {"timestamp": datetime.now(UTC).isoformat()})
    for store in (archive, brief, paused, clone):
        store("sync")
    eventually(lambda: texts(brief) == ["said now"])
    paused("resume")
    assert "said now" not in texts(paused)
    late = stores.start(DEAF)
    for source, target in (
        (brief, archive),
        (paused, archive),
        (paused, clone),
        (brief, late),
        (paused, late),
    ):
        assert stores.carry(source, target)["erased"] == 0
    stores.carry(archive, late)
    assert texts(archive) == texts(clone) == texts(late) == ["said now", "the shuttle sticks"]


def test_an_export_of_a_part_carries_only_what_was_forgotten_there(stores):
    one, other = stores.start(), stores.start()
    for session, wing in (("a", "loom"), ("b", "loom"), ("c", "dye")):
        one.say(session, f"{session} goes", f"{session} stays", wing=wing)
    stores.carry(one, other)
    one("forget", ids=[item["id"] for item in one.all("list") if "goes" in item["text"]])
    one("flush", wing="dye")
    stores.carry(one, other, session="a")
    assert texts(other) == ["a stays", "b goes", "b stays", "c goes", "c stays"]
    stores.carry(one, other, wing="loom")
    assert texts(other) == ["a stays", "b stays", "c goes", "c stays"]
    stores.carry(one, other, wing="dye")
    assert texts(other) == ["a stays", "b stays"]


def test_a_rule_reaches_what_was_born_by_then_but_not_a_stranger(stores):
    one, other, stranger = (stores.start() for _ in range(3))
    one.say("s", "shared", wing="scratch")
    one.say("t", "merged into", wing="main")
    stores.carry(one, other)
    for store in (other, stranger):
        store.say("u", "only here", wing="scratch")
    other.say("v", "in the other wing", wing="main")
    one("flush", wing="scratch")
    one("merge_wings", wing="scratch", into="main")
    other.say("u", "later", wing="scratch")
    dated = {"role": "user", "text": "old, but stored later", "time": "2020-01-01"}
    other("record", session="u", wing="scratch", messages=[dated])
    stores.carry(one, other)
    assert texts(other) == ["in the other wing", "later", "merged into", "old, but stored later"]
    assert "was kept" in stores.carry(one, stranger)["problems"][0]
    stores.carry(one, stranger)
    assert texts(stranger) == ["merged into", "only here"]


def test_format_1_tombstones_keep_out_and_erase_only_in_their_own_store(stores, home):
    one, other, third = (stores.start() for _ in range(3))
    one.say("s", "doubtful")
    before = stores.export(one)
    other("import", path=before)
    header, *_ = lines = lines_of(before)
    header = {name: header[name] for name in ("record", "format", "time", "owner", "user", "secrets")}
    (id,) = (line["id"] for line in lines if line["record"] == "message")
    tombstone = {"record": "tombstone", "user": "default", "id": id}
    path = str(write_log(home / "first", header, tombstone, {"record": "end"}))
    assert "did not note" in other("import", path=path)["problems"][0]
    assert one("import", path=path)["erased"] == 1
    third("import", path=path)
    third("import", path=before)
    assert (texts(one), texts(other), texts(third)) == ([], ["doubtful"], [])


def test_a_log_is_stored_once_under_two_names_and_forgotten_under_both(stores, home):
    ada, lovelace, late = stores.start('user = "ada"'), stores.start('user = "lovelace"'), stores.start(DEAF)
    claude_log(home, "s", said("first card"), said("second card", second=1))
    for store in (ada, lovelace):
        store("sync")
    stores.carry(ada, lovelace)
    stores.carry(ada, late)
    late.restart(late.config.replace(DEAF, ""))("sync")
    assert texts(lovelace) == texts(late) == ["first card", "second card"]
    theirs = next(item["id"] for item in ada.all("list") if "first" in item["text"])
    lovelace("forget", ids=[theirs])
    for store in (ada, late):
        stores.carry(lovelace, store)
        assert texts(store) == ["second card"]


def test_an_edit_is_not_lost_to_another_nor_to_a_forget(stores):
    one, other = stores.start(), stores.start()
    ids = [one("remember", text=text)["id"] for text in ("Ring Ottoline", "Ottoline has the key")]
    stores.carry(one, other)
    other("update", id=ids[0], text="Ring Ottoline today. Ottoline is away on Friday.")
    other("update", id=ids[1], text="The key is with Ottoline")
    one("forget", text="Ottoline")
    assert "may remain" in stores.carry(one, other)["problems"][0]
    assert other("get", id=ids[0])["text"] == f"Ring {F} today. {F} is away on Friday."
    other("forget", text="Ottoline")
    stores.carry(other, one)
    one("update", id=ids[0], text="earlier")
    other("update", id=ids[0], text="later")
    assert "both stores edited" in stores.carry(one, other)["problems"][0]
    stores.carry(other, one)
    assert texts(one) == texts(other) == [f"The key is with {F}", "earlier", "later"]
    assert one("get", id=ids[0])["text"] == "later"
    assert one("forget", ids=ids[:1])["memories"] == 2


def test_a_forget_takes_no_other_word_from_an_edit_that_never_had_it(stores):
    one, other = stores.start(), stores.start()
    id = one("remember", text="To do")["id"]
    stores.carry(one, other)
    one("update", id=id, text="To do: ask Edda for indigo")
    other("update", id=id, text="To do: ask Olaf for wool")
    one("forget", text="Edda")
    stores.carry(one, other)
    assert texts(other) == ["To do: ask Olaf for wool", f"To do: ask {F} for indigo"]


def test_a_summary_goes_with_what_it_quotes_even_once_its_turns_are_gone(stores):
    one, other = stores.start(), stores.start()
    one.say("s", "Ottoline threatened to leave the guild over the price of indigo last week.")
    stores.carry(one, other)
    assert "Ottoline" in other("compact", session="s", delete_turns=True)["text"]
    one("forget", text="Ottoline")
    stale = stores.export(other)
    stores.carry(one, other)
    one("import", path=stale)
    assert "Ottoline" not in json.dumps([texts(one), texts(other)])


def test_a_document_that_is_stored_again_after_its_erasure_stays(stores):
    one, other = stores.start(), stores.start()
    one("chunk", text="twill, two over two", source="draft")
    stores.carry(one, other)
    one("forget", source="draft")
    one("chunk", text="twill, two over two", source="draft")
    for source, target in ((other, one), (one, other), (other, one)):
        stores.carry(source, target)
        assert texts(target) == ["twill, two over two"]


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        (f"{F} met Bo at noon", f"Al met {F} at noon", f"{F} met {F} at noon"),
        (f"key={F}xyz", f"key=abc{F}", f"key={F}"),
        (f"a {F} z", "a for z", f"a {F} z"),
        (f"我{F}了他\nb", f"我见了{F}\nb", f"我{F}了{F}\nb"),
        ({"a": F, "b": [1, "x y"]}, {"a": 7, "b": [1, f"x {F}"]}, {"a": F, "b": [1, f"x {F}"]}),
    ],
)
def test_two_blankings_meet_alike_from_either_side(ours, theirs, both):
    assert aligning.meet(ours, theirs) == aligning.meet(theirs, ours) == both
