import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tallboy import wire
from tallboy.errors import InvalidParams, NotFound
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.embedding_server import LoopbackServer, QuietHandler
from tests.support.logs import write_log

REQUEST = "The checkout cache returns stale prices after a deploy."
CAUSE = "The cache key for checkout prices leaves out the currency."
RULE = "Always include the currency in cache keys."
TURNS = [
    ("user", REQUEST),
    ("assistant", "Let me look at the checkout cache and the prices."),
    ("tool_result", "checkout cache prices currency stale " * 20),
    ("assistant", f"{CAUSE}\n```\nkey = checkout cache prices currency\n```\n" + "x = 1\n" * 200),
    ("user", f"My neighbour bought a trombone. {RULE}"),
    ("assistant", "Stale prices expire within a minute of each deploy."),
]
QUICKLY = f"{KEYWORDS_ONLY}[compaction]\nquiet_minutes = 0.001\n"


def record(daemon, session="s", turns=TURNS, **more):
    messages = [{"role": role, "text": text, "id": text[:60], **more} for role, text in turns]
    return daemon("record", session=session, wing="shop", messages=messages)


def summaries(daemon):
    return {memory["session"]: memory for memory in daemon.all("list", tag="summary")}


def test_a_summary_quotes_the_goal_and_the_outcome_and_names_their_turns(daemon):
    record(daemon)
    summary = daemon("compact", session="s")
    lines = summary["text"].split("\n")
    assert (
        lines[:2] == [REQUEST, CAUSE]
        and "trombone" not in summary["text"]
        and "Let me" not in summary["text"]
    )
    said = {message["id"]: message["text"] for message in daemon.all("transcript", session="s")}
    assert all(any(line in said[turn] for turn in summary["metadata"]["turns"]) for line in lines)
    assert (summary["kind"], summary["wing"], summary["session"], len(said)) == ("memory", "shop", "s", 6)
    assert daemon("search", query="checkout cache stale prices currency")["hits"][0]["kind"] == "drawer"
    assert summary["id"] in daemon("context", wing="shop")["ids"]

    record(
        daemon,
        turns=[("assistant", f"Shipped: the currency {word} is in the key.") for word in ("symbol", "unit")],
    )
    assert daemon("compact", session="s")["id"] == summary["id"]
    assert summaries(daemon)["s"]["time"] > summary["time"] and len(daemon.all("list", tag="summary")) == 1
    daemon("forget", ids=summary["metadata"]["turns"][:1])
    assert summaries(daemon) == {}


def test_deleting_the_turns_keeps_the_summary_and_what_was_promoted_for_good(daemon):
    record(daemon)
    summary = daemon("compact", session="s", delete_turns=True)
    assert record(daemon)["recorded"] == 0
    assert {item["text"] for item in daemon.all("list")} == {summary["text"], RULE}
    assert summary["id"] in daemon("context", wing="shop")["ids"]
    assert daemon("compact", session="s")["text"] == summary["text"]
    record(daemon, turns=[("user", "Next we translate the invoice templates.")])
    assert daemon("compact", session="s")["text"] == "Next we translate the invoice templates."
    assert daemon("get", id=summary["id"])["text"] == summary["text"]


def test_deleting_the_turns_spares_those_that_a_fork_shares(daemon, home):
    def log(session, *texts):
        said = ({"uuid": text, "message": {"role": "user", "content": text}} for text in texts)
        records = (each | {"type": "user", "sessionId": session} for each in said)
        write_log(home / f".claude/projects/shop/{session}.jsonl", *records)

    log("parent", REQUEST)
    log("fork", REQUEST, CAUSE)
    daemon("sync")
    daemon("compact", session="fork", delete_turns=True)
    assert [message["text"] for message in daemon.all("transcript", session="parent")] == [REQUEST]
    assert [drawer["text"] for drawer in daemon.all("list", kind="drawer")] == [REQUEST]


def test_a_compacted_session_can_be_told_what_it_said_before(daemon):
    record(daemon)
    asked = {"query": "stale checkout prices", "wing": "shop", "session": "s"}
    assert REQUEST not in daemon("context", **asked)["text"]
    daemon("compact", session="s")
    assert REQUEST in daemon("context", **asked)["text"]
    assert daemon("context", **asked)["text"] == ""


def test_what_cannot_be_summarised_is_named_and_kept(daemon):
    record(daemon, "tools", [("tool_result", "exit 0")])
    with pytest.raises(InvalidParams, match="tools"):
        daemon("compact", session="tools", delete_turns=True)
    for params in ({"session": "nonesuch"}, {"session": "tools", "user": "guest"}):
        with pytest.raises(NotFound):
            daemon("compact", **params)
    assert daemon("stats")["drawers"] == 1
    record(daemon, "short", [("user", "hi")])
    assert daemon("compact", session="short")["text"] == "hi"


def test_quiet_sessions_are_summarised_unless_trivial_old_or_forgotten(unstarted):
    daemon = unstarted.start(QUICKLY)
    record(daemon, "trivial", [("user", f"Rename variable number {n}.") for n in range(6)])
    record(daemon, "old", time="2024-01-01T00:00:00Z")
    record(daemon)
    summary = eventually(lambda: summaries(daemon).get("s"))
    daemon("forget", ids=[summary["id"]])
    record(daemon, turns=[("user", "Does the cache need warming?")])
    record(daemon, "later")
    eventually(lambda: summaries(daemon).get("later"))
    assert list(summaries(daemon)) == ["later"]
    assert daemon("compact", session="s")["id"] != summary["id"]  # Its tombstone would erase it elsewhere.


class Ollama(QuietHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        status, body = self.server.answer(request)
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())


@pytest.fixture
def ollama(unstarted):
    with LoopbackServer(Ollama) as server:
        unstarted.start(f'{KEYWORDS_ONLY}[compaction]\nollama_model = "tiny"\nollama_url = "{server.url}"\n')
        record(unstarted)
        yield server


def test_ollama_writes_the_summary_if_it_can(unstarted, ollama):
    ollama.answer = lambda _: (200, '{"response": " A cache key was fixed. "}')
    summary = unstarted("compact", session="s")
    assert (summary["text"], summary["metadata"]["method"]) == ("A cache key was fixed.", "ollama/tiny")
    assert ollama.requests[0]["model"] == "tiny" and f"\n{REQUEST}\n" in ollama.requests[0]["prompt"]
    for failure in [(404, "{}"), (200, "<html>"), (200, '{"response": ""}')]:
        ollama.answer = lambda _, failure=failure: failure
        assert unstarted("compact", session="s")["text"].startswith(REQUEST)


def test_text_erased_while_a_summary_is_written_stays_out_of_it(unstarted, ollama):
    erased = threading.Event()

    def echo(request):
        erased.wait(60)
        return 200, json.dumps({"response": request["prompt"].split("My neighbour")[1]})

    ollama.answer = echo
    with ThreadPoolExecutor() as pool, closing(wire.Connection(timeout=120)) as connection:
        summary = pool.submit(connection.call, "compact", {"session": "s"})
        eventually(lambda: ollama.requests)
        unstarted("forget", text="trombone")
        erased.set()
        assert summary.result()["text"].startswith("bought a [forgotten]")
