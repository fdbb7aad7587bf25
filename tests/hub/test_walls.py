"""Each wall, tried in plain SQL as an ordinary member."""

import json

import psycopg
import pytest

from tests.support.cli import run

pytestmark = pytest.mark.hub

ADD = "INSERT INTO tallboy.entries (wing, key, kind, record) VALUES (%s, %s, %s, %s)"
SEARCH = "SELECT holding, total FROM tallboy.search(%s, '{1, 1}', NULL, %s, 10)"


@pytest.fixture
def ana(team):
    """She shares two wings. Bo may write `shop`, and Cy may read it."""
    ana = team.join("ana", share=("shop", "pay"))
    ana.say("s1", "the kiln runs hot", wing="shop")
    ana.say("s2", "kiln salaries", wing="pay")
    ana("exchange")
    team.admin("grant", "bo", "shop")
    team.admin("grant", "cy", "shop", "--read-only")
    return ana


def test_a_member_reads_only_what_is_granted(team, ana):
    for table in ("entries", "drawers", "grants"):
        assert team.sql("bo", f"SELECT DISTINCT wing FROM tallboy.{table}") == [("shop",)]
        assert team.sql("m0", f"SELECT * FROM tallboy.{table}") == []
    assert team.sql("bo", "SELECT * FROM tallboy.cursors") == []
    assert team.sql("bo", SEARCH, (["kiln", "salaries"], "{}")) == [([1, 0], 1)]
    assert team.sql("bo", SEARCH, (["kiln", "salaries"], '{"wing": "pay"}')) == []
    assert team.sql("m0", SEARCH, (["kiln", "salaries"], "{}")) == []
    team.sql("owner", "ANALYZE")
    assert team.sql("bo", "SELECT * FROM pg_stats WHERE schemaname = 'tallboy'") == []
    # A member could read these out of the estimates of EXPLAIN.
    sampled = str(team.sql("owner", "SELECT s::text FROM pg_stats s WHERE tablename = 'entries'"))
    assert "message" in sampled and "salaries" not in sampled
    with team.server.connect("bo", team.database) as bo:  # What he defines is not what the functions use.
        bo.execute("CREATE TEMP TABLE pg_roles AS SELECT 'bo'::regrole::oid AS oid, 'ana'::name AS rolname")
        bo.execute("SET search_path = pg_temp, public")
        assert bo.execute("SELECT tallboy.granted(false)").fetchall() == [(["shop"],)]


def test_a_member_cannot_write_as_another_change_their_items_or_widen_a_grant(team, ana):
    before = team.held()
    drawer = """INSERT INTO tallboy.drawers (entry, time, number, size, continues, wing, kind, room, words)
                SELECT id, 0, 7, 0, false, 'shop', 'drawer', 'episodic', 'x' FROM tallboy.entries"""
    for role, refused in (
        (
            "bo",
            "INSERT INTO tallboy.entries (wing, key, kind, record, author) VALUES ('shop', 1, 'memory', '', 'ana')",
        ),
        ("bo", "INSERT INTO tallboy.entries (wing, key, kind, record) VALUES ('pay', 1, 'memory', '')"),
        ("cy", "INSERT INTO tallboy.entries (wing, key, kind, record) VALUES ('shop', 1, 'memory', '')"),
        ("bo", drawer),
        ("bo", "UPDATE tallboy.entries SET author = 'bo'"),
        ("ana", "UPDATE tallboy.entries SET author = 'bo'"),
        ("ana", "UPDATE tallboy.entries SET wing = 'shop'"),
        ("ana", "UPDATE tallboy.entries SET seq = 0"),
        ("bo", "DELETE FROM tallboy.entries"),
        ("bo", "DELETE FROM tallboy.drawers"),
        ("bo", "TRUNCATE tallboy.entries CASCADE"),
        ("bo", "BEGIN; LOCK tallboy.entries"),
        ("bo", "INSERT INTO tallboy.grants VALUES ('bo', 'pay', true)"),
        ("cy", "UPDATE tallboy.grants SET writes = true"),
        ("bo", "SELECT * FROM tallboy.wings"),
        ("bo", "UPDATE tallboy.wings SET name = 'mine'"),
        ("bo", "UPDATE tallboy.about SET version = 9"),
        ("bo", "DELETE FROM tallboy.removals"),
        ("bo", "SELECT setval('tallboy.changes', 1)"),
        ("bo", "INSERT INTO tallboy.cursors (member, store, wing) VALUES ('ana', '', 'shop')"),
        ("bo", "ALTER TABLE tallboy.entries DISABLE ROW LEVEL SECURITY"),
        ("bo", "CREATE TABLE tallboy.mine ()"),
        ("bo", "SET ROLE ana"),
        ("bo", "SELECT set_config('role', 'ana', false)"),
        ("bo", "SET row_security = off; SELECT * FROM tallboy.entries"),
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            team.sql(role, refused)
            pytest.fail(refused)
    for matching_nothing in (
        "UPDATE tallboy.entries SET state = 'erased', record = NULL",
        "UPDATE tallboy.entries SET record = '{}'",
        "UPDATE tallboy.drawers SET vector = NULL",
        "UPDATE tallboy.cursors SET given = 0",
    ):
        assert team.sql("bo", matching_nothing) == 0
    assert team.sql("cy", "UPDATE tallboy.about SET space = 'mine'") == 0
    for command in (
        ("init",),
        ("grant", "bo", "pay"),
        ("revoke", "ana", "shop"),
        ("remove", "shop", "--reason", "x"),
    ):
        assert "only the hub's owner" in run("hub", *command, "--url", team.url("bo"), code=1).stderr
    assert team.held() == before


def test_whatever_a_teammate_writes_in_a_record_touches_nothing_of_mine(team, ana):
    memory = ana("remember", text="mine stays mine", wing="shop")["id"]
    ana("exchange")
    mine = ana.all("list"), ana.all("sessions"), ana.all("wings"), ana("identity")
    time, owned = "2030-01-01T00:00:00Z", {"user": "default", "wing": "pay"}
    message = next(item["message"] for item in mine[0] if "hot" in item["text"])
    said = {"record": "message", "id": message, "session": "s1", "role": "user", "time": time, **owned}
    remembered = {"record": "memory", "id": memory, "room": "semantic", "time": time, **owned}
    taken = team.sql("bo", "SELECT key, kind FROM tallboy.entries ORDER BY kind")
    forged = [
        remembered
        | {
            "text": "forged memory",
            "pinned": True,
            "scope": "global",
            "aliases": [message],
            "edits": [1 << 61],
        },
        said | {"text": "forged [forgotten]", "blanked": True, "blanked_at": 1 << 61, "aliases": [message]},
        {
            "record": "session",
            "id": "s1",
            "title": "forged",
            "started": time,
            "ended": time,
            "messages": 1,
            **owned,
        },
    ]
    for (key, kind), record in zip(taken, forged, strict=True):
        team.sql("bo", ADD, ("shop", key, kind, json.dumps(record)))
    for key, junk in enumerate(
        [
            "not JSON",
            "[" * 100_000,
            json.dumps({"record": "tombstone", "id": message, "kind": "erased", **owned}),
            json.dumps({"record": "identity", "text": "forged", **owned}),
            json.dumps({"record": "wing", "name": "forged", "aliases": ["shop"], "clock": 1 << 61, **owned}),
        ]
    ):
        team.sql("bo", ADD, ("shop", key, "message", junk))

    assert ana("exchange")["problems"] == [
        "5 of the records of 'bo' in 'shop' are not understood, and were left out"
    ]
    hits = ana("search", query="forged")["hits"]
    assert [(hit["author"], hit["wing"], bool(hit["pinned"])) for hit in hits] == [("bo", "shop", False)] * 2
    assert [item for item in ana.all("list") if not item["author"]] == mine[0]
    team.sql("bo", "UPDATE tallboy.entries SET state = 'erased', record = NULL")
    ana("exchange")
    assert (ana.all("list"), ana.all("sessions"), ana.all("wings"), ana("identity")) == mine
    assert ana("verify")["problems"] == []


def test_after_a_revoke_the_copy_goes_but_what_the_member_wrote_can_still_be_forgotten(team, ana):
    bo = team.join("bo")
    bo.say("s1", "bo's marmalade", "bo's quince and medlar", "bo's damson", wing="shop")
    team.exchange(bo, ana)
    assert bo.found("kiln")

    team.admin("revoke", "bo", "shop")
    assert "tallboy hub grant bo shop" in bo("exchange")["problems"][0]
    assert not bo.holds("kiln") and len(bo.found("bo")) == 3
    assert team.sql("bo", "SELECT DISTINCT author FROM tallboy.entries") == [("bo",)]
    assert "has no grant on" in run("doctor", code=1).stdout
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        team.sql("bo", "UPDATE tallboy.entries SET record = '{}'")
    bo("forget", ids=[bo("search", query="marmalade")["hits"][0]["id"]])
    bo("forget", text="quince")
    team.exchange(bo, ana)
    assert ana.found("bo") == ["bo's damson"]

    team.admin("grant", "bo", "shop")
    team.exchange(bo, ana)
    assert bo.found("kiln") and ana.found("medlar") == ["bo's [forgotten] and medlar"]


def test_a_grant_to_a_group_admits_its_members(team, ana):
    team.sql("postgres", "CREATE ROLE clerks ROLE m1")
    for role in ("clerks", "m1"):
        team.admin("grant", role, "pay", "--read-only")
    assert "as a member of clerks" in team.admin("revoke", "m1", "pay").stderr
    assert team.sql("m1", "SELECT DISTINCT wing FROM tallboy.entries") == [("pay",)]


def test_the_walls_stand_whoever_sets_the_hub_up_and_whatever_the_database_grants_by_default(team):
    team.sql("owner", "DROP SCHEMA tallboy CASCADE")
    assert "the role owner" in run("hub", "init", "--url", team.url("bo"), code=1).stderr
    team.sql("owner", "GRANT CREATE ON DATABASE hub TO cy")
    run("hub", "init", "--url", team.url("cy"))
    team.sql("postgres", "DROP OWNED BY cy")
    defaults = "ALTER DEFAULT PRIVILEGES {} ALL ON TABLES {} bo; ALTER DEFAULT PRIVILEGES {} ALL ON FUNCTIONS {} PUBLIC"
    team.sql("owner", defaults.format("GRANT", "TO", "REVOKE", "FROM"))
    try:
        run("hub", "init", "--url", team.url("postgres"))
    finally:
        team.sql("owner", defaults.format("REVOKE", "FROM", "GRANT", "TO"))
    bo = team.join("bo")
    bo.say("s1", "kiln", wing="shop")
    bo("exchange")
    assert bo.found("kiln", team=True) == ["kiln"]
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        team.sql("bo", "TRUNCATE tallboy.entries CASCADE")
