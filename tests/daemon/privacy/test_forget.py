import contextlib
import json
from datetime import UTC, datetime

import pytest

from tallboy import wire
from tallboy.errors import Forbidden, InvalidParams, NotFound
from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.logs import append, jsonl
from tests.support.remnants import in_files, planted, words_left

LONG = " ".join(planted("long", 142))  # Four drawers.


def texts(daemon, **filters):
    return sorted(item["text"] for item in daemon.all("list", **filters))


def transcript(daemon, session):
    return [message["text"] for message in daemon.all("transcript", session=session)]


def drawers(daemon):
    return {item["id"]: item["text"] for item in daemon.all("list", kind="drawer")[::-1]}


def said_now(text, **more):
    return said(text, **more) | {"timestamp": datetime.now(UTC).isoformat()}


def test_a_wrong_selector_erases_nothing(daemon):
    daemon.say("s", "precious  words", wing="shop")
    for params in ({}, {"wing": "shop"}, {"ids": []}, {"text": ""}, {"text": " "}, {"before": "soon"}):
        with pytest.raises(InvalidParams):
            daemon("forget", **params)
    with pytest.raises(InvalidParams, match="exactly one"):
        daemon("forget", session="s", text="precious")
    for params in ({}, {"all": False}, {"wing": " "}, {"wing": "shop", "all": True}, {"wing": "."}):
        with pytest.raises(InvalidParams):
            daemon("flush", **params)
    with pytest.raises(NotFound):
        daemon("forget", ids=[*drawers(daemon), "unknown"])
    for method, params in [
        ("forget", {"text": "Precious"}),
        ("forget", {"source": "%"}),
        ("flush", {"wing": "sho"}),
    ]:
        receipt = daemon(method, **params)
        assert receipt.pop("other_spellings") == ("text" in params)
        assert not any(receipt.values())
    assert daemon("forget", session="s", wing="sho")["messages"] == 0
    assert texts(daemon) == ["precious  words"]


def test_a_drawer_takes_its_overlap_along_and_the_others_keep_their_ids(daemon):
    daemon.say("s", LONG)
    first, second, third, fourth = before = drawers(daemon)
    memory = daemon("remember", text="linked")["id"]
    for end in (first, fourth):
        daemon("tunnel", a=end, b=memory)
    receipt = daemon("forget", ids=[second])
    assert (receipt["messages"], receipt["drawers"], receipt["tunnels"]) == (1, 3, 1)
    assert transcript(daemon, "s") == [f"{LONG[:700]}[forgotten]{LONG[1500:]}"]
    assert list(drawers(daemon)) == [first, third, fourth] and drawers(daemon)[fourth] == before[fourth]
    assert [tunnel["a"] for tunnel in daemon.all("tunnels")] == [fourth]
    assert words_left(daemon, LONG[700:1500].split()[1:-1]) == set()
    assert daemon.found(f"{LONG[680:700]}[forgotten]{LONG[1500:1519]}", exact=True)
    daemon("forget", ids=[first, third, fourth])
    assert daemon.all("sessions") == []


def test_a_text_goes_also_where_it_spans_drawers_and_stays_gone_when_the_log_is_read_again(daemon, home):
    secret = LONG[600:1650]
    log = claude_log(home, "s", said(LONG), said(f"again: {secret}!", second=1))
    receipt = daemon("forget", text=secret)
    assert (receipt["messages"], receipt["remaining"]) == (2, [str(log)])
    expected = [LONG.replace(secret, "[forgotten]"), "again: [forgotten]!"]
    assert transcript(daemon, session_id("s")) == expected
    log.unlink()
    claude_log(home, "s", said("earlier"), said(f"{LONG} and more", key=LONG), said(f"again: {secret}!"))
    fork = claude_log(home, "fork", said(LONG))
    daemon("sync")
    assert transcript(daemon, session_id("fork")) == expected[:1]
    assert words_left(daemon, secret.split()[1:-1]) == set()
    append(fork, jsonl(said_now(f"On purpose: {secret}")))
    daemon("sync")
    assert transcript(daemon, session_id("fork"))[-1] == f"On purpose: {secret}"


def test_a_text_goes_from_everything_that_can_hold_it(daemon, home):
    word = 'zq"pässword\\%_1'
    edit = [
        {
            "type": "tool_use",
            "id": "t",
            "name": "Write",
            "input": {"file_path": f"/{word}/a.py", "content": ""},
        }
    ]
    title = {"type": "custom-title", "customTitle": f"On {word}", "sessionId": session_id("s")}
    claude_log(home, "s", said("hello"), said(edit, "edit", "assistant"), title)
    memory = daemon("remember", text=f"a {word}", summary=f"b {word}", tags=[word], metadata={word: [word]})[
        "id"
    ]
    daemon("archive", ids=[daemon("remember", text=f"archived {word}")["id"]])
    daemon("remember", text=f"note {word}", scope="session", session="noting")
    daemon("remember", text=f"global {word}", scope="global")
    daemon("chunk", text=f"document {word}")
    daemon("identity", text=f"I am {word}")
    daemon("search", query=f"{'x' * 190}{word}", wing="nowhere")
    assert daemon("forget", text=word, user="al")["memories"] == 0
    assert daemon("forget", text=word)["memories"] == 4
    kept = daemon("get", id=memory)
    assert [kept[name] for name in ("text", "summary", "tags")] == [
        "a [forgotten]",
        "b [forgotten]",
        ["[forgotten]"],
    ]
    assert kept["metadata"] == {"[forgotten]": ["[forgotten]"]}
    assert daemon("identity")["text"] == "I am [forgotten]"
    assert [session["title"] for session in daemon.all("sessions")] == ["On [forgotten]"]
    assert [change["path"] for change in daemon.all("file_changes")] == ["/[forgotten]/a.py"]
    assert texts(daemon, archived=True) == ["archived [forgotten]"]
    assert in_files(daemon, ["päss".encode(), b"assword"]) == set()


def test_a_text_that_only_the_identity_holds_is_counted(daemon):
    daemon("identity", text="I live at Larch Lane")
    assert daemon("forget", text="Larch Lane", dry_run=True)["others"] == 1


def test_forks_lose_what_they_inherited_and_others_keep_what_they_said(daemon, home):
    shared = said("the vault is behind the painting")
    logs = [claude_log(home, "parent", shared), claude_log(home, "fork", shared, said("go on", second=1))]
    claude_log(home, "echo", said("the vault is behind the painting", key="another"))
    daemon.say("hers", "the vault is behind the painting", user="alice")
    receipt = daemon("forget", session=session_id("parent"))
    assert (receipt["forks"], receipt["also_in"]) == ([session_id("fork")], [session_id("echo")])
    assert receipt["remaining"] == sorted(map(str, logs))
    claude_log(home, "later fork", shared, said("and on", second=2))
    daemon("sync")
    assert [transcript(daemon, session_id(name)) for name in ("fork", "later fork")] == [
        ["go on"],
        ["and on"],
    ]
    assert len(daemon.found("painting")) == len(daemon.found("painting", user="alice")) == 1


def test_a_wing_narrows_every_selector(daemon):
    for wing in ("a", "b"):
        daemon.say(f"in {wing}", "one pin", wing=wing)
        daemon("chunk", text="manual", source="manual.md", wing=wing)
    with pytest.raises(NotFound):
        daemon("forget", ids=[daemon.all("list", wing="b")[0]["id"]], wing="a")
    assert daemon("forget", text="pin", wing="a")["also_in"] == ["in b"]
    daemon("forget", source="manual.md", wing="a")
    assert texts(daemon, wing="a") == ["one [forgotten]"]
    daemon("forget", before="2199-01-01", wing="a")
    assert texts(daemon) == ["manual", "one pin"]


@pytest.mark.parametrize(
    ("method", "selector"),
    [("flush", {"wing": "kiln"}), ("flush", {"all": True}), ("forget", {"before": "2199-01-01"})],
)
def test_a_cutoff_covers_logs_not_read_yet_but_not_what_is_said_later(daemon, home, method, selector):
    daemon(method, **selector)
    this_second = said("later") | {"timestamp": datetime.now(UTC).isoformat(timespec="seconds")}
    claude_log(home, "s", said("from before"), this_second)
    claude_log(home, "other", said("elsewhere", cwd="/src/other"))
    daemon("sync")
    assert texts(daemon) == (["elsewhere", "later"] if "wing" in selector else ["later"])


def test_a_flushed_user_leaves_no_name_behind_and_similar_users_stay(daemon, home):
    wing, session, source, asking = names = planted("names", 4)
    daemon.say(session, "hello", user="al", cwd=f"/src/{wing}")
    daemon("chunk", text="manual", source=source, wing=wing, user="al")
    daemon("context", query="hello manual", session=asking, wing=wing, user="al")
    daemon("rename_wing", wing=wing, name="renamed", user="al")
    daemon("set_wing", path="/src/secret", excluded=True, user="al")
    daemon.say("s", "hello", user="alice")
    daemon("archive", ids=[daemon("remember", text="hidden", user="alice")["id"]], user="alice")
    assert daemon.all("users", limit=1) == [
        {"name": "al", "drawers": 2, "memories": 0},
        {"name": "alice", "drawers": 1, "memories": 1},
    ]
    daemon("flush", all=True, user="al", cwd=f"/src/{wing}")
    assert daemon.all("audit", user="al")[0]["method"] == "flush"
    assert words_left(daemon, names) == set()
    assert [user["name"] for user in daemon.all("users")] == ["alice"]
    assert daemon.say("t", "excluded still", user="al", cwd="/src/secret")["recorded"] == 0


def test_global_items_are_the_owners_to_erase_and_only_by_name(daemon):
    id = daemon("remember", text="for everyone", scope="global", wing="shop")["id"]
    for method, params in [
        ("forget", {"ids": [id]}),
        ("flush", {"scope": "global"}),
        ("archive", {"ids": [id]}),
    ]:
        with pytest.raises(Forbidden):
            daemon(method, user="al", **params)
    with pytest.raises(Forbidden):
        daemon("users", user="al")
    daemon("flush", wing="shop")
    daemon("flush", all=True)
    assert daemon.found("everyone", user="al") == ["for everyone"]
    daemon("forget", ids=[id])
    assert [entry["query"] for entry in daemon.all("audit", method="search", user="al")] == [None]


def test_archiving_hides_and_restoring_brings_back(daemon):
    daemon.say("s", "the kiln is hot")
    ids = [
        daemon("remember", text="the kiln needs a new door")["id"],
        daemon.all("transcript", session="s")[0]["id"],
    ]
    assert [daemon("archive", ids=ids)["changed"] for _ in range(2)] == [2, 0]
    assert (
        daemon.found("kiln")
        == texts(daemon)
        == daemon("context", query="kiln door", wing="default")["ids"]
        == []
    )
    assert len(daemon.found("kiln", archived=True)) == 2
    assert daemon("restore", ids=ids)["changed"] == len(daemon.found("kiln")) == 2


def test_subscribers_hear_of_it(daemon):
    daemon.say("s", "hello", wing="shop")
    (id,) = drawers(daemon)
    with contextlib.closing(wire.Connection(timeout=60)) as listener:
        listener.call("subscribe", {})
        daemon("archive", ids=[id])
        daemon("forget", session="s")
        events = [json.loads(listener.readline())["params"] for _ in range(2)]
    assert [(e["type"], e["wing"], e["ids"]) for e in events] == [
        ("changed", "shop", [id]),
        ("erased", "shop", [id]),
    ]


def test_what_is_said_during_a_pause_is_never_recorded(unstarted, home):
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/chats"\nformat = "text"\n')
    (home / "chats").mkdir()
    (undated := home / "chats" / "chat.txt").write_text("User: undated before\n")
    log = claude_log(home, "s", said_now("before"))
    assert daemon("pause") == {"paused": True} == daemon("resume", user="al")
    daemon("context", query="a zqpaused prompt")
    assert daemon.say("t", "zqpaused")["recorded"] == 0
    daemon.stop()
    append(log, jsonl(said_now("zqpaused", key=1), said_now("before, and zqpaused", key="before")))
    append(undated, b"Assistant: zqpaused\n")
    assert daemon.start(daemon.config)("status")["paused"]
    assert daemon("resume") == {"paused": False}
    claude_log(home, "fork", *map(json.loads, log.read_text().splitlines()), said_now("after"))
    append(undated, b"User: undated after\n")
    daemon("sync")
    assert [text.split()[-1] for text in texts(daemon)] == ["after", "before", "after", "before"]
    assert in_files(daemon, [b"zqpaused"]) == set()


def test_retention_erases_old_turns_and_keeps_summaries_and_memories(daemon, home):
    (word,), decision = (
        planted("old", 1),
        "We decided that the kiln must always cool overnight before firing.",
    )
    log = claude_log(
        home, "s", said(decision), said([{"type": "thinking", "thinking": word}], "t", "assistant")
    )
    daemon("sync")
    daemon("compact", session=session_id("s"))
    daemon.say("t", "recent")
    daemon.restart(KEYWORDS_ONLY + "[recording]\nretention_days = 30\n")
    eventually(lambda: not words_left(daemon, [word]))
    assert texts(daemon, kind="drawer") == ["recent"]
    assert texts(daemon, kind="memory") == [decision, decision], "the summary and the promoted memory"
    assert daemon("forget", source=str(log))["memories"] == 2
