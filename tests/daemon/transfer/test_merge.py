import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tallboy.errors import Forbidden, InvalidParams
from tallboy_daemon.store.engine import keys
from tests.support import remnants
from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import write_log
from tests.support.transfer import LONG, TOKEN, added, empty, export, fill, lines_of, pi_log, texts, view

HEADER = {
    "record": "tallboy",
    "format": 1,
    "time": "2026-05-01T00:00:00Z",
    "owner": "default",
    "user": "default",
}
OWNED = {"user": "default", "time": "2026-04-01T00:00:00Z"}
MESSAGE = {
    "record": "message",
    "id": "0" * 16,
    "wing": "w",
    "session": "s",
    "role": "user",
    "text": "hello",
} | OWNED
MEMORY = {"record": "memory", "id": "m", "room": "semantic", "text": "a note"} | OWNED
END = {"record": "end"}
PROMOTED = "We decided to always wind the warp by hand."


@given(st.text(), st.binary(min_size=32, max_size=32), st.binary(min_size=32, max_size=32))
def test_a_uid_translates_from_one_secret_to_another(key, theirs, ours):
    there, here = keys.uid("me", "pi", key, theirs), keys.uid("me", "pi", key, ours)
    assert keys.under_other_secrets(there, [theirs], [ours]) == ([here] if there != here else [])
    assert there != keys.uid("me", "pi", key)


def test_nothing_doubles_in_a_store_that_read_the_logs_first(daemon, home):
    fill(daemon, home)
    pi_log(home, "warp first", "then weft", PROMOTED)
    daemon("sync")
    weft = daemon("search", query="weft")["hits"][0]["id"]
    daemon("archive", ids=[weft])
    assert PROMOTED in texts(daemon, kind="memory")
    before, path = (texts(daemon), texts(daemon, archived=True)), export(daemon, home)
    empty(daemon, KEYWORDS_ONLY)
    assert daemon("search", query="weft")["hits"][0]["id"] != weft
    daemon("chunk", text=f"final\n{LONG} done", wing="notes")
    daemon.say("new", "only here")
    assert added(daemon("import", path=path))[:2] == (0, 0)
    assert sorted(texts(daemon) + texts(daemon, archived=True)) == sorted(
        [*before[0], *before[1], "only here"]
    )
    assert texts(daemon, archived=True) == before[1]
    assert len(daemon.all("tunnels")) == 1
    wings = {wing["name"]: (wing["aliases"], wing["private"]) for wing in daemon.all("wings")}
    assert (wings["pottery"], wings["loom"]) == ((["kiln"], False), ([], True))
    assert daemon("verify")["problems"] == []


def forget_some(daemon, words):
    daemon("forget", text=words[0])
    daemon("forget", session=session_id("doomed"))
    for word in words[2:]:
        daemon("forget", ids=[hit["id"] for hit in daemon("search", query=word, exact=True)["hits"]])


@pytest.fixture
def words(daemon, home):
    """One to blank, one in a session, one in a message that is keyed by its text, and one in a memory."""
    words = remnants.planted(7, 4)
    title = {"type": "ai-title", "aiTitle": f"About {words[0]}"}
    claude_log(home, "kept", said(f"{LONG} the code is {words[0]} today"), title)
    claude_log(home, "doomed", said(words[1]))
    pi_log(home, f"{words[0]} again", words[2], "stays", PROMOTED)
    daemon("sync")
    daemon("remember", text=f"note {words[0]}")
    daemon("remember", text=words[3])
    return words


def test_forgetting_travels(daemon, home, words):
    earlier = export(daemon, home, "earlier")
    forget_some(daemon, words)
    daemon("forget", ids=[item["id"] for item in daemon.all("list", tag="promoted")])
    after, later = texts(daemon), export(daemon, home, "later")
    assert not [word for word in words if word in (home / "later").read_text()]

    empty(daemon, KEYWORDS_ONLY)
    daemon("import", path=earlier)
    assert remnants.words_left(daemon, words) == set(words)
    assert daemon("import", path=later)["erased"] == 7
    assert daemon("import", path=later)["erased"] == 0
    assert (
        added(daemon("import", path=earlier)) == added(daemon("import", path=str(home / ".pi"))) == (0, 0, 0)
    )
    assert texts(daemon) == after
    assert remnants.words_left(daemon, words) == set()
    assert daemon("verify")["problems"] == []

    empty(daemon)
    daemon("import", path=later)
    daemon.restart(KEYWORDS_ONLY)("sync")
    assert texts(daemon) == after
    assert remnants.words_left(daemon, words) == set()


def test_another_stores_export_does_not_undo_what_was_forgotten_here(daemon, home, words):
    path = export(daemon, home)
    empty(daemon, KEYWORDS_ONLY)
    forget_some(daemon, words[:3])
    daemon("forget", ids=[item["id"] for item in daemon.all("list", tag="promoted")])
    assert added(daemon("import", path=path)) == (0, 0, 2)
    assert texts(daemon, kind="memory") == sorted([f"note {words[0]}", words[3]])
    assert not [text for text in texts(daemon, kind="drawer") if any(word in text for word in words)]


def test_a_flush_keeps_older_things_out_but_an_exports_own_flush_spares_its_items(daemon, home):
    path = str(write_log(home / "old", HEADER, MESSAGE, MEMORY, MEMORY | {"id": "in-w", "wing": "w"}, END))
    daemon("flush", scope="turns")
    daemon("flush", wing="w")
    result = daemon("import", path=path)
    assert added(result) == (0, 0, 1) and result["problems"] == [
        "what is older than a flush was left out (2)"
    ]

    daemon(
        "record", session="s", messages=[{"role": "user", "text": "old, on purpose", "time": "2020-01-01"}]
    )
    daemon("pause")
    path = export(daemon, home)
    claude_log(home, "unread", said("from before the flush"))
    empty(daemon)
    daemon("import", path=path)
    daemon.restart(KEYWORDS_ONLY)("sync")
    assert texts(daemon) == ["a note", "old, on purpose"] and not daemon("status")["paused"]


def test_users_stay_apart(daemon, home):
    fill(daemon, home)
    mine, owners, everyones = view(daemon), export(daemon, home), export(daemon, home, "all", all_users=True)
    hers = export(daemon, home, "hers", user="alice")
    with pytest.raises(Forbidden):
        daemon("import", path=everyones, user="bob")
    assert daemon("import", path=owners, user="bob")["messages"] == 7
    assert added(daemon("import", path=owners, user="bob")) == (0, 0, 0)
    assert texts(daemon, user="bob") == sorted([*texts(daemon), "for everyone"])
    assert len(daemon.all("tunnels", user="bob")) == 1
    daemon("flush", all=True, user="bob")
    daemon("import", path=export(daemon, home, "bobs", user="bob"), user="carol")
    assert view(daemon) == mine

    empty(daemon)
    daemon("import", path=hers)
    assert (texts(daemon), texts(daemon, user="alice")) == ([], ["alice says hello"])
    daemon("set_wing", path="/src/loom", private=True)
    assert "private wing" in daemon("import", path=owners, cwd="/src/kiln")["problems"][0]
    assert texts(daemon, wing="loom") == []
    daemon("import", path=owners, wing="attic", user="dave")
    assert [wing["name"] for wing in daemon.all("wings", user="dave") if wing["drawers"]] == ["attic", "loom"]


def test_what_an_export_brings_is_redacted(daemon, home):
    message = MESSAGE | {
        "text": TOKEN,
        "drawers": [[4, 0, len(TOKEN), "semantic"]],
        "changes": [[TOKEN, "", 0, 0]],
    }
    memory = MEMORY | {"text": TOKEN, "summary": TOKEN, "tags": [TOKEN], "metadata": {"a": [TOKEN]}}
    session = {"record": "session", "id": "s", "wing": "w", "title": TOKEN, "messages": 1} | OWNED
    session |= dict.fromkeys(("started", "ended"), OWNED["time"])
    identity = {"record": "identity", "text": TOKEN} | OWNED
    path = write_log(home / "x", HEADER, message, memory, session, identity, END)
    assert added(daemon("import", path=str(path))) == (1, 1, 1)
    assert daemon("identity")["text"] == daemon.all("sessions")[0]["title"] == texts(daemon)[0]
    assert not remnants.in_files(daemon, [TOKEN.encode()]) and daemon("verify")["ok"]


def test_a_faulty_export_is_refused_by_its_line_and_changes_nothing(daemon, home):
    deep = json.dumps(MEMORY)[:-1] + ', "metadata": ' + '{"a":' * 300 + "1" + "}" * 301
    faults = {
        "{broken": "not JSON",
        "[" * 100_000: "",
        deep: "nested",
        json.dumps({"record": "spell"}): "record",
        json.dumps(HEADER): "one header",
        json.dumps(MESSAGE | {"text": 5}): r"\$\.text",
        json.dumps(MESSAGE | {"id": "1; DROP TABLE items"}): r"\$\.id",
        json.dumps(MESSAGE | {"time": "yesterday"}): r"\$\.time",
        json.dumps(MESSAGE | {"role": None}): "needs a role",
        json.dumps(MESSAGE | {"turns": [["s", "w", 10**30]]}): r"\$\.turns",
        json.dumps(MESSAGE | {"drawers": [[0, 0, 2, "semantic"], [1, 3, 5, "semantic"]]}): "gap",
        json.dumps(MESSAGE | {"drawers": [[0, 0, 10**9, "semantic"]]}): "do not end",
        json.dumps(MESSAGE | {"drawers": [[0, 0, 5, "semantic"]] * 2}): "same number",
        json.dumps(MEMORY | {"salience": 7}): "salience",
    }
    path = home / "faulty"
    for line, cause in faults.items():
        path.write_text("\n".join([json.dumps(HEADER), json.dumps(MEMORY), "", line, json.dumps(END)]))
        with pytest.raises(InvalidParams, match=f"faulty: line 4: .*{cause}"):
            daemon("import", path=str(path))
    for records, cause in [
        ([HEADER, MEMORY], "line 2: the export is cut short"),
        ([HEADER, END, MEMORY], "line 3: it follows the export's end"),
        ([HEADER | {"format": 2}, END], "line 1: it has format 2"),
        ([MEMORY, END], "line 1: an export has one header"),
    ]:
        with pytest.raises(InvalidParams, match=cause):
            daemon("import", path=str(write_log(path, *records)), format="tallboy")
    assert texts(daemon) == []


def test_an_export_cannot_stop_recording_or_reach_another_user(daemon, home):
    daemon.say("s", "the owner's")
    owners = lines_of(export(daemon, home))[2]["id"]
    bob = {"user": "bob"}
    forever = {"record": "cutoff", "reason": "erased", "until": "2199-01-01T00:00:00Z"} | bob
    theirs = [MESSAGE | {"id": owners, "text": "a much longer text of bob's"}, MEMORY | {"scope": "global"}]
    lines = [{"record": "tombstone", "id": owners}, *theirs, forever]
    path = write_log(home / "x", HEADER | bob, *(line | bob for line in lines[1:] + lines[:1]), END)
    daemon("import", path=str(path), user="bob")
    assert texts(daemon) == ["the owner's"]
    log = write_log(
        home / "log.jsonl", said("later") | {"timestamp": "2150-01-01T00:00:00Z", "sessionId": "x"}
    )
    assert daemon("import", path=str(log), user="bob")["messages"] == 1
