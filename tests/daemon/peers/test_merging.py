"""What peers make of each other's wings, clocks and backups."""

import asyncio
import shutil

import pytest

from tallboy.errors import Unavailable
from tallboy_daemon.peers.local import Local
from tallboy_daemon.store.exchange import sending
from tests.support import remnants
from tests.support.claude import claude_log, said
from tests.support.git import clone
from tests.support.transfer import texts


@pytest.fixture
def pair(simulation):
    return simulation.start("laptop", ["desk"]), simulation.start("desk", ["laptop"])


def by_wing(store):
    return {wing["name"]: texts(store, wing=wing["name"]) for wing in store.all("wings")}


def test_a_project_is_one_wing_by_its_remote_and_two_of_one_name_stay_apart(pair, home):
    laptop, desk = pair
    for store, folder, remote in (
        (laptop, "l/shop-clone", "git@example.com:acme/shop.git"),
        (desk, "d/shop", "https://example.com/acme/shop"),
        (laptop, "l/api", "git@example.com:zed/api.git"),
        (desk, "d/api", "git@example.com:acme/api.git"),
    ):
        store.say(folder, folder, cwd=str(clone(home / folder, remote)))
    laptop("exchange")
    laptop.say("later", "l/later", cwd=str(home / "l/api"))
    desk.say("cloned", "d/cloned", cwd=str(clone(home / "d/zed/api", "git@example.com:zed/api.git")))
    laptop("exchange")
    expected = {
        "shop": ["d/shop", "l/shop-clone"],
        "api": ["d/api"],
        "api (example.com/zed/api)": ["d/cloned", "l/api", "l/later"],
    }
    assert by_wing(laptop) == by_wing(desk) == expected
    assert desk("wings", wing="shop")["items"][0]["folders"] == [str(home / "d/shop")]


def test_a_merge_of_wings_travels_and_widens_no_flush(pair):
    laptop, desk = pair
    for wing in ("a", "kept", "gone"):
        laptop.say(wing, f"in {wing}", wing=wing)
    laptop("exchange")
    laptop("merge_wings", wing="a", into="kept")
    laptop("exchange")
    assert by_wing(desk) == by_wing(laptop) == {"kept": ["in a", "in kept"], "gone": ["in gone"]}
    desk.say("gone", "only the desk had this")
    desk.say("kept", "and this")
    desk("merge_wings", wing="kept", into="gone")
    laptop("flush", wing="gone")
    laptop("exchange")
    assert texts(desk) == texts(laptop) == ["and this", "in a", "in kept"]


def test_what_was_sent_is_erased_even_after_its_wing_became_private(pair, simulation):
    laptop, desk = pair
    laptop.say("s", "sent before", "with a password", wing="diary")
    laptop("exchange")
    laptop("set_wing", wing="diary", private=True)
    laptop.say("s", "never sent")
    ids = {item["text"]: item["message"] for item in laptop.all("list")}
    simulation.wire.clear()
    laptop("forget", ids=[ids["sent before"], ids["never sent"]])
    laptop("exchange")
    assert ids["never sent"].encode() not in simulation.wire
    laptop("forget", text="password")
    assert texts(desk) == ["with a [forgotten]"]


def test_a_restored_backup_loses_what_was_erased_and_regains_the_rest(pair, home):
    laptop, desk = pair
    whole, part = remnants.planted("restored", 2)
    laptop.say("s", whole, f"keep {part}")
    laptop("exchange")
    laptop("backup", path=str(home / "backup"))
    laptop.say("t", "said after the backup")
    laptop("forget", ids=[item["id"] for item in laptop.all("list") if item["text"] == whole])
    laptop("forget", text=part)
    laptop("exchange")
    laptop.restore(home / "backup")
    laptop.say("u", *(f"said after restoring, {number}" for number in range(20)))
    desk("exchange")
    assert texts(laptop) == texts(desk) and len(texts(desk)) == 22
    assert remnants.words_left(laptop, [whole, part]) == set()


def test_a_copy_of_a_store_is_a_peer_of_its_own(simulation, pair, home):
    laptop, desk = pair
    laptop.say("s", "before the copy")
    laptop("exchange")
    copy = simulation.start("copy", ["laptop", "desk"])
    copy.restore(shutil.copy(laptop("backup", path=str(home / "backup"))["path"], home / "copy"))
    for store in (laptop, copy):
        store.say("s", f"on the {store.name}")
    laptop("exchange")
    copy("exchange")
    assert texts(laptop) == texts(desk) == texts(copy) == ["before the copy", "on the copy", "on the laptop"]


def test_an_exchange_that_is_cut_goes_on_where_it_stopped(pair, simulation, monkeypatch):
    laptop, desk = pair
    monkeypatch.setattr(sending, "BATCH_ENTRIES", 10)
    laptop.say("s", *(f"message {number:03}" for number in range(100)))
    simulation.lines_left = 25
    with pytest.raises(Unavailable, match="'desk'"):
        laptop("exchange")
    arrived = texts(desk)
    assert 0 < len(arrived) < 100 and laptop.all("peers")[0]["behind"] >= 100 - len(arrived)
    simulation.lines_left = None
    simulation.wire.clear()
    laptop("exchange")
    assert len(texts(desk)) == 100
    assert [text for text in arrived if text.encode() in simulation.wire] == []


def test_a_log_with_a_slow_clock_keeps_what_it_gained_after_a_forget(simulation, home):
    laptop = simulation.start("laptop", ["desk"])
    desk = simulation.start("desk", [], recording={"sources": [{"path": str(home), "wing": "w"}]})
    reading = simulation.loop.create_task(desk.services.recorder.keep_reading())
    lines = [said("before the forget")]
    log = claude_log(home, "s", *lines)
    desk("sync")
    laptop("exchange")
    laptop("forget", session=desk.all("sessions")[0]["id"])
    for text in ("soon after", "long after"):
        simulation.ahead += 10
        more = claude_log(home.parent, "s", said(text))
        with log.open("ab") as file:
            file.write(more.read_bytes())
        more.unlink()
        desk("sync")
    laptop("exchange")
    reading.cancel()
    desk.run(asyncio.wait([reading]))
    assert "long after" in texts(desk) and "before the forget" not in texts(desk)
    assert texts(laptop) == texts(desk)


def test_a_peer_that_cannot_be_joined_is_refused_and_nothing_changes(simulation, monkeypatch):
    laptop = simulation.start("laptop", ["laptop", "desk", "late"], user="ada")
    desk, late = simulation.start("desk", [], user="guest"), simulation.start("late", [])
    laptop.say("s", "a guest's words", user="guest")
    card = Local._card

    def slow(self, db):
        made = card(self, db)
        made.time -= 600_500 * (made.machine == "late")
        return made

    monkeypatch.setattr(Local, "_card", slow)
    causes = {"laptop": "this very store", "desk": "'guest' is the owner on desk", "late": "10 minutes ahead"}
    for peer, cause in causes.items():
        with pytest.raises(Unavailable, match=f"'{peer}'.*{cause}"):
            laptop("exchange", peer=peer)
    assert texts(desk) == texts(late) == desk.all("peers") == late.all("peers") == []
