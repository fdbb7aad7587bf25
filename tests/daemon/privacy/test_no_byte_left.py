"""Each selector erases its own planted words from one store, and every byte of our files is scanned."""

import json
import os
import stat
from datetime import UTC, datetime

from tests.support.claude import claude_log, said, session_id, tool_result
from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl
from tests.support.remnants import hidden_values, in_files, planted, reading, vectors_of, words_left

USERS = ("default", "alice", "al")
TOPICS = {
    "ids": "water the tomato seedlings",
    "session": "rotate the database certificates",
    "source": "tune the violin and the cello",
    "wing": "file the quarterly tax return",
    "turns": "wax the skis for the race",
    "old": "feed the goats and chickens",
    "hers": "proofread the wedding invitations",
    "his": "calibrate the telescope mirror",
    "note": "knead the sourdough bread",
    "shared": "inspect the bridge for rust",
    "durable": "translate the French poems",
    "agent": "sharpen the chisels",
    "pasted": "book the ferry to Norway",
}


class Victim:
    """A session in a Claude Code log, or recorded through the socket, or a memory. Its words are its own."""

    def __init__(self, daemon, name, user="default"):
        self.daemon, self.name, self.user = daemon, name, user
        self.words, self.session, self.topic = planted(name, 900), None, TOPICS[name]

    def turns(self):
        one, two, *rest = self.words
        return [
            f"We decided that {one} must always {self.topic} before {two} does.",
            f"From now on {one} will {self.topic} first, and {two} waits.",
            " ".join(rest),
        ]

    def in_log(self, home, year=2026):
        question, answer, output = self.turns()
        edit = {"file_path": f"/src/{self.words[2]}.py", "old_string": "a", "new_string": "b"}
        call = [{"type": "tool_use", "id": self.name, "name": "Edit", "input": edit}]
        records = [
            said(question),
            said(answer, role="assistant"),
            said(call, f"call {self.name}", "assistant"),
        ]
        records.append(tool_result(output, self.name))
        for record in records:
            record.update(cwd=f"/src/{self.name}", timestamp=f"{year}-05-01T10:00:00Z")
        self.session = session_id(self.name)
        title = {"type": "custom-title", "customTitle": f"About {self.words[0]}", "sessionId": self.session}
        self.log = claude_log(home, self.name, *records, title)
        return self

    def recorded(self, **more):
        self.session = self.name
        messages = [
            {"role": r, "text": t}
            for r, t in zip(("user", "assistant", "tool_result"), self.turns(), strict=True)
        ]
        self.call("record", session=self.name, wing=self.name, messages=messages, **more)
        if self.user != "default":
            self.call("identity", text=f"I am {self.words[3]}.")
        return self

    def remembered(self, **where):
        text, summary, _ = self.turns()
        self.words = self.words[:6]
        fields = {"tags": [self.words[2]], "metadata": {self.words[3]: 1, "file_path": self.words[4]}}
        self.call(
            "remember", text=text, summary=f"{summary} {self.words[5]}", type="file_change", **fields, **where
        )
        self.where = where
        return self

    def call(self, method, **params):
        return self.daemon(method, user=self.user, **params)

    def use(self):
        """Have it summarised, found and served."""
        where = {"session": self.where.get("session")} if not self.session else {}
        if self.session:
            assert self.words[0] in self.call("compact", session=self.session)["text"]
        hits = self.call("search", query=self.words[0], **where)["hits"]
        assert self.words[0] in hits[0]["text"]
        asking = where if where.get("session") else {"session": f"asking about {self.name}"}
        block = self.call(
            "context", query=f"Does {self.words[0]} {self.topic}?", wing=hits[0]["wing"], **asking
        )
        assert self.words[0] in block["text"]
        self.call("search", query=self.words[:2][-1], wing="nowhere", kind="drawer")  # It serves nothing.


def everything(daemon):
    pages = [daemon.all("list", user=user, limit=1000) for user in USERS]
    pages.append(daemon.all("list", session="noting", limit=1000))
    return {item["id"]: item["text"] for page in pages for item in page}


def test_each_selector_leaves_no_byte_and_all_else_intact(on_each_route, home, subtests):
    daemon = on_each_route.start("")
    logged = {
        name: Victim(daemon, name).in_log(home) for name in ("ids", "session", "source", "wing", "turns")
    }
    old, alice = Victim(daemon, "old").in_log(home, 2020), Victim(daemon, "hers", "alice").recorded()
    bystander = Victim(daemon, "his", "al").recorded()
    note = Victim(daemon, "note").remembered(scope="session", session="noting")
    shared, durable = (
        Victim(daemon, "shared").remembered(scope="global"),
        Victim(daemon, "durable").remembered(),
    )
    by_agent = Victim(daemon, "agent").recorded(agent="pi")
    pasted = Victim(daemon, "pasted").in_log(home)
    pasted.words = pasted.words[:1]
    daemon("sync", embeddings=True)
    victims = [*logged.values(), old, alice, bystander, note, shared, durable, by_agent, pasted]
    for victim in victims:
        victim.use()
    daemon("sync", embeddings=True)
    ends = [
        daemon("search", query=v.words[0], kind="drawer")["hits"][0]["id"] for v in (pasted, logged["wing"])
    ]
    daemon("tunnel", a=ends[0], b=ends[1])
    messages = [message["id"] for message in daemon.all("transcript", session=logged["ids"].session)]
    erasures = [
        (logged["ids"], "forget", {"ids": messages}),
        (logged["session"], "forget", {"session": logged["session"].session}),
        (logged["source"], "forget", {"source": str(logged["source"].log)}),
        (by_agent, "forget", {"agent": "pi"}),
        (pasted, "forget", {"text": pasted.words[0]}),
        (old, "forget", {"before": "2021-01-01"}),
        (logged["wing"], "flush", {"wing": "wing"}),
        (alice, "flush", {"all": True}),
        (note, "flush", {"scope": "session"}),
        (shared, "flush", {"scope": "global"}),
        (durable, "flush", {"scope": "user"}),
        (logged["turns"], "flush", {"scope": "turns"}),
    ]
    gone, lost = [], []
    for victim, method, selector in erasures:
        with subtests.test(f"{method} {selector}"):
            daemon("sync", embeddings=True)
            before, its_vectors = everything(daemon), vectors_of(daemon, victim.words)
            # One half of one may lie across two pages of the index, where no scan sees it.
            assert its_vectors and len(set(its_vectors) - in_files(daemon, its_vectors)) <= 1
            assert len(words_left(daemon, victim.words)) == len(victim.words)
            preview = victim.call(method, **selector, dry_run=True)
            assert everything(daemon) == before
            searches = [("search", {"query": v.words[0], "user": v.user}) for v in (victim, bystander)]
            with reading(*searches, ("list", {})):
                receipt = victim.call(method, **selector)
                assert words_left(daemon, victim.words) == set()
                assert in_files(daemon, its_vectors) == set()
            assert receipt | {"others": 0} == preview | {"dry_run": False, "others": 0}
            assert_the_rest_is_intact(before, everything(daemon), victim, selector, bystander)
            gone, lost = gone + victim.words, lost + its_vectors

    assert hidden_values(daemon) == []
    for log in (home / ".claude").rglob("*.jsonl"):
        log.with_suffix(".new").write_bytes(b"\n" + log.read_bytes())
        log.with_suffix(".new").replace(log)
    daemon.restart()("sync", embeddings=True)
    daemon("import", path=str(home / ".claude" / "projects"))
    assert words_left(daemon, gone) == set() and in_files(daemon, lost) == set()
    assert len(words_left(daemon, bystander.words)) == len(bystander.words)
    assert daemon("verify")["problems"] == []

    now = {"timestamp": datetime.now(UTC).isoformat(), "cwd": "/src/wing"}
    append(logged["wing"].log, jsonl(said("Said afterwards.") | now))
    daemon("sync")
    assert [item["text"] for item in daemon.all("list", wing="wing")] == ["Said afterwards."]


def assert_the_rest_is_intact(before, after, victim, selector, bystander):
    # A flush of these scopes takes the owner's other sessions or their summaries too.
    wider = selector.get("scope") in ("turns", "user")
    for id, text in before.items():
        its_own = any(word in text for word in victim.words) or "zq" not in text
        if any(word in text for word in bystander.words) or not (its_own or wider):
            assert after.get(id) == text


def test_no_way_in_stores_a_secret(unstarted, home):
    tails = planted("secrets", 12)
    keys = iter(f"{'gh' + 'p_'}{tail}{'A1b2C3' * 4}"[:40] for tail in tails)
    edit = [
        {
            "type": "tool_use",
            "id": "t",
            "name": "Write",
            "input": {"file_path": f"/{next(keys)}", "content": "x"},
        }
    ]
    title = {"type": "custom-title", "customTitle": next(keys), "sessionId": session_id("s")}
    claude_log(home, "s", said(f"my key is {next(keys)}"), said(edit, "edit", "assistant"), title)
    (home / "chat.txt").write_text(f"User: use {next(keys)}\n")
    daemon = unstarted.start()
    daemon("sync")
    daemon("import", path=str(home / "chat.txt"))
    daemon.say("t", f"token {next(keys)}")
    daemon("chunk", text=f"{'x ' * 390}{next(keys)}")
    memory = daemon("remember", text=next(keys), tags=[next(keys)], metadata={"deep": [next(keys)]})
    daemon("update", id=memory["id"], summary=next(keys))
    daemon("identity", text=f"I hold {next(keys)}")
    daemon("search", query=f"{'y ' * 85}{next(keys)}")
    assert "[redacted:" in json.dumps(daemon("audit", method="search"))
    assert daemon("stats")["drawers"] >= 5
    assert in_files(daemon, [tail[:12].encode() for tail in tails]) == set()
    assert words_left(daemon, tails) == set()


def test_files_are_private_whatever_the_umask_and_the_log_quotes_nobody(unstarted):
    (word,), usual = planted("private", 1), os.umask(0)
    try:
        daemon = unstarted.start(KEYWORDS_ONLY)
    finally:
        os.umask(usual)
    daemon.say("s", word)
    daemon("search", query=word)
    daemon("forget", text=word[:5])
    assert stat.S_IMODE(daemon.data.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in daemon.data.iterdir()} == {0o600}
    assert word[5:] not in (daemon.data / "tallboy.log").read_text()
