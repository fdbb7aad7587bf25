"""Two or three real daemons, through `tallboy peer serve`."""

import pytest

from tallboy.errors import NotFound, Unavailable
from tests.release import stores as released
from tests.support import remnants
from tests.support.claude import claude_log, said
from tests.support.cli import run
from tests.support.daemon import eventually
from tests.support.embedding_server import EmbeddingServer
from tests.support.transfer import fill, texts

NOTHING = {"sent": 0, "received": 0, "erased": 0, "problems": [], "previews": []}


@pytest.fixture
def pair(machines):
    laptop, desk = machines("laptop", 'user = "ada"'), machines("desk", 'user = "lovelace"')
    laptop.call(desk)
    return laptop, desk


def shown(daemon, **who):
    fields = ("id", "text", "wing", "session", "room", "archived", "pinned", "superseded_by", "time")
    items = [i for each in ({}, {"archived": True}) for i in daemon.all("list", **each, **who)]
    return {
        "items": sorted(str([i[name] for name in fields]) for i in items if i["wing"] != "loom"),
        "sessions": sorted(
            (s["id"], s["title"]) for s in daemon.all("sessions", **who) if s["wing"] != "loom"
        ),
        "tunnels": [(t["a"], t["b"], t["weight"]) for t in daemon.all("tunnels", **who)],
        "changes": sorted(each["path"] for each in daemon.all("file_changes", **who)),
        "identity": daemon("identity", **who),
    }


def test_one_of_everything_arrives_but_for_the_private_wing_and_then_nothing_moves(pair):
    laptop, desk = pair
    fill(laptop, laptop.home)
    laptop("search", query="an audited query")
    assert laptop("peers")["items"][0]["behind"] > 0
    assert laptop("exchange")["sent"] > 0
    assert [shown(desk), shown(desk, user="alice")] == [shown(laptop), shown(laptop, user="alice")]
    carried = desk.wire.read_bytes()
    assert b"cone six" in carried
    assert [word for word in (b"loom", b"warp", b"weft", b"pi-1", b"audited") if word in carried] == []
    assert laptop("exchange") == NOTHING
    assert desk.wire.stat().st_size - len(carried) < 10_000
    for daemon, other, called in ((laptop, "desk", True), (desk, "laptop", False)):
        (peer,) = daemon.all("peers")
        assert (peer["name"], peer["behind"], peer["error"], peer["called"]) == (other, 0, None, called)
        assert peer["last"] and daemon("verify")["problems"] == []
    laptop("set_wing", wing="loom", private=False)
    laptop("exchange")
    assert texts(desk, wing="loom") == ["then weft", "warp first"]


def test_it_goes_by_itself_in_both_directions_and_peers_relay(machines):
    laptop, desk, server = map(machines, ("laptop", "desk", "server"))
    laptop.call(server, automatic=True, more="seconds = 0.5")
    desk.call(server, automatic=True, more="seconds = 0.5")
    laptop.say("s", "fire at cone six")
    eventually(lambda: texts(desk) == ["fire at cone six"])
    assert desk("forget", session="s")["waiting"] == []
    assert texts(server) == []
    eventually(lambda: texts(laptop) == [])


def test_an_edit_of_the_settings_is_followed_by_itself(machines):
    quick = "from tallboy_daemon.runtime import edits; edits.LOOK_SECONDS = 0.05"
    laptop, desk = machines("laptop", before=lambda made: made.patched(quick)), machines("desk")
    laptop.say("s", "fire at cone six")
    laptop.call(desk)
    (laptop.data / "config.toml").write_text(laptop.config.replace("automatic = false", ""))
    eventually(lambda: texts(desk) == ["fire at cone six"])


def test_a_receipt_waits_for_a_peer_that_is_away_and_says_that_it_did_not_search(pair):
    laptop, desk = pair
    (word,) = remnants.planted("away", 1)
    laptop.say("s", f"both have {word}")
    laptop("exchange")
    desk.say("t", f"only the desk has {word}")
    desk.unplugged.touch()
    assert laptop("forget", text=word, dry_run=True)["waiting"] == ["desk"]
    receipt = laptop("forget", text=word)
    assert (receipt["waiting"], receipt["unsearched"]) == (["desk"], ["desk"])
    with pytest.raises(Unavailable, match=r"'desk'.*no route"):
        laptop("exchange")
    (peer,) = laptop.all("peers")
    assert peer["waiting"] and peer["error"] == "no route"
    desk.unplugged.unlink()
    assert laptop("exchange")["erased"] == 1
    assert texts(desk) == ["both have [forgotten]", f"only the desk has {word}"]
    (peer,) = laptop.all("peers")
    assert (peer["waiting"], peer["unsearched"], peer["error"]) == (False, True, None)
    assert laptop("forget", text=word)["unsearched"] == []
    assert remnants.words_left(desk, [word]) == remnants.words_left(laptop, [word]) == set()
    assert not laptop.all("peers")[0]["unsearched"]
    assert desk("forget", text="both")["unsearched"] == ["laptop"]
    assert desk("peers", drop="laptop")["items"] == []


def test_a_text_to_forget_is_handed_on_to_the_peers_of_peers_unless_it_is_private(machines):
    laptop, desk, server = map(machines, ("laptop", "desk", "server"))
    for one, other in ((laptop, desk), (desk, server), (server, laptop)):
        one.call(other)
    word, private = remnants.planted("handed", 2)
    server.say("s", f"the key is {word}")
    laptop.say("t", f"my diary says {private}", wing="diary")
    laptop("set_wing", wing="diary", private=True)
    laptop("forget", text=private)
    assert laptop("forget", text=word)["unsearched"] == []
    assert texts(server) == ["the key is [forgotten]"]
    assert private.encode() not in desk.wire.read_bytes()
    assert [remnants.words_left(each, [word]) for each in (laptop, desk, server)] == [set()] * 3


def test_a_first_exchange_does_not_sweep_a_history_away_unasked(machines):
    laptop, desk = machines("laptop"), machines("desk")
    desk.say("s", "years of work", "and more", wing="kiln")
    laptop("flush", all=True)
    laptop("remember", text="a fresh start")
    laptop.call(desk, automatic=True)
    assert "0 items here and 2 there" in eventually(lambda: laptop.all("peers")[0]["error"])
    (preview,) = laptop("exchange", dry_run=True)["previews"]
    assert preview["there"] == {
        "offered": {"": 1},
        "erased": 2,
        "swept": 2,
        "old_erasures": 0,
        "unmatched": False,
    }
    assert preview["here"] == {
        "offered": {"kiln": 2},
        "erased": 0,
        "swept": 0,
        "old_erasures": 0,
        "unmatched": False,
    }
    assert (texts(desk), desk.all("peers")) == (["and more", "years of work"], [])
    assert laptop("exchange", peer="desk")["erased"] == 2
    assert texts(desk) == texts(laptop) == ["a fresh start"]
    with pytest.raises(NotFound, match="nowhere"):
        laptop("exchange", peer="nowhere")


def test_one_log_under_two_owner_names_is_stored_once_and_forgotten_on_both(pair):
    laptop, desk = pair

    def read_on_both(name, text):
        for machine in pair:
            claude_log(machine.home, name, said(text))
            machine("sync")

    read_on_both("before", "read before they met")
    laptop("exchange")
    assert texts(laptop) == texts(desk) == ["read before they met"]
    read_on_both("after", "read and forgotten between two exchanges")
    laptop("forget", ids=[item["id"] for item in laptop.all("list")])
    laptop("exchange")
    assert texts(laptop) == texts(desk) == []


def test_vectors_travel_only_where_the_models_agree(machines):
    with EmbeddingServer() as first, EmbeddingServer() as second, EmbeddingServer() as third:
        laptop, desk, server = (
            machines(
                name, embedding=f'[embedding]\nprovider = "ollama"\nmodel = "{model}"\nurl = "{at.url}"\n'
            )
            for name, model, at in (("laptop", "m", first), ("desk", "m", second), ("server", "other", third))
        )
        laptop.say("s", "fire at cone six")
        laptop("remember", text="the glaze is green")
        for other in (desk, server):
            laptop.call(other)
        for step in ("before", "after"):
            for machine in (laptop, desk, server):
                machine("sync", embeddings=True)
            if step == "before":
                laptop("exchange")
        said = {"fire at cone six", "the glaze is green"}
        assert (said & set(second.texts), said & set(third.texts)) == (set(), said)
        assert sorted(remnants.vectors_of(desk, ["cone", "glaze"])) == sorted(
            remnants.vectors_of(laptop, ["cone", "glaze"])
        )
        assert desk("verify")["problems"] == []


def test_old_erasures_travel_only_when_asked_for(machines):
    laptop = machines("laptop", released.SETTINGS, before=lambda made: released.unpack(1, made.data))
    desk = machines("desk")
    released.lay_logs(desk.home)
    desk("sync")
    had = {*texts(laptop), *texts(desk)}
    laptop.call(desk)
    (preview,) = laptop("exchange", dry_run=True)["previews"]
    assert (preview["there"]["erased"], preview["there"]["old_erasures"]) == (0, 1)
    laptop.enter()
    assert "They stay, unless --old-erasures" in run("exchange", "--dry-run").stdout
    laptop("exchange")
    unkind = "An unkind word about the neighbours."
    assert set(texts(desk)) == {text for text in had if "heron" not in text}
    assert set(texts(laptop)) == set(texts(desk)) - {unkind}
    assert laptop("exchange", old_erasures=True)["erased"] == 1
    assert texts(desk) == texts(laptop) and texts(desk, user="guest", kind="drawer") == [
        "Do you sell teapots?"
    ]
