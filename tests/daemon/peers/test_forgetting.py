"""A forget reaches all that it meant on a peer that was away, and nothing else."""

import lzma

import pytest

from tallboy_daemon.runtime import times
from tallboy_daemon.store.access import automatic
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.tables import branches, sessions, tombstones
from tallboy_daemon.text.blanking import MARKER as F
from tests.release import pair as released
from tests.support import remnants
from tests.support.transfer import texts


@pytest.fixture
def pair(simulation):
    return simulation.start("laptop", ["desk"]), simulation.start("desk", ["laptop"])


def forget_alone(simulation, store, *words):
    simulation.lines_left = 0
    for word in words:
        store("forget", text=word)
    simulation.lines_left = None


@pytest.mark.parametrize(
    ("edit", "here", "there", "left"),
    [
        ("Ada met Bob. Cyd met Dot", ["Ada", "Bob"], ["Cyd"], f"{F} met {F}. {F} met Dot"),
        ("Cyd met Dot. Ada met Bob", ["Ada", "Bob"], ["Cyd"], f"{F} met Dot. {F} met {F}"),
        ("Ada met Eve", ["Bob"], [], "Ada met Eve"),
        ("Ada met Bobby, then Bob left", ["Bob"], [], f"Ada met {F}by, then {F} left"),
    ],
)
def test_an_edit_loses_just_the_words_that_were_forgotten(simulation, pair, edit, here, there, left):
    laptop, desk = pair
    id = laptop("remember", text="Ada met Bob")["id"]
    laptop("exchange")
    desk("update", id=id, text=edit)
    forget_alone(simulation, laptop, *here)
    forget_alone(simulation, desk, *there)
    laptop("exchange")
    assert texts(laptop) == texts(desk) == [left]


def test_a_word_of_an_edit_that_lost_here_goes_from_what_was_built_on_it(simulation, pair):
    laptop, desk = pair
    server = simulation.start("server", ["laptop", "desk"])
    id = laptop("remember", text="To do")["id"]
    server("exchange")
    desk("update", id=id, text="To do: ring Ottoline")
    server("exchange", peer="desk")
    laptop("update", id=id, text="To do: nothing")
    laptop("exchange")
    server("update", id=id, text="To do: ring Ottoline today")
    forget_alone(simulation, laptop, "Ottoline")
    server("exchange")
    assert [store("get", id=id)["text"] for store in (*pair, server)] == [f"To do: ring {F} today"] * 3


def test_a_memory_takes_along_the_edits_that_lost_to_it_elsewhere(simulation, pair):
    laptop, desk = pair
    server = simulation.start("server", ["laptop", "desk"])
    id = laptop("remember", text="To do")["id"]
    server("exchange")
    for store in (desk, server):
        store("update", id=id, text=f"To do on the {store.name}")
    server("exchange", peer="desk")
    laptop("forget", ids=[id])
    server("exchange")
    assert texts(desk) == texts(server) == []


def test_a_blanking_leaves_a_wing_that_became_private_and_no_text_does(simulation, pair):
    laptop, desk = pair
    server = simulation.start("server", ["desk"])
    words = first, second, own = remnants.planted("private", 3)
    laptop.say("s", f"said {first} and {second} and {own} aloud", wing="diary")
    laptop("chunk", text=f"filed {first} away", source="page", wing="diary")
    id = laptop("remember", text=f"noted {second} down", wing="diary")["id"]
    laptop("exchange")
    server("exchange")
    laptop("set_wing", wing="diary", private=True)
    laptop("update", id=id, text=f"hushed, and noted {second} down")
    desk("update", id=id, text=f"Monday: noted {second} down")
    forget_alone(simulation, desk, own)
    forget_alone(simulation, laptop, first, second)
    simulation.wire.clear()
    laptop("exchange")
    server("exchange")
    expected = [f"Monday: noted {F} down", f"filed {F} away", f"said {F} and {F} and {F} aloud"]
    assert texts(desk) == texts(server) == expected and b"hushed" not in simulation.wire
    assert [remnants.words_left(store, words) for store in (*pair, server)] == [set()] * 3
    assert laptop("exchange")["sent"] == 0 and desk("verify")["problems"] == []


def test_so_does_that_of_a_title_a_branch_and_a_sessions_note(simulation, pair):
    laptop, desk = pair
    words = title, branch, note = remnants.planted("titled", 3)
    laptop.say("s", "a question", wing="diary")
    laptop("remember", text=f"noted {note}", scope="session", session="s")

    def describe(db):
        session = sessions.named(db, laptop.settings.user, "s")
        db.execute("UPDATE sessions SET title = ? WHERE id = ?", (f"On {title}", session))
        branches.add(db, session, [(1000, "main"), (times.now(), branch)])

    laptop.run(laptop.services.store.write(describe))
    laptop("exchange")
    assert remnants.words_left(desk, words) == set(words)
    laptop("set_wing", wing="diary", private=True)
    laptop.say("hushed", "never sent", wing="diary")
    laptop("forget", ids=[laptop("remember", text="unsent", scope="session", session="hushed")["id"]])
    forget_alone(simulation, laptop, *words)
    laptop("exchange")
    assert remnants.words_left(desk, words) == set() and desk("verify")["problems"] == []
    assert keys.message_id(tombstones.session_hash("hushed")).encode() not in simulation.wire


def test_a_flush_follows_a_wing_that_was_renamed_meanwhile(simulation, pair):
    laptop, desk = pair
    server = simulation.start("server", ["laptop", "desk"])
    laptop.say("s", "on both", wing="old")
    server("exchange")
    desk.say("t", "before the renaming", wing="old")
    desk("rename_wing", wing="old", name="new")
    desk.say("u", "after it", wing="new")
    server("exchange", peer="desk")
    server.say("v", "only on the server", wing="new")
    laptop("flush", wing="old")
    simulation.ahead += 1
    desk.say("w", "after the flush", wing="new")
    server("exchange")
    assert texts(laptop) == texts(desk) == texts(server) == ["after the flush"]


@pytest.mark.parametrize(("flushed", "left"), [("a", "in b"), ("b", "in a")])
def test_a_flush_is_not_widened_where_a_wing_arrived_already_merged(simulation, pair, flushed, left):
    laptop, desk = pair
    server = simulation.start("server", ["laptop", "desk"])
    for wing in "ab":
        laptop.say(wing, f"in {wing}", wing=wing)
    laptop("exchange")
    desk("merge_wings", wing="a", into="b")
    server("exchange", peer="desk")
    laptop("flush", wing=flushed)
    server("exchange")
    assert texts(laptop) == texts(desk) == texts(server) == [left]


def test_a_session_takes_along_the_automatic_ones_that_only_the_peer_had(pair):
    laptop, desk = pair
    laptop.say("parent", "a question", wing="w")
    for name in ("child", "stranger"):
        desk.say(name, f"from the {name}", wing="w")

    def serve(db):
        automatic.mark(db, sessions.named(db, desk.settings.user, "child"), True, "parent")

    desk.run(desk.services.store.write(serve))
    laptop("forget", session="parent")
    laptop("exchange")
    assert texts(desk, session="child") == [] and texts(desk) == ["from the stranger"]


def test_a_session_that_the_release_forgot_under_another_name_stays_forgotten(simulation, home):
    def start(name):
        store = simulation.start(name, ["desk"], user=released.OWNERS[name])
        (home / name).write_bytes(lzma.decompress(released.saved(name, "db.xz").read_bytes()))
        store.restore(home / name)
        return store

    netbook, desk = start("netbook"), start("desk")
    (preview,) = netbook("exchange", dry_run=True)["previews"]
    assert [preview["there"][name] for name in ("erased", "old_erasures", "unmatched")] == [0, 1, True]
    netbook("exchange")
    assert set(texts(desk)) - set(texts(netbook)) == {released.DROPPED}
    assert netbook("exchange", old_erasures=True)["erased"] == 1
    assert set(texts(desk)) == set(texts(netbook)) - {released.PRIVATE}


def test_a_document_gives_way_only_to_one_whose_store_knew_it(pair):
    laptop, desk = pair
    for version in ("first", "second"):
        for store in pair:
            store("chunk", text=f"{store.name} {version}", source="notes", wing="w")
        laptop("exchange")
    assert texts(laptop) == texts(desk) == ["desk second", "laptop second"]
    for source in ("copy", "notes"):
        laptop("chunk", text="laptop third", source=source, wing="w")
    desk("archive", ids=[item["id"] for item in desk.all("list") if item["text"] == "laptop second"])
    desk("exchange")
    assert texts(laptop) == texts(desk) == ["desk second", "laptop third"]
    assert laptop.all("list", archived=True) == desk.all("list", archived=True) == []
