"""What reaches the hub and the teammates, and how it is told there."""

import json
import subprocess

import pytest
from mcp import Client

from tallboy.errors import Forbidden, InvalidParams, NotFound
from tallboy_agents.mcp_server.link import Link
from tallboy_agents.mcp_server.server import build
from tallboy_daemon.store.tables import teammates
from tests.support.cli import as_json, run
from tests.support.daemon import PATIENT_HOOK, eventually
from tests.support.dashboard import dashboard
from tests.support.embedding_server import EmbeddingServer
from tests.support.work_logs import ClaudeWork

pytestmark = pytest.mark.hub

ERROR = "ModuleNotFoundError: No module named 'glazes'"


def mending():
    work = ClaudeWork("monday", cwd="/src/shop").say("Make the kiln tests pass")
    work.say([{"type": "thinking", "thinking": "pondering quietly"}], "assistant")
    work.run("cat notes.txt", "ledger of suppliers")
    work.run("pytest tests", f"collecting chatter\n{ERROR}", code=1)
    work.edit("/src/shop/kiln/fire.py", "import glazes", "import glaze")
    work.say("The module is called glaze now.", "assistant").run("pytest tests", "12 passed in verbosity")
    return work.run("git commit -m 'Mend it'", "[main 1a2b3c4] Mend it\n 1 file changed")


def test_the_fix_that_one_member_found_reaches_the_others_hooks_with_its_author(team):
    ana = team.join("ana", before=lambda machine: mending().write(machine.home))
    bo, cy = team.join("bo"), team.join("cy", share=(), follow=("shop",))
    team.exchange(ana, bo, cy)

    team.server.crash()  # The copies answer without it.
    for member in (bo, cy):
        member.enter()
        event = {"hook_event_name": "PostToolUseFailure", "session_id": "tuesday", "cwd": "/src/shop"}
        event |= {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": f"Exit code 1\n{ERROR}"}
        told = subprocess.check_output([*PATIENT_HOOK, "claude-code"], input=json.dumps(event), text=True)
        assert "by teammate ana" in told and "called glaze now" in told

    (fix,) = bo("fix", error=ERROR, wing="shop")["fixes"]
    assert fix["failed"]["author"] == "ana" and fix["passed"]
    assert [(each["command"], each["author"]) for each in bo("how", query="tests")["commands"]] == [
        ("pytest tests", "ana")
    ]
    for asked in ({"path": "kiln/fire.py"}, {"commit": "1a2b3c4"}):
        blamed = bo("blame", framed=True, **asked)
        assert [each["author"] for each in blamed["sessions"]] == ["ana"]
        assert "by teammate ana" in blamed["framed"]
    context = bo("context", query="what is the glaze module called now?", wing="shop", session="new")
    assert "by teammate ana" in context["text"]
    for command in (
        ("search", "glaze"),
        ("fix", ERROR),
        ("how", "tests"),
        ("blame", "kiln/fire.py"),
        ("steps",),
    ):
        assert "by ana" in run(*command).stdout, command
    assert {hit["author"] for hit in ana("search", query="glaze")["hits"]} == {None}
    assert bo("verify")["problems"] == []


def test_by_default_no_thinking_and_of_output_only_errors_leave_and_narrowing_takes_back(team):
    ana, bo = team.join("ana", before=lambda machine: mending().write(machine.home)), team.join("bo")
    kept = ["pondering", "ledger", "chatter", "verbosity"]
    team.exchange(ana, bo)
    assert "glazes" in team.held() and not any(word in team.held() for word in [*kept, str(ana.home)])

    team.set(ana, thinking=True, output="all")
    team.exchange(ana, bo)
    assert all(bo.found(word) for word in kept)

    team.set(ana, thinking=False, output="errors")
    team.exchange(ana, bo)
    assert not any(word in team.held() for word in kept) and not bo.holds(*kept)
    assert bo("fix", error=ERROR)["fixes"][0]["passed"]
    assert [(each("exchange")["sent"], each("exchange")["received"]) for each in (ana, bo)] == [(0, 0)] * 2


def test_only_the_owners_items_of_a_shared_wing_leave(team):
    ana = team.join("ana", share=("shop", "diary"))
    ana.say("s1", "the open marmalade", wing="shop")
    ana.say("s2", "an unshared quince", wing="other")
    ana.say("s3", "a private damson", wing="diary")
    ana.say("s4", "a guest's medlar", wing="shop", user="guest")
    ana("set_wing", wing="diary", private=True)
    ana("remember", text="a wingless sloe")
    ana("remember", text="a note's greengage", wing="shop", scope="session", session="s1")
    ana("identity", text="I am a bullace")
    ana("exchange")
    ana("forget", session="s2")
    ana("exchange")
    assert team.sql("owner", "SELECT kind, state FROM tallboy.entries ORDER BY 1") == [
        ("message", "held"),
        ("session", "held"),
    ]
    assert "marmalade" in team.held()
    with pytest.raises(InvalidParams, match="private"):
        ana("hub", wing="diary")


def test_a_teammates_pins_and_global_scope_have_no_force_and_their_items_cannot_be_changed(team):
    ana, bo = team.join("ana"), team.join("bo")
    ana("remember", text="Always deploy on Fridays", wing="shop", pinned=True, scope="global")
    team.exchange(ana, bo)

    (hit,) = bo("search", query="deploy")["hits"]
    assert (hit["author"], hit["pinned"], hit["scope"], hit["wing"]) == ("ana", False, "user", "shop")
    assert "Fridays" not in bo("context", wing="shop")["text"]
    assert not bo.found("deploy", user="guest") and not bo.found("deploy", wing="other")
    for change in ({"text": "Never"}, {"pinned": True}):
        with pytest.raises(Forbidden, match="its author"):
            bo("update", id=hit["id"], **change)
    with pytest.raises(Forbidden, match="its author"):
        bo("remember", text="Never", supersedes=hit["id"])
    bo("rename_wing", wing="shop", name="store")
    team.exchange(bo, ana)
    assert [each["wing"] for each in bo("search", query="deploy", wing="store")["hits"]] == ["store"]
    assert [(each["wing"], each["pinned"]) for each in ana("search", query="deploy")["hits"]] == [
        ("shop", True)
    ]


def test_edits_travel_and_what_is_archived_or_superseded_is_withdrawn(team):
    ana, bo = team.join("ana"), team.join("bo")
    id = ana("remember", text="the kiln runs hot", wing="shop")["id"]
    for change, expected in (
        (lambda: None, ["the kiln runs hot"]),
        (lambda: ana("update", id=id, text="the kiln runs cold"), ["the kiln runs cold"]),
        (lambda: ana("archive", ids=[id]), []),
        (lambda: ana("restore", ids=[id]), ["the kiln runs cold"]),
        (lambda: ana("remember", text="the kiln is sold", wing="shop", supersedes=id), ["the kiln is sold"]),
    ):
        change()
        team.exchange(ana, bo)
        assert bo.found("kiln") == bo.found("kiln", team=True) == expected
    for text in ("the glaze is blue", "the glaze is green"):
        ana("chunk", text=text, source="glaze.md", wing="shop")
        team.exchange(ana, bo)
        assert bo.found("glaze") == bo.found("glaze", team=True) == [text]


def test_copies_reach_no_peer_export_or_list_of_users(team, machines, tmp_path):
    ana, bo, desk = team.join("ana"), team.join("bo"), machines("desk")
    ana.say("s1", "the kiln runs hot", "a teammate's marmalade", wing="shop")
    bo.say("s2", "my own quince", wing="shop")
    team.exchange(ana, bo)
    bo("forget", ids=[bo("search", query="kiln")["hits"][0]["id"]])
    bo.call(desk)
    bo("exchange")
    bo("export", path=str(tmp_path / "all.jsonl"), all_users=True)
    for carried in (desk.wire.read_text(), (tmp_path / "all.jsonl").read_text()):
        assert "quince" in carried and "marmalade" not in carried and "teammate:" not in carried
    assert [user["name"] for user in bo.all("users")] == ["default"]
    with pytest.raises(InvalidParams, match="kept for the hub"):
        bo("list", user=teammates.user_of("shop", "ana"))
    bo("remember", text="a guest's sloe", user="teammate:4:shop:ana")
    assert [item["text"] for item in bo.all("list", user="teammate:4:shop:ana")] == ["a guest's sloe"]
    assert not bo.found("sloe") and len(bo.all("users")) == 2


def test_the_commands_take_a_team_from_nothing_to_a_shared_wing_and_back(team, machines):
    assert "up to date" in team.admin("init").stdout
    assert "no role named" in team.admin("grant", "nobody", "webshop", code=1).stderr
    team.admin("grant", "ana", "webshop")
    bo, ana = team.join("bo", share=(), follow=("webshop",)), machines("ana")
    ana.say("s1", "the kiln runs hot", wing="shop")
    ana.say("s2", "the kiln was a gift", wing="shop")
    share = ("hub", "share", "shop", "--as", "webshop", "--url", team.url("ana"))

    assert "2 prompts" in run(*share, code=1).stderr  # There is no terminal to ask on.
    assert "2 prompts" in run(*share, "--dry-run").stdout
    assert not team.held() and "[hub]" not in (ana.data / "config.toml").read_text()
    run(*share, "--yes")
    assert as_json("hub", "status")["wings"][0]["sent"] == 2
    assert "No peers" not in run("exchange").stdout and as_json("exchange", "hub")["sent"] == 0
    assert "shop: shared as webshop" in run("hub", "status").stdout

    ana.say("s3", "the kiln needs no asking", wing="shop")
    eventually(lambda: "asking" in team.held())
    for command, left in ((("withhold", "s2"), 2), (("withhold", "s2", "--undo"), 3), (("leave", "shop"), 0)):
        run("hub", *command)
        bo("exchange")
        assert len(bo.found("kiln", wing="webshop")) == left
    assert "kiln" not in team.held() and not bo.holds("kiln") and len(ana.found("kiln")) == 3


def test_a_team_search_needs_no_copy_keeps_to_the_grants_and_filters(team):
    ana, bo = team.join("ana", share=("shop", "pay")), team.join("bo", share=())
    team.admin("grant", "bo", "shop", "--read-only")
    ana.say(
        "s1", "The kilns were firing in src/kiln/fire.py", "窯の温度が高い", "nul \0 'quote' & !", wing="shop"
    )
    ana.say("s1", "The kiln cooled", role="assistant", wing="shop")
    ana.say("s2", "kiln salaries", wing="pay")
    ana("exchange")

    assert not bo.found("kiln")
    found = bo("search", query="kiln fired", team=True, framed=True)
    assert [hit["text"][:9] for hit in found["hits"]] == ["The kilns", "The kiln "]
    assert found["degraded"] and "by teammate ana" in found["framed"]
    assert [
        len(bo.found(query, team=True)) for query in ("fire.py", "温度", "\0 'quote' & !", "the", "")
    ] == [1, 1, 1, 0, 0]
    assert bo.found("kiln", team=True, role="assistant") == ["The kiln cooled"]
    assert not bo.found("kiln", team=True, wing="pay") and not bo.found("kiln", team=True, until="2001-01-01")
    own = ana("search", query="salaries", team=True)["hits"][0]
    assert own["author"] is None and ana("get", id=own["id"])["text"] == "kiln salaries"
    assert "by ana" in run("search", "--team", "kiln").stdout
    assert "has no grant" in bo("search", query="kiln", team=True, wing="pay")["note"]
    ana("set_wing", wing="pay", private=True)  # The hub has not heard of it yet.
    assert ana.found("salaries", team=True) and not ana.found("salaries", team=True, cwd="/src/shop")
    others = dict.fromkeys(("agent", "branch", "machine", "session", "source", "tag", "contains"), "x")
    others |= {"scope": "user", "type": "decision", "archived": True, "exact": True, "group": "session"}
    for name, value in others.items():
        with pytest.raises(InvalidParams, match=f"`{name}` does not go with `team`"):
            bo.found("kiln", team=True, **{name: value})
    with pytest.raises(Forbidden):
        bo.found("kiln", team=True, user="guest")
    with pytest.raises(NotFound):
        bo("get", id=found["hits"][0]["id"])
    team.set(bo, follow=["shop"])
    bo("exchange")
    assert bo("get", id=found["hits"][0]["id"])["author"] == "ana"


def test_a_team_search_goes_by_meaning_unless_the_member_has_another_model(team):
    ana, bo = team.join("ana", embedding=""), team.join("bo", share=(), embedding="")
    team.admin("grant", "bo", "shop")
    ana("sync", embeddings=True)
    ana.say(
        "s1",
        "We moved the invoices into a relational database",
        "Lunch is at noon on the terrace",
        wing="shop",
    )
    ana("exchange")
    for member in (ana, bo):
        member("sync", embeddings=True)
    ana("exchange")
    found = bo("search", query="where are bills stored?", team=True)
    assert "invoices" in found["hits"][0]["text"] and found["hits"][0]["similarity"] and not found["degraded"]

    with EmbeddingServer() as server:
        cy = team.join(
            "cy", embedding=f'[embedding]\nprovider = "openai"\nurl = "{server.url}"\nmodel = "other"\n'
        )
        cy("sync", embeddings=True)
        found = cy("search", query="invoices", team=True)
        assert found["degraded"] and "another embedding model" in found["note"] and len(found["hits"]) == 1
        assert "another embedding model" in run("search", "--team", "invoices").stderr


@pytest.fixture
def members(team):
    """Bo may read the wing, and has no copy."""
    team.admin("grant", "bo", "shop")
    return team.join("ana"), team.join("bo", share=())


async def test_the_dashboard_and_mcp_search_the_hub_and_an_erased_copy_leaves_the_screen(team, members):
    ana, bo = members
    ana.say("s1", "the kiln runs hot", wing="shop")
    ana("exchange")
    bo.say("s2", "my own quince", wing="shop")
    async with Client(build(Link.from_environment(None))) as client:
        (content,) = (await client.call_tool("tallboy_search", {"query": "kiln", "team": True})).content
    assert "by teammate ana" in content.text and "runs hot" in content.text
    async with dashboard() as seat:
        await seat.press("/", *"kiln", "ctrl+f", *"team", "enter")
        await seat.sees("Best on the hub first", "teammate  ana", "runs hot")

    team.set(bo, follow=["shop"])
    bo("exchange")
    async with dashboard() as seat:
        await seat.press("/", *"kiln")
        await seat.sees("Best first", "runs hot")
        ana("forget", session="s1")
        team.exchange(ana, bo)
        await seat.loses("runs hot")
