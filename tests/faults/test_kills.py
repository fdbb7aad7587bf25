"""`kill -9` at random moments. After each, the store must hold just what the daemon had acknowledged."""

import contextlib
import itertools
import random
import re
import subprocess
import threading
import time
from collections import Counter

import pytest

from tallboy.errors import Unavailable
from tallboy_daemon.store.engine import upgrading
from tests.support.claude import claude_log, said, session_id
from tests.support.daemon import KEYWORDS_ONLY, eventually
from tests.support.logs import append, jsonl, write_log
from tests.support.remnants import STEM, in_files, opened, planted

LATER_FORMATS = """
from tallboy_daemon.store.engine import schema
first = schema.migrations()
ballast = '''CREATE TABLE ballast AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000)
             SELECT 0 AS upgrades, zeroblob(1000) AS padding FROM n'''
upgrade = "UPDATE ballast SET upgrades = upgrades + 1, padding = randomblob(1000)"
schema.migrations = lambda: [*first, [ballast], *[[upgrade]] * {upgrades}]
"""


class History:
    """Works the daemon, and keeps account. Each message has its own word; each session has its own wing."""

    def __init__(self, daemon, home, seed):
        self.daemon, self.home, self.chance = daemon, home, random.Random(seed)
        self.names = (f"n{seed}x{number}" for number in itertools.count())
        self.kept, self.erased = {}, set()
        self.unanswered = None  # What settles the call that the kill cut off.

    def invent(self, count):
        name = next(self.names)
        words = planted(name, count)
        return name, words, [said(sentence(word), cwd=f"/src/{name}") for word in words]

    def call(self, settle, method, /, **params):
        self.unanswered = settle
        result = self.daemon(method, **params)
        self.unanswered = None
        return result

    def backfill(self):
        """The logs were written while no daemon ran."""
        self.daemon("sync")

    def write_old_logs(self):
        for _ in range(4):
            name, words, records = self.invent(300)
            filler = [said("lorem ipsum " * 400, key=f"{name}{n}", role="assistant") for n in range(3)]
            claude_log(self.home, name, *records, *filler)
            self.kept[name] = words

    def append(self):
        name, words, records = self.invent(12)
        log, data = claude_log(self.home, name), jsonl(*records)
        self.kept[name] = words
        cuts = [0, *sorted(self.chance.sample(range(len(data)), 4)), len(data)]
        try:
            for start, end in itertools.pairwise(cuts):
                append(log, data[start:end])
                self.daemon("sync")
        finally:
            append(log, data[log.stat().st_size :])
        self.record()

    def record(self):
        name, words, _ = self.invent(20)
        messages = [{"role": "user", "text": sentence(word), "id": word} for word in words]
        params = {"session": session_id(name), "wing": name, "messages": messages}
        self.kept[name] = words

        def send_again():
            assert self.daemon("record", **params)["recorded"] in (0, len(words))

        self.call(send_again, "record", **params)
        return name

    def embedding(self):
        self.record()
        self.daemon("sync", embeddings=True)

    def importing(self):
        name, words, records = self.invent(200)
        path = str(write_log(self.home / "elsewhere" / f"{session_id(name)}.jsonl", *records))
        self.kept[name] = words
        params = {"path": path, "format": "claude-code"}
        self.call(lambda: self.daemon("import", **params), "import", **params)

    def forget(self):
        name = self.chance.choice(list(self.kept)) if self.kept else self.record()
        if self.chance.random() < 0.2 and len(self.kept[name]) > 1:
            self.erase(name, self.kept[name][:1], "forget", text=self.kept[name][0])
        else:
            self.erase(name, self.kept[name], "forget", session=session_id(name))

    def flush(self):
        name = self.chance.choice(list(self.kept)) if self.kept else self.record()
        self.erase(name, self.kept[name], "flush", wing=name)

    def erase(self, name, words, method, **params):
        def note():
            self.erased.update(words)
            if left := [word for word in self.kept.pop(name) if word not in self.erased]:
                self.kept[name] = left

        def all_or_nothing():
            left = self.stored().keys() & set(words)
            assert len(left) in (0, len(words))
            if not left:
                note()

        self.call(all_or_nothing, method, **params)
        note()

    def stored(self):
        texts = (item["text"] for item in self.daemon.all("list", kind="drawer", role="user", limit=1000))
        return Counter(re.findall(rf"\b{STEM}\w+", " ".join(texts)))

    def check(self):
        assert self.daemon("verify")["problems"] == []
        if settle := self.unanswered:
            self.unanswered = None
            settle()
        self.daemon("sync")
        stored, expected = self.stored(), Counter(itertools.chain(*self.kept.values()))
        assert not expected - stored, "lost"
        assert not stored.keys() & self.erased, "resurrected"
        assert not stored - expected, "doubled"
        if self.erased:
            eventually(lambda: not in_files(self.daemon, (word.encode() for word in self.erased)))

    def kill_during(self, work):
        killer = threading.Timer(self.chance.uniform(0.005, 0.25), self.daemon.process.kill)
        killer.start()
        with contextlib.suppress(Unavailable):
            while True:
                work()
        killer.join()
        assert self.daemon.process.wait() == -9


def sentence(word):
    return f"The kiln log mentions {word} once."


@pytest.mark.parametrize(
    ("kills", "seed"), [(6, 0), *(pytest.param(25, n, marks=pytest.mark.soak) for n in range(1, 41))]
)
def test_kills_lose_nothing_double_nothing_and_resurrect_nothing(daemon, home, kills, seed):
    history = History(daemon, home, seed)
    works = [
        history.embedding,
        history.append,
        history.importing,
        history.backfill,
        history.forget,
        history.flush,
    ]
    cut_off = 0
    for work in itertools.islice(itertools.cycle(works), kills):
        if work == history.backfill:
            daemon.stop()
            history.write_old_logs()
            daemon.start()
        elif work == history.embedding:
            daemon.restart("")
            eventually(lambda: daemon("status")["embedder"]["state"] == "ready")
        history.kill_during(work)
        cut_off += bool(history.unanswered)
        daemon.restart(KEYWORDS_ONLY)
        history.check()
    for log in list(home.rglob("*.jsonl")):  # Under a new name, each is read from its start again.
        log.parent.with_name("moved").mkdir(exist_ok=True)
        log.rename(log.parent.with_name("moved") / log.name)
    history.check()
    assert daemon("verify")["ok"]
    assert cut_off
    kept = sum(map(len, history.kept.values()))
    print(f"\n{kills} kills, {cut_off} in mid-write; {kept} messages kept, {len(history.erased)} erased")


def kill_once(daemon, begun, chance, within):
    process = subprocess.Popen(daemon.command)
    try:
        while not begun():
            assert process.poll() is None
            time.sleep(0.001)
        time.sleep(chance.uniform(0, within))
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("kills", [1, pytest.param(10, marks=pytest.mark.soak)])
def test_a_killed_first_start_leaves_no_half_made_store(unstarted, kills):
    chance, daemon = random.Random(kills), unstarted
    daemon.data.mkdir()
    (daemon.data / "config.toml").write_text(KEYWORDS_ONLY)
    for _ in range(kills):
        kill_once(daemon, lambda: any(daemon.data.glob("tallboy.db*")), chance, 0.01)
        daemon.start().say("s", "after the kill")
        assert daemon("verify") == {"ok": True, "problems": [], "messages": 1, "found_in": None}
        daemon.stop()
        for file in daemon.data.glob("tallboy.db*"):
            file.unlink()


@pytest.mark.parametrize("kills", [1, pytest.param(10, marks=pytest.mark.soak)])
def test_a_killed_migration_is_applied_once(unstarted, home, kills):
    history = History(unstarted.patched(LATER_FORMATS.format(upgrades=0)).start(), home, seed=kills)
    for upgrades in range(1, kills + 1):
        history.record()
        daemon = unstarted.patched(LATER_FORMATS.format(upgrades=upgrades))
        daemon.stop()
        kill_once(daemon, (daemon.data / upgrading.FOLDER).exists, history.chance, 0.2)
        daemon.start()
        history.check()
        with opened(daemon) as db:
            assert db.execute("SELECT DISTINCT upgrades FROM ballast").fetchall() == [(upgrades,)]
