"""An erasure travels from its author to the hub and to every copy, and from nobody else."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import eventually
from tests.support.logs import codex_session
from tests.support.work_logs import ClaudeWork

pytestmark = pytest.mark.hub


def id_of(member, query):
    return member("search", query=query)["hits"][0]["id"]


def test_each_kind_of_forget_reaches_the_hub_and_the_copies(team):
    ana, bo = team.join("ana"), team.join("bo")
    team.set(ana, automatic=True)
    ana.say("s1", "by id marmalade", "by text quince, and the rest", wing="shop")
    ana.say("medlar", "by session medlar", wing="shop")
    ana("remember", text="a memory's damson", wing="shop")
    ana("remember", text="a memory's sloe, and the rest", wing="shop")
    bo.say("s1", "bo's own rest", wing="shop")
    team.exchange(ana, bo)
    assert ana("forget", session="medlar", dry_run=True)["waiting"] == ["hub"]
    for word, method, selector in (
        ("marmalade", "forget", {"ids": [id_of(ana, "marmalade")]}),
        ("quince", "forget", {"text": "quince"}),
        ("medlar", "forget", {"session": "medlar"}),
        ("damson", "forget", {"ids": [id_of(ana, "damson")]}),
        ("sloe", "forget", {"text": "sloe"}),
        ("and the rest", "flush", {"all": True}),
    ):
        assert word in team.held() and bo.holds(word)
        receipt = ana(method, **selector)
        assert not receipt["waiting"] and "dead rows, WAL and backups" in receipt["remaining"][-1]
        bo("exchange")
        assert word not in team.held() and not bo.holds(word), word
    assert bo.found("rest") == bo.found("rest", team=True) == ["bo's own rest"]


def test_forgetting_a_teammates_item_drops_only_ones_own_copy(team):
    ana, bo, cy = (team.join(role) for role in ("ana", "bo", "cy"))
    ana.say("s1", "kiln marmalade", "kiln quince", wing="shop")
    ana.say("s2", "kiln medlar", wing="shop")
    ana("remember", text="kiln damson", wing="shop")
    team.exchange(ana, bo, cy)
    ids = [id_of(bo, "marmalade"), id_of(bo, "damson")]
    assert bo("forget", ids=ids, dry_run=True)["memories"] == 1
    for selector in ({"ids": ids}, {"text": "quince"}, {"session": "s2"}):
        assert bo("forget", **selector)["messages"] == 1
    bo("flush", all=True)
    team.set(bo, share=[])
    bo("exchange")
    team.set(bo, share=["shop"])
    team.exchange(bo, ana, cy)
    assert not bo.holds("marmalade", "quince", "medlar", "damson") and not bo.found("kiln", team=True)
    assert len(ana.found("kiln")) == len(cy.found("kiln")) == len(cy.found("kiln", team=True)) == 4


def test_what_expired_at_home_stays_on_the_hub_and_can_still_be_forgotten(team):
    work = ClaudeWork("old", cwd="/src/shop").say("kiln marmalade").say("kiln quince")
    ana, bo = team.join("ana", before=lambda machine: work.write(machine.home)), team.join("bo")
    team.exchange(ana, bo)
    ana.restart(ana.config + "[recording]\nretention_days = 1\n")
    eventually(lambda: not ana.found("kiln"))
    team.exchange(ana, bo)
    assert len(bo.found("kiln")) == 2
    ana("forget", text="quince")
    bo("exchange")
    assert bo.found("kiln") == ["kiln marmalade"]
    ana("flush", wing="shop")
    team.exchange(ana, bo)
    assert (
        not bo.found("kiln") and team.sql("owner", "SELECT * FROM tallboy.entries WHERE state = 'held'") == []
    )


def test_a_session_that_expired_at_home_can_be_withheld_or_forgotten(team):
    logs = [ClaudeWork(name, cwd="/src/shop").say(f"kiln {name}") for name in ("quince", "medlar", "sloe")]
    ana = team.join("ana", before=lambda machine: [log.write(machine.home) for log in logs])
    ana("exchange")
    session = {item["text"]: item["session"] for item in ana.all("list")}
    ana.restart(ana.config + "[recording]\nretention_days = 1\n")
    eventually(lambda: not ana.found("kiln"))
    team.set(ana, withhold=[session["kiln quince"]])
    ana("exchange")
    assert "quince" not in team.held() and "medlar" in team.held()
    assert "dead rows" in ana("forget", session=session["kiln medlar"])["remaining"][-1]
    ana("exchange")
    assert ana.found("kiln", team=True) == ["kiln sloe"]


def test_a_session_that_serves_another_wings_or_moves_to_a_private_one_is_withdrawn(team):
    ana = team.join("ana")
    codex_session(ana.home, "review", "Judge this: marmalade", "/src/shop", parent="work")
    codex_session(ana.home, "check", "Judge this: quince", "/src/shop", parent="secret")
    ana("sync")
    ana("exchange")
    assert "marmalade" in team.held() and "quince" in team.held()
    ana("set_wing", path="/src/diary", private=True)
    for parent, folder, word in (("secret", "/src/diary", "quince"), ("work", "/src/pay", "marmalade")):
        codex_session(ana.home, parent, word, folder)
        ana("sync")
        ana("exchange")
        assert word not in team.held()
    assert team.sql("owner", "SELECT DISTINCT state FROM tallboy.entries") == [("withdrawn",)]


def test_a_receipt_waits_for_a_hub_that_was_taken_out_of_the_settings(team):
    ana = team.join("ana")
    ana.say("s1", "marmalade", wing="shop")
    ana.say("s2", "quince", wing="pay")
    ana("exchange")
    (ana.data / "config.toml").write_text(ana.base)
    assert [ana("forget", session=name)["waiting"] for name in ("s1", "s2")] == [["hub"], []]


def test_making_a_wing_private_withdraws_it(team):
    ana, bo = team.join("ana"), team.join("bo")
    ana.say("s1", "marmalade", wing="shop")
    bo.say("s1", "quince", wing="shop")
    for private in (False, True, False):
        ana("set_wing", wing="shop", private=private)
        team.exchange(bo, ana)
        assert ("marmalade" in team.held(), bool(bo.found("marmalade")), bool(ana.found("quince"))) == (
            not private,
        ) * 3


def test_a_wing_that_becomes_private_during_an_exchange_is_not_sent(team):
    ana = team.join("ana")
    ana.say("s1", "marmalade", wing="shop")
    with (
        ThreadPoolExecutor() as pool,
        team.server.connect("owner", team.database) as owner,
        owner.transaction(),
    ):
        owner.execute("LOCK tallboy.cursors")
        exchanging = pool.submit(ana.client.exchange)
        eventually(lambda: team.sql("owner", "SELECT FROM pg_locks WHERE NOT granted"))
        ana("set_wing", wing="shop", private=True)
    assert exchanging.result().sent == 0 and not team.held()


def test_a_members_machine_that_is_behind_brings_nothing_back(team):
    ana, desk, bo = team.join("ana"), team.join("ana", machine="desk"), team.join("bo")
    ana.say("s1", "kiln marmalade", "kiln quince", wing="shop")
    ana.call(desk)
    ana("exchange")
    desk.unplugged.touch()
    ana("forget", ids=[id_of(ana, "marmalade")])
    ana("forget", text="quince")
    ana("exchange", peer="hub")
    team.exchange(desk, bo)
    assert len(desk.found("kiln")) == 2
    assert bo.found("kiln") == bo.found("kiln", team=True) == ["kiln [forgotten]"]
    assert "marmalad" not in team.held() and "quinc" not in team.held()


def test_an_administrator_removes_for_good_and_on_record_but_not_the_original(team):
    ana, bo = team.join("ana"), team.join("bo")
    ana.say("s1", "kiln marmalade", "kiln quince", wing="shop")
    ana.say("s2", "kiln medlar", wing="shop")
    team.exchange(ana, bo)
    assert "Add --yes" in team.admin("remove", "shop", "--reason", "all", code=1).stderr
    team.admin("remove", "shop", id_of(bo, "marmalade"), "--reason", "a customer's name", "--yes")
    team.admin("remove", "shop", "--session", "s2", "--reason", "a customer's name", "--yes")
    team.set(ana, thinking=True)  # So that she sends everything again.
    team.exchange(ana, bo)
    assert bo.found("kiln") == bo.found("kiln", team=True) == ["kiln quince"] and len(ana.found("kiln")) == 3
    assert not bo.holds("marmalade", "medlar")
    assert team.sql("bo", "SELECT DISTINCT administrator, author, reason FROM tallboy.removals") == [
        ("owner", "ana", "a customer's name")
    ]
