"""Every method in the table is aimed at what its caller may not see, with every parameter that can aim it.

A new method is called without any change here, unless it has a required parameter that `Caller.own` lacks.
"""

import contextlib
import json
from itertools import count

import msgspec
import pytest

from tallboy import wire
from tallboy.errors import InvalidParams, NotFound, TallboyError
from tallboy.methods import METHODS
from tests.support.claude import claude_log, said, session_id
from tests.support.embedding_server import EmbeddingServer

MARK = "walledoff"
"""In every hidden text, and in the names of the wing, session and source that no call names."""
TOPIC = "We decided that the kiln must always cool overnight before the glaze firing"


def hide(daemon, home, user):
    """Fill two private wings. Returns the parameters that aim at the first."""
    call = lambda method, **params: daemon(method, user=user, **params)  # noqa: E731
    for name in (MARK, "vault"):
        edit = {"file_path": f"/{MARK}/kiln.py"}
        for line in (f"{TOPIC}, says {MARK}.", f"The glaze firing is on Friday, says {MARK}."):
            daemon.say(f"{name}-session", line, user=user, cwd=f"/src/{name}", agent="claude-code")
        work = {
            "tool_call": f"Bash\ncommand: make {MARK}",
            "tool_result": f"Exit code 2\n{MARK} [redacted:token]\nerror: the kiln door is open",
        }
        for role, text in work.items():
            daemon.say(f"{name}-work", text, role=role, user=user, cwd=f"/src/{name}", agent="claude-code")
        call("chunk", text=f"{TOPIC}: {MARK} manual", wing=name, source=f"/{name}/manual.md")
        memory = call(
            "remember", text=f"{TOPIC}. {MARK}", wing=name, type="file_change", metadata=edit, pinned=True
        )
        note = call("remember", text=f"{MARK} note", wing=name, scope="session", session=f"{name}-session")
        call("compact", session=f"{name}-session")
        drawer, archived = call("list", session=f"{name}-session", kind="drawer")["items"]
        tunnel = call("tunnel", a=drawer["id"], b=memory["id"])
        call("archive", ids=[archived["id"]])
        call("search", query=f"kiln {MARK}", wing=name)
        call("set_wing", wing=name, private=True)
    daemon("sync", embeddings=True)
    ids = [drawer["id"], drawer["message"], archived["id"], memory["id"], note["id"]]
    (home / "chat.txt").write_text("User: an import\n")
    return {
        "id": [*ids, tunnel["id"]],
        **dict.fromkeys(("a", "b", "at", "supersedes"), ids),
        **dict.fromkeys(("wing", "into", "name"), ("vault",)),
        "ids": [[id] for id in ids],
        "session": ["vault-session"],
        "source": ["/vault/manual.md"],
        "text": ["kiln"],
        "query": [TOPIC, "kiln", "make"],
        "before": ["2199-01-01"],
        "scope": ["turns", "session", "user", "global"],
        "agent": ["claude-code"],
        "threshold": [0],
        "around": [5],
        "group": ["session"],
    }


def snapshot(daemon, user):
    def call(method, /, **params):
        return daemon.all(method, user=user, client="dashboard", **params)

    places = [{"wing": wing} for wing in ("vault", MARK)]
    filters = [
        more | place for place in places for more in ({}, {"archived": True}, {"session": "vault-session"})
    ]
    items = [{**item, "salience": None} for each in filters for item in call("list", **each)]
    queries = [entry["query"] for entry in call("audit", method="search") if entry["wing"] in ("vault", MARK)]
    others = [call(method, **place) for method in ("wings", "sessions", "tunnels") for place in places]
    return items, [query for query in queries if MARK in (query or "")], others


class Caller:
    def __init__(self, daemon, home, **who):
        self.daemon, self.home, self.who, self.numbers = daemon, home, who, count()

    def own(self):
        """Harmless values for the required parameters, made afresh since some calls erase them."""
        wing, other = (f"mine{next(self.numbers)}" for _ in range(2))
        self.daemon.say(wing, f"{TOPIC}, I hear.", wing=wing, **self.who)
        a, b = (self.daemon("remember", text=TOPIC, wing=name, **self.who)["id"] for name in (wing, other))
        return {
            "id": a,
            "a": a,
            "b": b,
            "ids": [a],
            "wing": wing,
            "into": other,
            "name": f"new {wing}",
            "session": wing,
            "messages": [{"role": "user", "text": "hello"}],
            "text": "hello",
            "query": TOPIC,
            "error": "error: the kiln door is open",
            "path": str(self.home / "chat.txt"),
        }

    def calls(self, method, aims):
        """The parameters of a plain call, and of one for each way to aim it."""
        fields, own = msgspec.structs.fields(METHODS[method]), self.own()
        plain = {field.encode_name: own[field.name] for field in fields if field.required}
        plain |= {"text": "hello"} if method == "chunk" else {}
        variants = [{}]
        for field in fields:
            values = aims.get(field.name, [True] if field.type in (bool, bool | None) else [])
            variants += [{field.encode_name: value} for value in values]
        for variant in variants:
            # What it writes goes to a new file each time.
            path = (
                {"path": str(self.home / f"out{next(self.numbers)}")}
                if method in ("export", "backup")
                else {}
            )
            yield plain | variant | path | self.who

    def reveals(self, method, params):
        """All that a call gives its caller."""
        try:
            reply = self.daemon(method, **params)
        except TallboyError as error:
            assert error.code != TallboyError.code, error
            return MARK if MARK in str(error) else ""  # It may repeat the id that it was given.
        written = self.home.joinpath(reply["path"]).read_text(errors="replace") if "path" in reply else ""
        return json.dumps(reply) + written


@pytest.mark.parametrize(
    "who",
    [{"user": "al"}, {"cwd": "/src/elsewhere"}],
    ids=["another user", "a private wing"],
)
def test_no_method_reaches_over_a_wall(unstarted, home, who):
    victim = "alice"  # The owner, whose wings also hold the global items that everyone reads.
    with EmbeddingServer() as server, contextlib.ExitStack() as stack:
        daemon = unstarted.start(
            f'user = "{victim}"\n[embedding]\nprovider = "openai"\nmodel = "m"\nurl = "{server.url}/v1"\n'
        )
        caller = Caller(daemon, home, **who)
        caller.own()
        counts = [
            daemon(method, **who) | {"bytes": 0} for method in ("stats", "wings", "sessions", "tunnels")
        ]
        aims = hide(daemon, home, victim)
        assert counts == [
            daemon(method, **who) | {"bytes": 0} for method in ("stats", "wings", "sessions", "tunnels")
        ]
        listener = stack.enter_context(contextlib.closing(wire.Connection(timeout=60)))
        listener.call("subscribe", who)
        before, secrets = snapshot(daemon, victim), [MARK, *aims["a"]]
        assert len(before[0]) >= 12 and len(before[1]) == 2

        for method in sorted(METHODS.keys() - {"subscribe"}, key=lambda name: name in ("forget", "flush")):
            for params in caller.calls(method, aims):
                revealed = caller.reveals(method, params)
                assert not [secret for secret in secrets if secret in revealed], (method, params)
            daemon("resume", **who)
            daemon("resume", agent="claude-code")
            assert snapshot(daemon, victim) == before, method

        daemon("search", query="kiln", user=victim, wing=MARK)
        daemon.say(f"{MARK}-session", "one more", user=victim)
        daemon("archive", ids=aims["a"][:1], user=victim)
        daemon("flush", wing=MARK, user=victim)
        last = daemon("remember", text="the last event", **who)["id"]
        while last not in (event := listener.readline().decode()):
            assert not [secret for secret in secrets if secret in event]


def test_hidden_things_look_unknown(daemon):
    daemon.say("hers", "kiln", user="alice")
    (drawer,) = daemon.all("list", user="alice")
    for params in ({"ids": [drawer["id"]]}, {"session": "hers"}):
        with pytest.raises(NotFound):
            daemon("forget", user="al", **params)
    with pytest.raises(InvalidParams):
        daemon("flush", all=True, user="")


def test_a_sessions_note_is_read_only_by_calls_that_name_the_session(daemon, home):
    note = daemon("remember", text=f"{TOPIC}. {MARK}", scope="session", session="noting", pinned=True)["id"]
    aims = {"id": [note], "a": [note], "supersedes": [note], "scope": ["session"], "session": ["other"]}
    caller = Caller(daemon, home)
    for method in METHODS.keys() - {"subscribe", "export", "backup", "forget", "flush", "pause"}:
        for params in caller.calls(method, aims):
            assert MARK not in caller.reveals(method, params), (method, params)
    assert [item["id"] for item in daemon.all("list", session="noting")] == [note]


def test_a_fork_elsewhere_does_not_show_what_it_inherited_from_a_private_wing(daemon, home):
    claude_log(home, "parent", secret := said(f"{TOPIC}, says {MARK}.", cwd="/src/vault"))
    daemon("sync")
    daemon("set_wing", wing="vault", private=True)
    claude_log(home, "fork", secret | {"cwd": "/src/open"}, said("Go on.", cwd="/src/open", second=1))
    daemon("sync")
    fork = {"session": session_id("fork"), "cwd": "/src/open"}
    for method in ("transcript", "list", "sessions", "compact", "context", "forget"):
        assert MARK not in json.dumps(daemon(method, **fork)), method
    assert len(daemon.found(MARK, wing="vault")) == 1


@pytest.mark.parametrize("mark", ["private", "excluded"])
def test_a_session_of_another_wing_carries_nothing_out_of_a_guarded_one(daemon, mark):
    daemon("remember", text="Dear diary", wing="diary")
    daemon("set_wing", wing="diary", **{mark: True})
    daemon("record", session="s", wing="shop", messages=[{"role": "user", "text": "The till is slow"}])
    with pytest.raises(InvalidParams, match="another wing"):
        daemon("record", session="s", wing="diary", messages=[{"role": "user", "text": "I sold the llama"}])
    assert [message["text"] for message in daemon.all("transcript", session="s")] == ["The till is slow"]


def test_an_openclaw_subscriber_hears_nothing_of_a_private_wing(daemon):
    daemon("remember", text="Dear diary", wing="diary")
    daemon("set_wing", wing="diary", private=True)
    with contextlib.closing(wire.Connection(timeout=60)) as listener:
        listener.call("subscribe", {"session_keys": ["main"]})
        daemon("remember", text="I sold the llama", wing="diary")
        daemon("remember", text="The till is slow", wing="shop")
        assert json.loads(listener.readline())["params"]["wing"] == "shop"
