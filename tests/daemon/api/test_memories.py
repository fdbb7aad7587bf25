import pytest

from tallboy.errors import Forbidden, InvalidParams, NotFound
from tests.support.daemon import KEYWORDS_ONLY, eventually


def test_a_memory_keeps_its_fields_and_is_found_by_summary_and_tag(daemon):
    fields = {
        "type": "decision",
        "summary": "storage choice",
        "tags": ["backend"],
        "metadata": {"votes": [3, 1]},
    }
    item = daemon("remember", text="We use Postgres.", wing="shop", **fields)
    assert item.items() >= (fields | {"kind": "memory", "scope": "user", "wing": "shop"}).items()
    assert daemon.found("storage") == daemon.found("backend", tag="backend") == ["We use Postgres."]
    assert daemon.found("postgres", type="tool_usage") == []


def test_an_edit_replaces_the_old_words(daemon):
    item = daemon("remember", text="deploy on friday", summary="cadence", tags=["ops"])
    edited = daemon("update", id=item["id"], text="deploy on monday", summary="")
    assert (edited["id"], edited["summary"], edited["tags"]) == (item["id"], None, ["ops"])
    assert daemon.found("friday") == daemon.found("cadence") == []
    assert daemon.found("monday") == ["deploy on monday"]


def test_a_drawer_cannot_be_edited(daemon):
    (id,) = daemon("chunk", text="as it was said")["ids"]
    with pytest.raises(InvalidParams, match="verbatim"):
        daemon("update", id=id, text="otherwise")
    assert daemon("update", id=id, room="reflective")["room"] == "reflective"
    assert daemon("stats")["rooms"]["reflective"] == 1


def test_a_superseded_memory_names_its_successor(daemon):
    old = daemon("remember", text="port 80")
    new = daemon("remember", text="port 443", supersedes=old["id"])
    assert daemon("get", id=old["id"])["superseded_by"] == new["id"]
    with pytest.raises(NotFound):
        daemon("remember", text="port 8080", supersedes="nothing")
    assert daemon("stats")["memories"] == 2


def test_salience_fades_unless_pinned_and_nothing_is_deleted(unstarted):
    daemon = unstarted.start(KEYWORDS_ONLY + "[memories]\nhalf_life_days = 0.0000001")
    pinned, loose = (daemon("remember", text="note", pinned=pin) for pin in (True, False))
    eventually(lambda: daemon("get", id=loose["id"])["salience"] == 0)
    assert daemon("get", id=pinned["id"])["salience"] == pinned["salience"] > 0


def test_scopes_decide_who_finds_a_memory(daemon):
    daemon("remember", text="note for one session", scope="session", session="s", wing="a")
    daemon("remember", text="note for everyone", scope="global", wing="b")
    daemon("remember", text="note for every wing")
    assert sorted(daemon.found("note", wing="a")) == ["note for every wing", "note for everyone"]
    assert daemon.found("note", session="s") == ["note for one session"]
    assert daemon.found("note", user="guest") == ["note for everyone"]
    with pytest.raises(Forbidden):
        daemon("remember", text="mine now", scope="global", user="guest")
    with pytest.raises(InvalidParams, match="session"):
        daemon("remember", text="whose?", scope="session")


def test_secrets_are_redacted_in_every_field(daemon):
    token = "ghp_" + "a1B2" * 9
    item = daemon(
        "remember", text=token, summary=token, tags=[token], metadata={"a": [token], "password": "x9!kq2Lmz"}
    )
    assert token not in repr(item)
    assert "x9!kq2Lmz" not in repr(item)


def test_a_blank_memory_is_refused(daemon):
    kept = daemon("remember", text="Tabs, not spaces")
    for method, params in (("remember", {"text": ""}), ("update", {"id": kept["id"], "text": " \n"})):
        with pytest.raises(InvalidParams, match="`text`"):
            daemon(method, **params)
    assert [item["text"] for item in daemon.all("list")] == ["Tabs, not spaces"]
